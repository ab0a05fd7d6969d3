"""`notify`: the channels that hear when a loop starts, waits or ends."""

import sys

import click

from loop_engineer.api import notifications
from loop_engineer.cli.options import json_option, print_json


@click.group("notify", invoke_without_command=True)
@click.pass_context
def notify_command(context: click.Context) -> None:
    """Be told when a loop starts, waits or ends."""
    if not context.invoked_subcommand:
        print(context.get_help())


@notify_command.command("add")
@click.argument("kind")
@click.argument("secret", required=False)
@click.option("--to", default="", help="A Telegram chat id; for a Slack bot, a channel, user id or e-mail address.")
@click.option("--name", help="What to call the channel. Default: its kind.")
def _add(kind: str, secret: str | None, to: str, name: str | None) -> None:
    """Add a channel: telegram, slack, desktop, sound, or url (any Apprise URL).

    SECRET is the bot token, webhook or URL. Leave it out to keep it from your shell's history: it is then asked
    for, or read from standard input.
    """
    if "://" in kind and secret is None:
        kind, secret = "url", kind
    if secret is None and (wanted := notifications.SECRETS.get(notifications.kind_named(kind))):
        if sys.stdin.isatty():
            secret = click.prompt(f"The {wanted} (not shown)", hide_input=True)
        else:
            secret = sys.stdin.buffer.read(4 * notifications.MAX_SECRET).decode("utf-8-sig", "surrogateescape")
    added = notifications.add(kind, secret or "", to, name)
    print(f"Added {added.name} ({added.address}). Try it: loop-engineer notify test {added.name}")


@notify_command.command("list")
@json_option
def _list(as_json: bool) -> None:
    """Show the channels, without their secrets."""
    channels = notifications.listed()
    if as_json:
        return print_json({"channels": channels})
    width = max((len(channel.name) for channel in channels), default=0)
    for channel in channels:
        print(f"{channel.name:{width}}  {'enabled ' if channel.enabled else 'disabled'}  {channel.address}")
    if not channels:
        print("No channel yet. Add one, such as: loop-engineer notify add desktop")
    return None


@notify_command.command("test")
@click.argument("name", required=False)
def _test(name: str | None) -> None:
    """Send a test to one channel, or to all that are enabled. Exits 1 if one fails."""
    deliveries = notifications.send_test(name)
    for delivery in deliveries:
        print(f"{delivery.channel}: {f'failed. {delivery.problem}' if delivery.problem else 'sent'}")
    if any(delivery.problem for delivery in deliveries):
        raise click.exceptions.Exit(1)


@notify_command.command("enable")
@click.argument("name")
def _enable(name: str) -> None:
    """Send to a channel again."""
    print(f"Enabled {notifications.set_enabled(name, True).name}.")


@notify_command.command("disable")
@click.argument("name")
def _disable(name: str) -> None:
    """Keep a channel, but send nothing to it."""
    print(f"Disabled {notifications.set_enabled(name, False).name}.")


@notify_command.command("remove")
@click.argument("name")
def _remove(name: str) -> None:
    """Forget a channel and its secret."""
    print(f"Removed {notifications.remove(name).name}.")
