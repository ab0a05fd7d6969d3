"""The dashboard: a thin front end over `api` and `views`."""
