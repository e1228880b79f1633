"""The service: accounts, storage, jobs, the API and pages."""
