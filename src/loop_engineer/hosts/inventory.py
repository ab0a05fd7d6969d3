"""List what this machine and project offer, for the scout. Only names: a host's config holds keys beside them."""

import re
import shutil
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import files, templates
from loop_engineer.base.errors import UserError
from loop_engineer.base.redact import redact
from loop_engineer.hosts import catalog, host_config, placement
from loop_engineer.hosts.catalog import Host
from loop_engineer.hosts.render import PROGRAM

MAX_BYTES = 15 * files.KB  # of all names: some hosts cut a file over 20 KB, or a line over 2,000 characters
MAX_ROW = 1500
MAX_NAME = 80
PROGRAMS = (
    *("python3", "python", "uv", "poetry", "pipx", "pytest", "ruff", "mypy", "jupyter"),
    *("node", "npm", "pnpm", "yarn", "bun", "deno", "tsc", "playwright"),
    *("go", "cargo", "java", "mvn", "gradle", "dotnet", "swift"),
    *("ruby", "bundle", "php", "composer", "Rscript", "julia"),
    *("gcc", "clang", "cmake", "make", "just", "task", "bazel", "gdb", "shellcheck", "semgrep", "gitleaks", "trivy"),
    *("gh", "glab", "docker", "podman", "kubectl", "helm", "terraform", "aws", "gcloud", "az"),
    *("psql", "mysql", "sqlite3", "duckdb", "redis-cli", "mongosh", "rg", "jq", "yq", "curl", "wget"),
    *("pandoc", "pdftotext", "latexmk", "typst", "libreoffice", "dot", "ffmpeg", "magick", "tesseract", "chromium"),
)
_SCRIPT_TABLES = (
    ("package.json", ("scripts",)),
    ("deno.json*", ("tasks",)),
    ("composer.json", ("scripts",)),
    ("pyproject.toml", ("project", "scripts")),
    ("Taskfile.y*ml", ("tasks",)),
)
_TARGET_FILES = ("GNUmakefile", "[Mm]akefile", "[Jj]ustfile")
_TARGET = re.compile(r"^@?([A-Za-z][\w-]*+)(?: [^:=\n]*+)?:(?![:=]*=)", re.MULTILINE)
_GUIDES = ("README*", "CONTRIBUTING*", "DEVELOP*.md", "AGENTS.md")


class Row(NamedTuple):
    source: str
    names: list[str]
    more: int = 0  # left out for room


def text(project: Path) -> str:
    reader, hosts = _Reader(project), catalog.hosts()
    guides = [*_GUIDES, *(pattern for host in hosts for pattern in host.inventory.instructions)]
    sections = {
        "scripts": reader.scripts(),
        "instructions": [Row("", reader.names(guides))],
        "programs": [Row("", [name for name in PROGRAMS if shutil.which(name)])],
        "servers": [Row(host.title, reader.servers(host)) for host in hosts],
        "skills": [Row(host.title, reader.skills(host)) for host in hosts],
    }
    sections["unread"] = [Row("", reader.unread)]
    room = min(MAX_ROW, MAX_BYTES // max(1, sum(bool(row.names) for rows in sections.values() for row in rows)))
    fitted = {title: [_fitted(row, room) for row in rows if row.names] for title, rows in sections.items()}
    return templates.render("hosts/inventory.txt.j2", **fitted)


class _Reader:
    def __init__(self, project: Path) -> None:
        self.project = project
        self.unread: list[str] = []
        self._parse = cache(lambda path: self._tried(host_config.parse, path))

    def scripts(self) -> list[Row]:
        rows = [Row(path.name, self._keys(path, keys)) for name, keys in _SCRIPT_TABLES for path in self._find(name)]
        for path in (path for name in _TARGET_FILES for path in self._find(name)):
            content = self._tried(lambda path: files.read_text(path, 5 * files.MB), path)
            rows.append(Row(path.name, _TARGET.findall(str(content or ""))))
        return [*rows, Row("files", self.names(["scripts/[!.]*", "bin/[!.]*", "*.sh"]))]

    def names(self, patterns: Iterable[str]) -> list[str]:
        return [self._shown(path) for pattern in patterns for path in self._find(pattern)]

    def servers(self, host: Host) -> list[str]:
        names = []
        for setting in host.inventory.mcp:
            keys = tuple(key.replace("{project}", self.project.as_posix()) for key in setting.keys)
            fixed = re.split(r"[^/]*\*", setting.file)[0]
            place = host.place(fixed, self.project)
            paths = self._find(setting.file.removeprefix(fixed), place) if "*" in setting.file else [place]
            names += [name for path in paths for name in self._keys(path, keys)]
        return names

    def skills(self, host: Host) -> list[str]:
        """Some hosts sort them into categories, one folder down."""
        folders, patterns = placement.folders(host, self.project), ("[!.]*/SKILL.md", "[!.]*/[!.]*/SKILL.md")
        names = (path.parent.name for folder in folders for one in patterns for path in self._find(one, folder))
        return [name for name in names if name != PROGRAM]

    def _keys(self, path: Path, keys: tuple[str, ...]) -> list[str]:
        """Never the items of a list, which would be values."""
        table = host_config.at(self._parse(path), keys)
        return [str(key) for key in table] if isinstance(table, dict) else []

    def _find(self, pattern: str, folder: Path | None = None) -> list[Path]:
        found = self._tried(lambda top: sorted(filter(Path.is_file, top.glob(pattern))), folder or self.project)
        return found if isinstance(found, list) else []

    def _tried(self, read: Callable[[Path], object], path: Path) -> object:
        try:
            return read(path)
        except (UserError, OSError):
            self.unread.append(self._shown(path))
            return None

    def _shown(self, path: Path) -> str:
        """The inventory may be committed, so it does not say where the user's home is."""
        for top, label in ((self.project, ""), (Path.home(), "~/")):
            if path.is_relative_to(top):
                return label + path.relative_to(top).as_posix()
        return path.as_posix()


def _fitted(row: Row, room: int) -> Row:
    names, kept = list(dict.fromkeys(row.names)), []
    for name in names:
        shown = redact(templates.line(name[: 4 * MAX_NAME]))[:MAX_NAME].encode(errors="replace")
        if (room := room - len(shown) - 2) < 0:
            break
        kept.append(shown.decode())
    return Row(row.source, kept, len(names) - len(kept))
