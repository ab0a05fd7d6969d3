"""Which system this is. Read it as `system.WINDOWS`, so that a test on another one can take the Windows branch."""

import sys

WINDOWS = sys.platform == "win32"
