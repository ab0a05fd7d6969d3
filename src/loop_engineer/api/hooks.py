"""What the hosts' hooks ask, once a loop is concerned."""

from loop_engineer.hosts.catalog import host
from loop_engineer.hosts.stop_hook import claim, refusal

__all__ = ["claim", "host", "refusal"]
