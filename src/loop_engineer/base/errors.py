"""The one error type for what a user can fix."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

_FIXES = {
    errno.ENOSPC: "Free some disk space, then run the command again.",
    errno.EDQUOT: "Free some disk space, then run the command again.",
    errno.EROFS: "Make the folder writable (on Codex, trust the project), then run the command again.",
    errno.EACCES: "Make it writable, then run the command again.",
    errno.EPERM: "Make it writable, then run the command again.",
}


class UserError(Exception):
    """Its message names the cause and the fix. A front end shows it without a traceback."""

    exit_code = 2

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option  # the field of a request that is at fault, for a form to point at


@contextmanager
def about(option: str) -> Iterator[None]:
    """What is refused in here is the fault of that option."""
    try:
        yield
    except UserError as error:
        error.option = error.option or option
        raise


@contextmanager
def explained() -> Iterator[None]:
    """Turn what the system refuses into a `UserError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        fix = _FIXES.get(error.errno or 0, "Fix that, then run the command again.")
        raise UserError(f"{error.strerror or error}{place}. {fix}") from error
