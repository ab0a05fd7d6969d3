"""Run a program under bubblewrap, so that it can write only where it is allowed to."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import process

CACHES = (
    *(".cache", ".npm", ".yarn/berry", ".local/share/pnpm/store", ".bun/install/cache", ".cargo/registry"),
    *(".cargo/git", "go/pkg", ".m2/repository", ".gradle", ".nuget/packages", ".pub-cache", ".hex", ".composer/cache"),
)
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "npm_config_cache", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE", "GOMODCACHE")
# Each place with keys, and the variables that would stand in for it.
KEYS: dict[str, tuple[str, ...]] = {
    ".ssh": ("SSH_AUTH_SOCK",),
    ".aws": ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    ".azure": ("AZURE_CLIENT_SECRET",),
    ".config/gcloud": ("GOOGLE_APPLICATION_CREDENTIALS",),
    ".config/gh": ("GH_TOKEN", "GITHUB_TOKEN"),
    ".config/glab-cli": ("GITLAB_TOKEN",),
    **dict.fromkeys((".kube", ".docker", ".gnupg", ".git-credentials", ".config/git/credentials"), ()),
}
_SOCKETS = ("/run/docker.sock",)
_ISOLATED = ("--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc", "--cap-drop", "ALL")


class Sandbox(NamedTuple):
    """The innermost folder that is named decides for a file. Temporary folders and caches are writable."""

    writable: tuple[Path, ...] = ()
    protected: tuple[Path, ...] = ()

    def allowing(self, *paths: Path) -> "Sandbox":
        return Sandbox((*self.writable, *paths), tuple(path for path in self.protected if path not in paths))

    def protecting(self, *paths: Path) -> "Sandbox":
        return self._replace(protected=(*self.protected, *paths))

    def command(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
        home = Path(env.get("HOME") or Path.home())
        for cache in (home / name for name in CACHES[:2]):  # nothing could make them from inside
            if os.access(home, os.W_OK):
                cache.mkdir(exist_ok=True)
        usual = [Path("/tmp"), Path("/var/tmp"), Path(tempfile.gettempdir()), *(home / name for name in CACHES)]
        usual += (Path(env[name]) for name in _CACHE_VARIABLES if os.path.isabs(env.get(name, "")))
        # These may lie in a temporary folder. We run what is in the last three, outside the sandbox.
        ours = [home, Path(sys.prefix), Path(__file__).parents[1], *Path(tempfile.gettempdir()).glob("_jinja2-cache-*")]
        binds = dict.fromkeys(_existing([*usual, *self.writable]), "--bind")
        binds |= dict.fromkeys(_existing([*ours, *self.protected]), "--ro-bind")
        args = [word for path in sorted(binds) for word in (binds[path], str(path), str(path))]
        hidden = {home / name: variables for name, variables in KEYS.items() if home / name not in self.writable}
        sockets = [*_SOCKETS, *([env["SSH_AUTH_SOCK"]] if home / ".ssh" in hidden and env.get("SSH_AUTH_SOCK") else [])]
        for path in _existing([*hidden, *map(Path, sockets)]):
            args += (
                ["--tmpfs", str(path), "--remount-ro", str(path)]
                if path.is_dir()
                else ["--dev-bind", os.devnull, str(path)]
            )
        args += (word for variables in hidden.values() for name in variables for word in ("--unsetenv", name))
        return [
            shutil.which("bwrap") or "bwrap",
            *_ISOLATED,
            "--die-with-parent",
            *args,
            "--chdir",
            str(cwd),
            "--",
            *argv,
        ]


def obstacle() -> str | None:
    """Why there can be no sandbox here, and how to get one."""
    if sys.platform != "linux":
        return "bubblewrap runs only on Linux. On Windows, use WSL 2"
    if not (program := shutil.which("bwrap")):
        return "bubblewrap is not installed. Install it, as with `apt install bubblewrap` or `dnf install bubblewrap`"
    done = process.run([program, *_ISOLATED, sys.executable, "-S", "-c", ""], Path("/"), timeout=30)
    said = done.stderr.decode(errors="replace").strip()[-200:]
    fix = "Allow it to make user namespaces: on Ubuntu with an AppArmor profile for bwrap, in Docker with --privileged"
    return f"bubblewrap cannot start ({said}). {fix}" if done.code != 0 else None


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path.resolve() for path in paths if os.path.exists(path)]
