"""Signed notices to the addresses that an account names."""
