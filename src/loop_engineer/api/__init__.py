"""All that a front end can do."""
