"""Windows and macOS open `Calc.py` for `calc.py`. Only a folder's listing says which of the two it holds."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path


def respelled(root: Path, paths: Iterable[str]) -> dict[str, str]:
    """Those of the paths below `root` that are on disk only in another letter case, each with that spelling."""

    @cache
    def listing(folder: str) -> tuple[set[str], dict[str, str]]:
        try:
            names = set(os.listdir(root / folder))
        except OSError:
            names = set()
        return names, {name.casefold(): name for name in names}

    @cache
    def spelling(path: str) -> str:
        folder, slash, name = path.rpartition("/")
        folder = folder and spelling(folder)
        names, folded = listing(folder)
        return folder + slash + (name if name in names else folded.get(name.casefold(), name))

    return {path: found for path in paths if (found := spelling(path)) != path}
