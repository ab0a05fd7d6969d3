"""One module for each command, which holds its `command`."""
