"""Scaffold tasks: making a site, serving it, and taking it to GitHub."""
