"""Throw arbitrary results at the engine and its executor: whatever happens, its promises hold."""

from contextlib import suppress

import msgspec
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from loop_engineer.core.execute import execute
from loop_engineer.engine import changed_tests, halts, limits, outcome, plan, reducer, rules
from loop_engineer.engine import events as e
from loop_engineer.engine import results as r
from loop_engineer.engine.ownership import owners
from loop_engineer.engine.schedule import CloseWave, Deliver, MakeCommit, Restore, Revert, RunGate, Share, TakeSnapshot
from loop_engineer.engine.settings import MAX_TRIES, SUCCESS, Check, Settings
from loop_engineer.engine.types import ChangedTest, CheckRun, Commit, Evidence, Gate, LostWork, Problem, Snapshot, Write

FILES = ("a", "b", "c", "d")
SETTINGS = st.builds(
    Settings,
    goal=st.just("A goal"),
    mode=st.sampled_from(["build", "patch", "research", "audit"]),
    depth=st.sampled_from(["auto", "full", "lean"]),
    approve_plan=st.sampled_from([False, False, True]),
    git=st.booleans(),
    checks=st.sampled_from([(Check("test"),), ()]),
    max_turns=st.sampled_from([20, 1, 3, 6]),
    max_attempts=st.integers(1, 3),
    reviewers=st.integers(1, 2),
)


class Loops(RuleBasedStateMachine):
    """Plays the world around the engine: agents, checks, files and the user."""

    @initialize(
        chosen=SETTINGS,
        width=st.integers(1, 4),
        dice=st.randoms(use_true_random=True),
        trouble=st.sampled_from([0.03, 0.15, 0.5]),
    )
    def create(self, chosen, width, dice, trouble):
        self.width, self.dice, self.trouble = width, dice, trouble
        self.journal = [e.Created("loop", "uid", chosen)]
        self.state = reducer.begin(self.journal[0], 0)
        self.version, self.unseen, self.resumed = 0, set(), False
        self.green_at, self.branch, self.harmed = None, "main", False
        self.briefed, self.dropped, self.planned_by_hand = {}, set(), False

    def unlucky(self):
        return self.dice.random() < self.trouble

    def record(self, *facts):
        for fact in facts:
            if isinstance(fact, e.WaveOpened):
                self.may_open(fact.steps)
            self.journal += rules.record(self.state, fact, 0)
            for step in (one.step for one in self.state.open_steps if one.step.task):
                self.briefed.setdefault(step.id, self.state.tasks[step.task].plan.title)

    def change(self, *paths):
        self.version += 1
        self.unseen.update(paths)

    def look(self):
        changed, self.unseen = tuple(sorted(self.unseen)), set()
        return Snapshot(f"tree {self.version}", branch=self.branch), changed

    def result(self, step):
        bad, shape = self.unlucky(), r.shape(step.role, step.writes)
        if shape is r.Plan and self.dice.random() < 0.2:
            return plan.accept(self.state, step, r.Plan(summary="s", research=("Why?", "How?")), "")
        if shape is r.Plan and self.state.is_revising:
            return plan.accept(self.state, step, r.Plan(summary="s", tasks=self.revision()), "")
        if shape is r.Plan:
            groups = [self.dice.randint(1, 3) for _ in range(self.dice.randint(0 if bad else 1, 4))]
            ids = {f"T{n}": group for n, group in enumerate(groups, len(self.state.tasks) + 1)}
            tasks = [
                r.PlannedTask(
                    "A task",
                    group,
                    ("It works",),
                    paths=tuple(self.dice.sample(FILES, self.dice.randint(0, 2))),
                    needs=tuple(id for id in ids if ids[id] < group and self.dice.random() < 0.4),
                    proof=self.dice.choice([None, "tests"]),
                    may_change_tests=self.dice.choice([(), ("a",)]),
                    specialist=self.dice.choice(["", "sums"]),
                    research=self.dice.random() < 0.3,
                    audit=self.dice.random() < 0.3,
                )
                for group in groups
            ]
            return plan.accept(self.state, step, r.Plan(summary="s", tasks=tuple(tasks)), "")
        files = tuple(self.dice.sample(FILES, self.dice.randint(0, 2))) if step.writes else ()
        if files:
            self.change(*files)
        declared = (r.Declaration("a", "Why not"),) * (self.dice.random() < 0.7)
        writing = {"status": "blocked" if bad else "done", "files": files, "test_changes": declared}
        writing["question"] = self.dice.choice(["", "Which?"])
        fields = {
            r.Work: writing,
            r.Deliverable: writing,
            r.Audit: {"verdict": "block" if bad else "warn"},
            r.Verdict: {"verdict": "fail" if bad else "pass", "tests_verdict": "justified"},
            r.Specialist: {"name": "n", "instructions": "i"},
        }
        return shape(summary="s", **fields.get(shape, {}))

    def revision(self):
        """Tasks dropped, reworded, moved and added; some of it makes no valid plan."""
        dice, tasks = self.dice, []
        for task in (task for task in self.state.tasks.values() if task.editable or dice.random() < 0.1):
            some = tuple(dice.sample(sorted(self.state.tasks), 1))
            change = dice.choice(
                [{}, {}, {"title": f"Another {len(self.journal)}"}, {"group": dice.randint(1, 3)}, {"needs": some}]
            )
            tasks += [replace(task.plan, id=task.id, **change)] * (dice.random() < 0.8)
        return (*tasks, *[r.PlannedTask("New", dice.randint(1, 4), ("It works",))] * dice.randint(0, 1))

    def answer(self, step):
        if self.unlucky():  # an agent with a shell
            self.change(self.dice.choice([*FILES, "stray"]))
        try:
            self.record(
                e.Rejected(step.id, "it was empty") if self.unlucky() else e.Answered(step.id, self.result(step))
            )
        except r.Unusable as problem:
            self.record(e.Rejected(step.id, str(problem)))

    def evidence(self):
        kind, failing = self.dice.choice(["kept", "edited", "removed"]), self.dice.random() < 0.5
        changes = (
            (ChangedTest("a::test", "a", kind, "was changed", failing and kind != "kept"),) if self.unlucky() else ()
        )
        return Evidence(changes, proof=() if self.unlucky() else ("a::new",))

    def gate(self, move):
        seen, red = e.SnapshotTaken(*self.look()), self.unlucky()
        if move.kind == "final" and self.state.unowned and self.unlucky() and halts.asks_about_tests(self.state):
            self.harmed = True
            return [seen, e.UnownedTestChanges(("a test was removed",), ("a",))]
        runs = tuple(CheckRun(check.command, "failed" if red else "passed") for check in self.state.checks)
        fails = red and self.state.settings.mode != "audit" and (move.kind == "task" or (move.kind == "final" and runs))
        problems = (Problem("It fails", self.dice.choice([None, *move.tasks])),) if fails else ()
        evidence = {id: self.evidence() for id in move.tasks if not problems and self.state.mode.writes}
        if move.kind == "final":
            self.green_at = None if red else self.version
        return [seen, e.Gated(Gate(move.kind, move.tasks, runs, problems, evidence=evidence))]

    def perform(self, move):
        """Stands in for files and processes. The executor, and all that it asks the engine, is the real one."""
        match move:
            case TakeSnapshot():
                return [e.SnapshotTaken(*self.look())] if self.unseen else []
            case CloseWave():
                if self.dice.random() < self.trouble / 5:
                    self.branch = self.dice.choice(["main", "other"])
                snapshot, changed = self.look()
                lost = (LostWork(changed, "a.patch"),) if changed and self.dice.random() < self.trouble / 5 else ()
                self.harmed |= bool(lost) or snapshot.branch != self.state.snapshot.branch
                return [e.WaveClosed(snapshot, changed, owners(self.state, changed, ""), lost)]
            case Share():
                return [e.Shared()]
            case RunGate():
                return self.gate(move)
            case Deliver():
                return [e.SnapshotTaken(*self.look())] if self.unseen else [e.Delivered()]
            case MakeCommit():
                assert self.state.tasks[move.task].state == "verified"
                return [e.SnapshotTaken(*self.look()), e.Committed(move.task, Commit("sha"))]
            case Restore():
                assert not self.unseen and not self.state.tasks[move.task].question
                files = tuple({path for write in self.state.tasks[move.task].kept_aside for path in write.files})
                write = None if self.unlucky() else Write(self.state.tree, f"tree {self.version + 1}", files)
                self.version += bool(write)
                return [e.SnapshotTaken(*self.look(), "loop"), e.Restored(move.task, write)]
            case Revert():
                assert not self.unseen
                self.version += 1
                return [e.SnapshotTaken(*self.look(), "loop"), e.Reverted(move.task, "a.patch")]

    def move(self):
        execute(self.state, self.record, self.perform, self.width)
        if not self.state.outcome:
            self.answer(self.dice.choice(self.state.open_steps).step)

    def may_open(self, steps):
        assert not self.unseen and not self.harmed
        assert not self.state.plan_question or {step.stage for step in steps} == {"remember"}
        assert not (self.state.to_revise and any(step.stage == "work" for step in steps))
        assert not self.dropped & {step.task for step in steps}
        assert 0 < len(steps) <= self.width * self.state.settings.reviewers
        for task in (self.state.tasks[step.task] for step in steps if step.stage in ("audit", "verify")):
            assert not [problem for problem in task.gate.problems if problem.task in (None, task.id)]

    @rule(moves=st.integers(1, 12))
    def go_on(self, moves):
        for _ in range(moves):
            if not self.state.outcome:
                self.move()
                self.promises_hold()

    @precondition(lambda self: not self.state.outcome)
    @rule(path=st.sampled_from([*FILES, "mine"]))
    def the_user_edits(self, path):
        self.change(path)

    @precondition(lambda self: self.state.outcome not in SUCCESS)
    @rule(cancels=st.booleans(), more=st.integers(0, 3))
    def the_user_resumes(self, cancels, more):
        if cancels and not self.state.outcome:
            self.record(e.Ended("cancelled", "Stopped."))
        self.record(e.Resumed(self.state.max_turns + more))
        self.resumed, self.harmed = True, False

    @precondition(lambda self: self.state.open_questions)
    @rule(answer=st.sampled_from([None, "No"]))
    def the_user_replies(self, answer):
        state = self.state
        self.speak(e.Replied(self.dice.choice(state.open_questions).id, answer))

    def speak(self, fact, reopens=True):
        if reopens and self.state.waits_for_reply:
            self.record(e.Resumed(self.state.max_turns, retries=False))
        self.record(fact)
        self.resumed = True

    @rule()
    def the_user_edits_the_plan(self):
        with suppress(r.Unusable):
            if edit := plan.edited(self.state, self.revision(), ""):
                self.planned_by_hand |= not self.state.tasks
                self.speak(edit, reopens=not self.state.plan_question)

    @precondition(lambda self: self.state.outcome not in SUCCESS)
    @rule()
    def the_user_asks_for_a_new_plan(self):
        self.speak(e.Steered("Otherwise", replan=True))

    @invariant()
    def promises_hold(self):
        state = self.state
        assert state.turns <= state.max_turns
        assert all(task.attempts <= state.settings.max_attempts for task in state.tasks.values())
        assert all(progress.step.tries <= MAX_TRIES for progress in state.steps.values())
        assert self.resumed or len(state.steps) <= limits.most_calls(state.settings)
        self.dropped |= {id for id, task in state.tasks.items() if task.state == "dropped"}
        assert all(
            state.tasks[id].state == "dropped" and not outcome.proof(state, state.tasks[id]) for id in self.dropped
        )
        assert list(state.tasks) == [f"T{n + 1}" for n in range(len(state.tasks))]
        if state.outcome in SUCCESS:
            assert state.wanted and all(task.state == "verified" for task in state.wanted)
            assert not state.open_questions and not state.to_revise
            assert not any(state.tasks[id].writes for id in self.dropped)
            assert all(state.results(r.Verdict, task.id)[-1].verdict == "pass" for task in state.wanted)
            last = [
                one
                for one in state.steps.values()
                if isinstance(one.result, r.Verdict) and one.step.task not in self.dropped
            ][-1]
            assert last.result.verdict == "pass" and rules.is_final_review(state, last.step)
            assert self.planned_by_hand or len(state.steps) >= limits.expected_calls(state.settings)
        if self.harmed and state.outcome:
            assert state.outcome == "blocked"
        for task in (task for task in state.tasks.values() if task.state == "verified"):
            assert not changed_tests.undeclared(state, task) and not changed_tests.needing(state, task, "user")
            assert not task.question and not task.kept_aside
            latest = {one.step.stage: id for id, one in state.steps.items() if one.step.task == task.id}
            assert self.briefed[latest["work"]] == self.briefed[latest["verify"]] == task.plan.title
            assert all(state.tasks[need].state == "verified" for need in task.plan.needs)
        if state.outcome == "done":
            assert all(
                task.evidence.proof or task.plan.proof != "tests" or not state.mode.writes for task in state.wanted
            )
            assert not [c for t in state.wanted for c in t.evidence.changes if c.failing and c.key not in t.approved]
            assert state.checks and self.green_at == self.version

    def teardown(self):
        """Every loop ends, and its stored journal folds to the same state."""
        if not hasattr(self, "state"):
            return
        self.go_on(5000)
        assert self.state.outcome
        first, *rest = msgspec.json.decode(msgspec.json.encode(self.journal), type=list[e.Event])
        again = reducer.begin(first, 0)
        for event in rest:
            reducer.apply(again, event, 0)
        assert again == self.state


TestLoops = Loops.TestCase
TestLoops.settings = settings(
    max_examples=400,
    stateful_step_count=18,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
