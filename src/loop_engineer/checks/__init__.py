"""The project's checks: find them, run them, and read their results."""
