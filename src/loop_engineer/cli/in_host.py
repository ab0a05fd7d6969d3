"""What `init`, `next` and `resume` do because a host's agent called them."""

import click

from loop_engineer.hosts import catalog, stop_hook
from loop_engineer.hosts.catalog import Host
from loop_engineer.store.paths import Folder
from loop_engineer.views.status import Status

platform_option = click.option(
    "--platform",
    type=click.Choice(catalog.names(), case_sensitive=False),
    help="The host that drives the loop. Default: the one whose shell this is.",
)


def calling(platform: str | None) -> Host | None:
    return catalog.host(platform) if platform else catalog.surrounding()


def follow(folder: Folder, answer: Status, host: Host | None, platform: str | None = None) -> None:
    """Bind the loop to this conversation while it has work for it, and keep a named host in `then`."""
    if answer.outcome or answer.waiting not in (None, "checks"):
        stop_hook.release(folder)
    elif host:
        stop_hook.bind(folder, host)
    if platform and answer.then:
        answer.then += f" --platform {platform}"
