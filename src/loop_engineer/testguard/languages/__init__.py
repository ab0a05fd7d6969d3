"""Which files hold tests, and who reads them."""

import re
from importlib import import_module

from loop_engineer.base import files
from loop_engineer.testguard.model import Unit

MAX_FILE = 2 * files.MB

_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__|e2e|testdata|src/\w+Test)/", re.IGNORECASE)
# module: its files, and those of them that are tests wherever they lie
_LANGUAGES = {
    "python": (r"\.py$", r"(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$"),
    "javascript": (r"\.[cm]?[jt]sx?$", r"(?:^|[/._-])(?:test|spec|cy)\.\w+$|(?:^|/)(?:spec/|test-[^/]*$)"),
    "go": (r"\.go$", r"_test\.go$"),
    "rust": (r"\.rs$", r""),
    "java": (r"\.java$", r"(?:Tests?|IT|TestCase)\.java$"),
}


def in_test_folder(path: str) -> bool:
    return bool(_TEST_FOLDER.search(path))


def is_test_source(path: str) -> bool:
    """Code of tests, in a language that the guard cannot read."""
    source = re.search(r"\.(?:c|cc|cpp|cxx|rb|php|cs|swift|exs|kt|scala|dart|lua|pl|t|bats|sh)$", path)
    named = re.search(r"(?:^|/)(?:spec/|test_?[^/]*$)|(?:_tests?|_spec|Tests?|Spec)\.\w+$", path)
    return bool(source and (named or in_test_folder(path)))


def is_test_side(path: str) -> bool:
    """Tests with their fixtures and data, as against code. Rust's files may be both."""
    if path.endswith(".rs"):
        return in_test_folder(path) or bool(re.search(r"(?:^|[/_])tests?\.rs$", path))
    support = re.search(
        r"(?:^|/)(?:__(?:snapshots|mocks|fixtures)__|fixtures|test[-_](?:data|files|utils|helpers)|snapshots)/|\.(?:snap|ambr|golden)$",
        path,
    )
    return bool(in_test_folder(path) or may_hold_tests(path) or is_test_source(path) or support)


def language_of(path: str) -> str | None:
    return next((name for name, (suffix, _) in _LANGUAGES.items() if re.search(suffix, path)), None)


def may_hold_tests(path: str) -> bool:
    language = language_of(path)
    return bool(language and (in_test_folder(path) or re.search(_LANGUAGES[language][1], path)))


def is_collected(path: str) -> bool:
    """Other runners take a whole folder; Python's go by the file's name."""
    return language_of(path) != "python" or bool(re.search(r"(?:^|/)test[^/]*$|_tests?\.py$", path))


def text_of(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def read(path: str, content: bytes | None, earlier: bytes | None = None) -> list[Unit] | None:
    """None if the file is too large, too deeply nested or too broken. A parser is loaded only for its own files.

    Which lists are tables of cases is taken from the `earlier` version, so that new code cannot change how an old test
    is read.
    """
    if content is None:
        return []
    if len(content) > MAX_FILE:
        return None
    try:
        units: list[Unit] = import_module(f"{__name__}.{language_of(path)}").read(
            text_of(content), path, text_of(earlier or content)
        )
    except (ValueError, RecursionError, MemoryError):  # Python's parser reports deep nesting as a lack of memory
        return None
    return units
