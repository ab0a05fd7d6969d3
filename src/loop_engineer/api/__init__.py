"""All that a front end can do. It is a package so that a command imports only the part that it needs."""

from loop_engineer.request import Command, Option, Request, options
from loop_engineer.store.batches import Batch
from loop_engineer.store.paths import Folder

__all__ = ["Batch", "Command", "Folder", "Option", "Request", "options"]
