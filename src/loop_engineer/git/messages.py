"""A commit's message, in the style of the project's own."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from loop_engineer.base.redact import redact
from loop_engineer.base.templates import line, printable
from loop_engineer.git.command import attempt, text

TRAILER = "Loop-Task"
MAX_SUBJECT = 72
MAX_BODY = 4000
_TYPES = "feat|fix|docs|style|refactor|perf|tests?|build|ci|chore|revert"
_CONVENTIONAL = re.compile(rf"(?:{_TYPES})(?:\([^()]+\))?!?: \S")
_CLAUSE = re.compile(r"[,;:] | \(| (?:and|so|but|because|which|when|while|by|with|without) ")
_DANGLING = re.compile(r"(?: (?:a|an|the|and|or|of|to|in|on|for|with|that|is|as|at|by|from|its))+$|[\s.,;:…]+$")


def recent(project: Path) -> list[str]:
    """The latest subjects that people wrote."""
    theirs = ("--no-merges", "--invert-grep", f"--grep=^{TRAILER}: ")
    done = attempt(project, "log", "--max-count=20", "--no-show-signature", "--format=%s", *theirs)
    return [line(subject)[:120] for subject in text(done.stdout).split("\n") if subject]


def is_conventional(subjects: Sequence[str]) -> bool:
    """Do they follow Conventional Commits? A first commit seldom does."""
    subjects = subjects[:-1] or subjects
    return 2 * sum(bool(_CONVENTIONAL.match(subject)) for subject in subjects) > len(subjects)


def compose(proposed: str, kind: str | None, trailers: Sequence[str]) -> str:
    """`kind` is the type that a subject gets if it has none. One that is too long is shortened, and follows whole."""
    rows = [row.rstrip() for row in printable(redact(proposed)).strip().split("\n") if not row.startswith(TRAILER)]
    whole, body = line(rows[0] if rows else "") or "Update files", "\n".join(rows[1:]).strip()[:MAX_BODY]
    subject = whole
    if kind and not re.match(r"[a-z]+(\([^()]+\))?!?: ", whole):
        subject = f"{kind}: {re.sub(r'^[A-Z](?=[a-z ])', lambda first: first[0].lower(), whole).rstrip('.')}"
    if len(subject) > MAX_SUBJECT:
        clauses = [
            found.start() for found in _CLAUSE.finditer(subject) if MAX_SUBJECT // 3 < found.start() <= MAX_SUBJECT
        ]
        subject = _DANGLING.sub("", subject[: clauses[-1]] if clauses else textwrap.wrap(subject, MAX_SUBJECT)[0])
        body = f"{whole}\n\n{body}".strip()
    return "\n\n".join(filter(None, (subject, body, "\n".join(f"{TRAILER}: {one}" for one in trailers)))) + "\n"
