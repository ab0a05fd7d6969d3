"""Look a value up in a host's own configuration. No message quotes the file, which may hold keys."""

import json
import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.base.errors import UserError

MAX_CONFIG = 50 * files.MB  # ~/.claude.json grows with use
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])")


def listed(path: Path, keys: Sequence[str]) -> list[str]:
    return [name for name in members(path, keys) if isinstance(name, str)]


def members(path: Path, keys: Sequence[str]) -> list[object]:
    """The keys of the table, or the items of the list, that `keys` lead to. Empty if the file or a key is missing."""
    value = at(parse(path), keys)
    return list(value) if isinstance(value, dict | list) else []


def at(value: object, keys: Sequence[str]) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def parse(path: Path) -> object:
    """TOML, YAML, or JSON with any comments and trailing commas. None for a file that is missing or blank."""
    if not os.path.isfile(path) or not (text := files.read_text(path, MAX_CONFIG)).strip():
        return None
    try:
        if path.suffix == ".toml":
            return tomllib.loads(text)
        if path.suffix in (".yaml", ".yml"):
            return _yaml(text)
        return json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} cannot be parsed.") from error


def _yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError from error
