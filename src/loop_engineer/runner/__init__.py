"""The headless orchestrator: each step is a fresh call to a host's command line."""
