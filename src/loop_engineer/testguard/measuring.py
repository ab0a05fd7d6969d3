"""Notice changes to a measuring command: its scripts, the settings that they name, and what hides from it."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping

from loop_engineer.testguard import languages, runners, suppressions
from loop_engineer.testguard.changes import Edit
from loop_engineer.testguard.definitions import Definitions

_SETTINGS = re.compile(
    r"\.(?:toml|ini|cfg|conf|ya?ml|env)$|rc$|config|setting|param|bench|measur|workload", re.IGNORECASE
)
_COUNTS_FAULTS = re.compile(r"cov|lint|ruff|flake8|mypy|pyright|\btsc\b|clippy|warn|\bc8\b|\bnyc\b", re.IGNORECASE)


def changes(
    command: str,
    paths: Collection[str],
    load: Callable[[list[str]], Mapping[str, Edit]],
    read: Callable[[str], bytes | None],
) -> Iterator[tuple[str, str]]:
    """Each file with what happened to it. `read` gives a file as it was before."""
    modules = (
        name.replace(".", "/") + end
        for name in re.findall(r" -m +([\w.]+)", command)
        for end in (".py", "/__main__.py")
    )
    definitions = Definitions([command, *(f"python {path}" for path in modules)], read, True, paths, every_script=True)
    text = "\n".join([command, *(languages.text_of(read(path)) for path in definitions.scripts), *definitions.commands])
    words, counts_faults = set(re.findall(r"[\w.-]+", text)), _COUNTS_FAULTS.search(text)
    for path, edit in load(sorted(paths)).items():
        name = posixpath.basename(path)
        named = name in words or (languages.language_of(path) and posixpath.splitext(name)[0] in words)
        if edit.before == edit.now or max(len(side or b"") for side in edit) > languages.MAX_FILE:
            continue
        old, new = map(languages.text_of, edit)
        if path in definitions.scripts:
            yield path, "is run by the measuring command, and was changed"
        elif (
            definitions.covers(path)
            and (found := next(definitions.changes(path, *edit), None))
            or runners.covers(path)
            and (found := next(iter(runners.changes(path, old, new, words)), None))
        ):
            yield path, f"bears on the measuring command: it {found.what}"
        elif named and _SETTINGS.search(name) and not definitions.covers(path):
            yield path, "is read by the measuring command, and was changed"
        elif counts_faults and (found := next(suppressions.changes(path, old, new, f"{name} {new}"), None)):
            yield path, f"bears on the measuring command: it {found.what}"
