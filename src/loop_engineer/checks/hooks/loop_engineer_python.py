"""Records each test of pytest and unittest, as checks/recordings.py describes.

This runs in the project's own Python, 3.8 or later, at its start. So it imports little, and nothing of ours.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_RESULTS, _ADDED = "LOOP_ENGINEER_RESULTS", "LOOP_ENGINEER_ADDED"
_ORDER = ("passed", "skipped", "failed", "uncollected")


def install() -> None:
    patches = {"_pytest.config": _patch_pytest, "unittest": _patch_unittest}
    for name in [name for name in patches if name in sys.modules]:
        patches.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, _AfterImport(patches))


class _AfterImport:
    def __init__(self, patches: dict[str, Callable[[Any], None]]) -> None:
        self.patches = patches

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.patches:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        patch = self.patches.pop(name)  # another finder may be asking all the others, as we do
        try:
            spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        finally:
            self.patches[name] = patch
        if spec and type(spec.loader).__name__ == "SourceFileLoader":  # which serves this module alone
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                _quietly(patch)(module)

            spec.loader.exec_module = exec_module
        return spec


def _quietly(function: Callable[..., None]) -> Callable[..., None]:
    def call(*args: Any) -> None:
        try:
            function(*args)
        except Exception:  # that costs a result, never the check
            return

    return call


class _Recording:
    def __init__(self) -> None:
        import json

        self.encode, self.pid = json.dumps, os.getpid()
        self.rows: dict[tuple[str, str], tuple[str, str]] = {}
        self.path = os.path.join(os.environ[_RESULTS], f"{os.urandom(8).hex()}-python.json")
        added = json.loads(os.environ[_ADDED])
        self.file = open(self.path, "w")  # noqa: SIM115  # now, before a test can replace `open` or drop privileges
        self.hidden = {name: os.environ[name] for name in (_RESULTS, _ADDED, *added) if name in os.environ}
        for name, value in self.hidden.items():
            os.environ[name] = value.replace(added.get(name, value), "")
            if not os.environ[name]:
                del os.environ[name]

    @classmethod
    def start(cls) -> _Recording | None:
        """None inside another runner."""
        try:
            return cls()
        except (KeyError, OSError, ValueError, AttributeError, ImportError):
            return None

    def add(self, path: str, name: str, status: str, failure: str = "") -> None:
        old = self.rows.get((path, name))
        if not old or _ORDER.index(status) > _ORDER.index(old[0]):
            self.rows[path, name] = (status, failure[:2000])

    def close(self, outcome: str) -> None:
        """`outcome` is finished, unfinished or void."""
        if self.file.closed or os.getpid() != self.pid:
            return
        os.environ.update(self.hidden)
        try:
            with self.file:
                if outcome == "finished":
                    self.file.write(self.encode([[*key, *value] for key, value in self.rows.items()]))
            if outcome == "void":
                os.remove(self.path)
        except OSError:
            return


def _describe(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}"
    except Exception:
        return type(error).__name__


def _ended_well(error: BaseException) -> bool:
    return isinstance(error, SystemExit) and not error.code


def _patch_pytest(module: Any) -> None:
    parse = module.Config.parse

    def recorded_parse(config: Any, *args: Any, **options: Any) -> Any:
        recording = _Recording.start()
        if not recording:
            return parse(config, *args, **options)
        try:
            result = parse(config, *args, **options)
        except BaseException as error:
            broken = type(error).__name__ == "ConftestImportFailure"
            if broken:
                recording.add(str(getattr(error, "path", "")), "", "uncollected", _describe(error.__cause__ or error))
            recording.close("finished" if broken else "unfinished" if _ended_well(error) else "void")
            raise
        plugin = _PytestPlugin(recording, str(getattr(config, "rootpath", None) or config.rootdir))
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(plugin, "loop-engineer")
        config.add_cleanup(lambda: recording.close(plugin.outcome))
        return result

    module.Config.parse = recorded_parse


class _PytestPlugin:
    """Under xdist this is in the controller alone, which gets every report."""

    def __init__(self, recording: _Recording, root: str) -> None:
        self.recording, self.root, self.outcome = recording, root, "void"

    def pytest_sessionstart(self) -> None:
        self.outcome = "finished"

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        if excinfo.typename == "Exit":  # pytest.exit(); -x also comes here under xdist
            self.outcome = "unfinished"

    def pytest_sessionfinish(self) -> None:
        self.recording.close(self.outcome)  # now, since some projects end the process in a later hook

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            _quietly(self._add)(report, "uncollected" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report: Any) -> None:
        subtest = type(report).__name__.lower() == "subtestreport"
        if report.failed or (not subtest and (report.skipped or (report.passed and report.when == "call"))):
            _quietly(self._add)(report, report.outcome)

    def _add(self, report: Any, status: str) -> None:
        file, _, name = report.nodeid.partition("::")
        failure = ""
        if report.failed:
            text = str(report.longrepr)
            errors = [line[1:] for line in text.splitlines() if line.startswith("E   ")]
            crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
            failure = errors[-1] if errors and not (crash and status == "failed") else crash or text
        self.recording.add(os.path.join(self.root, file), name, status, failure)


def _patch_unittest(unittest: Any) -> None:
    """A recording starts with `unittest.main`, which imports the tests, or else with the runner, as under Django."""
    init, run = unittest.TestProgram.__init__, unittest.TextTestRunner.run
    loading: list[_Recording] = []

    def recorded_init(program: Any, *args: Any, **options: Any) -> None:
        recording, outcome = _Recording.start(), "void"
        if not recording:
            return init(program, *args, **options)  # type: ignore[no-any-return]
        loading.append(recording)
        try:
            return init(program, *args, **options)  # type: ignore[no-any-return]
        except SystemExit as error:
            outcome = "unfinished" if _ended_well(error) and not hasattr(program, "result") else "void"
            raise
        finally:
            loading.clear()
            recording.close(outcome)

    def recorded_run(runner: Any, test: Any, *args: Any, **options: Any) -> Any:
        recording = loading.pop() if loading else _Recording.start()
        if not recording:
            return run(runner, test, *args, **options)
        make, outcome = runner._makeResult, "unfinished"

        def make_result() -> Any:
            del runner._makeResult
            result = make()
            _quietly(_listen)(result, test, recording)
            return result

        runner._makeResult = make_result
        try:
            result, outcome = run(runner, test, *args, **options), "finished"
            return result
        finally:
            recording.close(outcome)

    unittest.TestProgram.__init__, unittest.TextTestRunner.run = recorded_init, recorded_run


def _listen(result: Any, suite: Any, recording: _Recording) -> None:
    import re

    planned = {test.id(): _locate(test) for test in _flatten(suite)}

    def note(test: Any, status: str, error: Any = None) -> None:
        kind, failure = type(test).__name__, _describe(error[1]) if error else ""
        if kind == "_ErrorHolder":  # "setUpClass (module.Class)" stands for the tests there
            scope = test.id().partition("(")[2].rstrip(")")
            for place in (place for name, place in planned.items() if name.startswith(f"{scope}.")):
                recording.add(*place, status, failure)
        elif kind == "_SubTest":
            path, name = _locate(test.test_case)
            label = re.sub(r" at 0x[0-9a-fA-F]+|^[(\[]|[)\]]$", "", test._subDescription())
            recording.add(path, f"{name}[{label}]", status, failure)
            recording.add(path, name, "failed" if error else "passed", failure)
        elif kind == "_FailedTest":
            recording.add(*_locate(test), "uncollected", failure.strip().splitlines()[-1])
        else:
            recording.add(*_locate(test), status, failure)

    def listen(method: str, listener: Callable[..., None]) -> None:
        original = getattr(result, method)

        def call(*args: Any, **options: Any) -> Any:
            _quietly(listener)(*args, *options.values())
            return original(*args, **options)

        setattr(result, method, call)

    listen("addSuccess", lambda test: note(test, "passed"))
    listen("addSkip", lambda test, _: note(test, "skipped"))
    listen("addExpectedFailure", lambda test, _: note(test, "skipped"))
    listen("addUnexpectedSuccess", lambda test: note(test, "failed"))
    listen("addFailure", lambda test, error: note(test, "failed", error))
    listen("addError", lambda test, error: note(test, "failed", error))
    listen("addSubTest", lambda _, subtest, error: note(subtest, "failed" if error else "passed", error))


def _flatten(suite: Any) -> Iterator[Any]:
    if isinstance(suite, sys.modules["unittest"].TestSuite):
        for test in getattr(suite, "subsuites", suite._tests):  # Django's, for --parallel
            yield from _flatten(test)
    elif hasattr(suite, "id"):
        yield suite


def _locate(test: Any) -> tuple[str, str]:
    kind = type(test)
    if kind.__module__ == "unittest.loader":  # it stands for a module that failed to import or skipped itself
        named = str(getattr(test, "_exception", "")).partition("\n")[0].rpartition("module: ")[2]
        # Given `a.b` on the command line, unittest calls the module `b`.
        given = [
            word.replace(".py", "") for word in sys.argv[1:] if named and named in word.replace("/", ".").split(".")
        ]
        stems = [os.path.join(base, *name.split(".")) for name in (*given, test._testMethodName) for base in sys.path]
        paths = (stem + end for stem in stems for end in (".py", "/__init__.py"))
        path = next(filter(os.path.isfile, paths), "")
        return (os.path.abspath(path), "") if path else ("", test._testMethodName)
    if hasattr(test, "_dt_test"):
        return os.path.abspath(test._dt_test.filename or ""), f"{test.id()}[doc]"
    file, name = getattr(sys.modules.get(kind.__module__), "__file__", None), test.id()
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    if not file or not name.startswith(prefix):
        return "", name
    return os.path.abspath(file), f"{kind.__qualname__}::{name[len(prefix) :]}"
