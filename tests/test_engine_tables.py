"""The engine's rules, one row at a time."""

import pytest
from pure_loop import BLOCK, CLEAN, FAIL, GIVE_UP, PureLoop, planned

from loop_engineer.engine import changed_tests, limits, liveness, stages
from loop_engineer.engine import events as e
from loop_engineer.engine.limits import FailedCall, Limits
from loop_engineer.engine.liveness import Moment
from loop_engineer.engine.results import Declaration
from loop_engineer.engine.settings import Guidance, Settings
from loop_engineer.engine.types import ChangedTest, LostWork, Snapshot, Usage

START = "survey survey scout plan"


@pytest.mark.parametrize(
    ("mode", "depth", "steps"),
    [
        ("patch", "lean", "plan work verify"),
        ("build", "full", f"{START} research work audit verify final remember"),
        ("research", "full", f"{START} work verify final remember"),
        ("audit", "full", f"{START} research work verify final remember"),
        ("audit", "lean", "plan work verify"),
    ],
)
def test_each_mode_and_depth_has_its_steps(mode, depth, steps):
    loop = PureLoop(mode=mode, depth=depth).drive()
    assert (loop.stages, loop.state.outcome) == (steps, "done")


@pytest.mark.parametrize(
    ("gates", "scripts", "state", "attempts"),
    [
        ([True], {}, "verified", 2),
        ([True] * 3, {}, "skipped", 3),
        ([], {"verify": [FAIL, FAIL]}, "verified", 3),
        ([True], {"verify": [FAIL, FAIL]}, "skipped", 3),
        ([], {"work": [GIVE_UP]}, "skipped", 1),
        ([], {"work": [None, None]}, "verified", 1),
        ([], {"audit": [BLOCK]}, "verified", 1),
        ([], {"audit": [BLOCK, BLOCK]}, "skipped", 1),
        ([], {"audit": [BLOCK, CLEAN, BLOCK], "verify": [FAIL]}, "verified", 2),  # each attempt gets its fix
    ],
)
def test_what_uses_an_attempt_and_what_ends_a_task(gates, scripts, state, attempts):
    task = PureLoop(gates=gates, depth="full").drive(**scripts).state.tasks["T1"]
    assert (task.state, task.attempts) == (state, attempts)


@pytest.mark.parametrize(("stage", "outcome"), [("research", "done"), ("work", "blocked"), ("verify", "blocked")])
def test_three_unusable_results_halt_the_loop_unless_the_step_only_advises(stage, outcome):
    assert PureLoop(depth="full").drive(**{stage: [None] * 3}).state.outcome == outcome


def test_a_skipped_task_blocks_only_those_that_need_it():
    loop = PureLoop([planned(), planned(2, needs=("T1",)), planned(3)]).drive(work=[GIVE_UP])
    assert [task.state for task in loop.state.tasks.values()] == ["skipped", "blocked", "verified"]


@pytest.mark.parametrize(
    ("facts", "outcome", "warned"),
    [
        ({"snapshot": Snapshot("tree", "head", "other")}, "blocked", []),
        ({"lost": (LostWork(("a", "b"), "p", listed=("a",)),)}, "blocked", ["lost work"]),
        ({"lost": (LostWork(("a",), "p", listed=("a",)),)}, "done", ["lost work"]),
        ({"snapshot": Snapshot("tree", "newer", "main"), "commits": ("abc Mine",)}, "done", ["commits"]),
    ],
)
def test_what_a_wave_did_halts_the_loop_or_warns(facts, outcome, warned):
    loop = PureLoop().drive(until="verify")
    loop.wave = facts
    assert (loop.drive().state.outcome, list(loop.state.warnings.values())) == (outcome, warned)


@pytest.mark.parametrize(
    ("stage", "called", "minutes", "runner", "stuck", "replaced"),
    [
        ("verify", False, 29, "none", False, False),
        ("verify", False, 31, "none", True, True),
        ("work", False, 31, "none", True, False),
        ("verify", True, 31, "alive", False, False),
        ("verify", True, 1, "dead", True, False),
    ],
)
def test_when_a_step_is_stuck(stage, called, minutes, runner, stuck, replaced):
    loop = PureLoop().drive(until=stage)
    (progress,), now = loop.state.open_steps, Moment(minutes * 60, runner)
    if called:
        loop.record(e.Called(progress.step.id, "claude"))
    assert (liveness.is_stuck(progress, now), liveness.is_replaced(progress, now)) == (stuck, replaced)


@pytest.mark.parametrize(
    ("unattended", "now", "state"),
    [
        (False, Moment(9999), "running"),
        (True, Moment(9999, "alive"), "running"),
        (True, Moment(1), "running"),  # its runner is starting
        (True, Moment(1, "dead"), "interrupted"),
        (True, Moment(60), "interrupted"),
    ],
)
def test_when_a_loop_is_interrupted(unattended, now, state):
    loop = PureLoop()
    loop.record(*[e.RunConfigured({})] * unattended)
    assert liveness.run_state(loop.state, now) == state


@pytest.mark.parametrize(
    ("events", "seconds"),
    [
        ([(10, e.Ended("cancelled", "")), (610, e.Applied("tree"))], 10),
        ([(10, e.Ended("cancelled", "")), (610, e.Resumed(20)), (615, e.Ended("cancelled", ""))], 15),
        ([(10, e.Steered("Go")), (610, e.Paused()), (610, e.Resumed(20)), (615, e.Ended("cancelled", ""))], 15),
        ([(0, e.RunConfigured({})), (7, e.TimeUsed(7)), (610, e.Ended("cancelled", ""))], 7),  # killed, then cancelled
    ],
)
def test_only_working_time_counts(events, seconds):
    loop = PureLoop()
    for loop.at, event in events:
        loop.record(event)
    assert liveness.working_seconds(loop.state, Moment(9999)) == seconds


@pytest.mark.parametrize(
    ("kind", "resets_in", "waits", "then"),
    [
        ("other", None, 0, 1),
        ("other", None, 8, 60),
        ("outage", None, 2, 30),
        ("login", None, 0, "blocked"),
        ("billing", None, 0, "blocked"),
        ("limit", None, 0, 5),
        ("limit", None, 2, 30),
        ("limit", 100, 0, 102),
        ("limit", 7200, 0, "exhausted"),
        ("limit", None, 12, "blocked"),
    ],
)
def test_what_follows_a_failed_call(kind, resets_in, waits, then, monkeypatch):
    monkeypatch.undo()  # the real pauses
    decided = limits.after_failed_call(FailedCall(kind, "claude", "No", resets_in=resets_in), waits, 3600, str)
    assert getattr(decided, "outcome", decided) == then


@pytest.mark.parametrize(
    ("outcome", "turns", "given", "refusal"),
    [
        ("done", 9, None, "nothing to resume"),
        ("exhausted", 1, None, "--max-turns"),
        ("exhausted", 2, None, ""),
        ("cancelled", 0, None, "--max-turns"),
        ("cancelled", 1, None, ""),
        ("exhausted", 1, Limits(1, 2), "--max-turns 11 --max-minutes 482 --max-cost 4"),
        ("cancelled", 9, Limits(60, 2), "--max-cost"),
        ("cancelled", 9, Limits(1, 9), "--max-minutes"),
        ("cancelled", 9, Limits(60, 9), ""),
    ],
)
def test_what_may_be_resumed(outcome, turns, given, refusal):
    loop = PureLoop().drive(until="verify")
    loop.record(e.Spent(1, Usage(cost=2)), e.TimeUsed(60), e.Ended(outcome, ""))
    said = limits.refuses_resume(loop.state, turns, given)
    assert refusal in said if refusal else said is None


@pytest.mark.parametrize(
    ("stage", "settings", "rights"),
    [
        ("work", {}, (True, True, False)),
        ("work", {"mode": "audit"}, (False, False, False)),
        ("work", {"guidance": Guidance(may_run=False)}, (True, False, False)),
        ("survey", {}, (False, False, True)),
        ("verify", {"mode": "research"}, (False, False, True)),
    ],
)
def test_what_an_unattended_step_may_do(stage, settings, rights):
    assert stages.rights(stage, Settings("A goal", **settings)) == rights


@pytest.mark.parametrize(
    ("kind", "failing", "planned_for", "needs"),
    [
        ("kept", False, False, ""),
        ("edited", False, True, ""),
        ("edited", False, False, "declaration ruling excused"),
        ("weakened", False, True, "declaration ruling"),
        ("removed", False, False, "declaration ruling excused"),
        ("edited", True, True, "excused"),
        ("edited", True, False, "declaration user"),
        ("skipped", True, True, "declaration user"),
        ("removed", True, True, "declaration user"),
    ],
)
def test_what_a_change_to_a_test_needs(kind, failing, planned_for, needs):
    state = PureLoop([planned(may_change_tests=("tests",) * planned_for)]).drive(until="work").state
    change, task = ChangedTest("tests/a.py::t", "tests/a.py", kind, "changed", failing), state.tasks["T1"]
    assert [name for name, due in changed_tests.needs(state, task, change)._asdict().items() if due] == needs.split()
    state.may_change_tests = ("**/*.py",)
    assert not any(changed_tests.needs(state, task, change))


@pytest.mark.parametrize(
    ("declared", "covers"),
    [
        *((name, True) for name in ("tests", "tests/a.py", "**/a.py", "tests/**/*.py", "data/x.toml", "test_x")),
        *((name, True) for name in ("tests/a.py::Sums", "tests/a.py::test_x[1]", "Sums::test_x", "*.py::Sums::test_x")),
        *((name, False) for name in ("test", "tests/b.py", "tests/a.py::test_y", "tests/b.py::test_x", "test_")),
    ],
)
def test_what_a_declaration_covers(declared, covers):
    change = ChangedTest("tests/a.py::Sums::test_x", "tests/a.py", "removed", "is gone", related=("data/x.toml",))
    assert changed_tests.covers(Declaration(declared, "Why"), change) == covers
