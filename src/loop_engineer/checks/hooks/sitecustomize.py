"""Loaded by every Python below a check, of any version: starts our hook, then gives way to the real sitecustomize."""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
try:
    if "LOOP_ENGINEER_RESULTS" in os.environ and sys.hexversion >= 0x03080000:
        __import__("loop_engineer_python").install()
except Exception:  # that costs the results, never the check
    pass
# In a copy of a project, an editable install still leads to the user's own folder.
_hidden = os.environ.get("LOOP_ENGINEER_HIDDEN_PATH", "").split(os.pathsep)
_hidden.append(_here)
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) not in _hidden]

_ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    sys.modules[__name__] = _ours
    if __name__ not in str(error):
        raise
