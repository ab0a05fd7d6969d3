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
