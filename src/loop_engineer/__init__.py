"""loop-engineer. Its commands and their JSON are public; every Python module here is private."""

__version__ = "0.2.0"
