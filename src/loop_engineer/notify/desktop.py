"""A desktop notice and a sound, by the system's own programs. Apprise's need packages that few users have."""

import html
import os
import shutil
import sys
from pathlib import Path

from loop_engineer.base import process
from loop_engineer.base.templates import line
from loop_engineer.notify.send import SECONDS, Message

_POWERSHELL = ("powershell", "-NoProfile", "-NonInteractive", "-Command")
# The scripts are fixed. The text reaches them as arguments or variables, so it is never code.
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
_TOAST = (
    "$ErrorActionPreference = 'Stop';"
    "$toasts = [Windows.UI.Notifications.ToastNotificationManager,Windows.UI.Notifications,ContentType=WindowsRuntime];"
    "$xml = $toasts::GetTemplateContent('ToastText02'); $lines = $xml.GetElementsByTagName('text');"
    "$lines.Item(0).InnerText = $env:LOOP_TITLE; $lines.Item(1).InnerText = $env:LOOP_BODY;"
    r"$app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe';"
    "$toasts::CreateToastNotifier($app).Show([Windows.UI.Notifications.ToastNotification]::new($xml))"
)
_SOUND_FILE = "/usr/share/sounds/freedesktop/stereo/complete.oga"
_PLAYERS: dict[str, list[tuple[str, ...]]] = {
    "darwin": [("afplay", "/System/Library/Sounds/Glass.aiff")],
    "win32": [(*_POWERSHELL, "[System.Media.SystemSounds]::Asterisk.Play(); Start-Sleep 1")],
}
_FREEDESKTOP_PLAYERS: list[tuple[str, ...]] = [
    ("canberra-gtk-play", "--id=complete"),
    ("paplay", _SOUND_FILE),
    ("pw-play", _SOUND_FILE),
]


def show(message: Message) -> str | None:
    """Returns the problem, if there was one."""
    # notify-send reads backslash escapes in the body, and the desktop then reads tags.
    literal = html.escape(message.body, quote=False).replace("\\", "\\\\")
    argv = {
        "darwin": ("osascript", "-e", _APPLESCRIPT, message.title, message.body),
        "win32": (*_POWERSHELL, _TOAST),
    }.get(sys.platform, ("notify-send", "--app-name=loop-engineer", "--", message.title, literal))
    return _first_that_works([argv], {"LOOP_TITLE": message.title, "LOOP_BODY": message.body})


def chime() -> str | None:
    return _first_that_works(_PLAYERS.get(sys.platform, _FREEDESKTOP_PLAYERS), {})


def _first_that_works(commands: list[tuple[str, ...]], variables: dict[str, str]) -> str | None:
    problem = f"Install {' or '.join(argv[0] for argv in commands)}: this channel needs it on PATH."
    for argv in (argv for argv in commands if shutil.which(argv[0])):
        # Half the time, so that one that hangs is ended by us before we are.
        done = process.run(argv, Path.cwd(), os.environ | variables, timeout=SECONDS / 2)
        if done.code == 0:
            return None
        problem = f"{argv[0]} failed: {line(done.stderr.decode(errors='replace'))[:200] or done.code or done.ending}"
    return problem
