"""The GitHub Action: what action.yml runs, for each event."""
