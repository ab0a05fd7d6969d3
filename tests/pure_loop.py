"""A loop with no folder, clock or process: the real engine and executor, and facts that a test makes up."""

from loop_engineer.core.execute import execute
from loop_engineer.engine import events as e
from loop_engineer.engine import reducer, rules, schedule
from loop_engineer.engine import results as r
from loop_engineer.engine.settings import Check, Settings
from loop_engineer.engine.types import CheckRun, Gate, Problem, Snapshot

PASS, FAIL = (r.Verdict(summary=word, verdict=word, evidence=("Saw it.",)) for word in ("pass", "fail"))
CLEAN, BLOCK = (r.Audit(summary=word, verdict=word) for word in ("clean", "block"))
DONE, GIVE_UP = (r.Work(summary=word, status=word) for word in ("done", "blocked"))


def planned(group=1, **more):
    return r.PlannedTask("A task", group, ("It works",), **more)


class PureLoop:
    """`gates` says which of the tasks' gates fail. `wave` holds more facts for the next wave that closes."""

    def __init__(self, tasks=None, gates=(), **settings):
        chosen = Settings("A goal", **{"mode": "patch", "depth": "lean", "checks": (Check("test"),), **settings})
        self.state, self.at = reducer.begin(e.Created("loop", "uid", chosen), 0), 0
        self.tasks, self.gates, self.wave, self.trees = tuple(tasks or [planned()]), list(gates), {}, 0
        self.advance()

    def record(self, *facts):
        for fact in facts:
            rules.record(self.state, fact, self.at)

    def advance(self):
        execute(self.state, self.record, self.perform, 4)
        self.record(e.StepsDispatched(tuple(progress.step.id for progress in self.state.open_steps)))

    def perform(self, move):
        match move:
            case schedule.TakeSnapshot():
                return []
            case schedule.CloseWave():
                self.trees += 1
                facts, self.wave = {"snapshot": Snapshot(f"tree {self.trees}", "head", "main"), **self.wave}, {}
                return [e.WaveClosed(**facts)]
            case schedule.Share():
                return [e.Shared()]
            case schedule.Deliver():
                return [e.Delivered()]
            case schedule.Revert():
                return [e.Reverted(move.task)]
        seen = e.SnapshotTaken(self.state.snapshot or Snapshot("tree 0", "head", "main"))
        fails = move.kind == "task" and self.gates and self.gates.pop(0)
        runs = tuple(CheckRun(check.command, "passed") for check in self.state.checks)
        return [seen, e.Gated(Gate(move.kind, move.tasks, runs, (Problem("It broke"),) if fails else ()))]

    def drive(self, until=None, **scripts):
        """Each stage's script is a list of results; when it runs out, the step goes well."""
        scripts = {stage: list(results) for stage, results in scripts.items()}
        while not self.state.outcome and self.state.open_steps[0].step.stage != until:
            for step in [progress.step for progress in self.state.open_steps]:
                result = scripts[step.stage].pop(0) if scripts.get(step.stage) else self.usual(step)
                self.record(e.Answered(step.id, result) if result else e.Rejected(step.id, "it was empty"))
            self.advance()
        return self

    def usual(self, step):
        shape = r.shape(step.role, step.writes)
        more = {r.Plan: {"tasks": self.tasks}, r.Deliverable: {"status": "done"}}.get(shape, {})
        return {r.Verdict: PASS, r.Audit: CLEAN, r.Work: DONE}.get(shape) or shape(summary="s", **more)

    @property
    def stages(self):
        return " ".join(progress.step.stage for progress in self.state.steps.values())
