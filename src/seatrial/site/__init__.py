"""A marketing site from a brand and a brief: the model writes, and templates make the HTML."""
