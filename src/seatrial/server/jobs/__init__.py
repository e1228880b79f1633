"""The workers, which carry out tasks."""
