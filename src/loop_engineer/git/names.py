"""Between a loop's paths, which are text and relative to the project, and git's names, which start at a tree's top.

`place` is where the project is in that tree: "" or ending in "/".
"""

import posixpath
import re
from pathlib import Path


def path_of(name: bytes, place: str) -> str:
    path = name.decode(errors="backslashreplace")
    return path.removeprefix(place) if path.startswith(place) else posixpath.relpath(f"/{path}", f"/{place}")


def name_of(path: str, place: str) -> bytes:
    return raw_name(posixpath.normpath(place + path) if path.startswith("../") else place + path)


def raw_name(path: str) -> bytes:
    plain = path.encode(errors="surrogateescape")
    if "\\x" not in path:
        return plain
    return re.sub(rb"\\x([89a-f][0-9a-f])", lambda found: bytes.fromhex(found[1].decode()), plain)


def above(project: Path, place: str) -> Path:
    return project.parents[place.count("/") - 1] if place else project
