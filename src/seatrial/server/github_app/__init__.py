"""The GitHub App: its set-up, its webhooks, and the work that they start."""
