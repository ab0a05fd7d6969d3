"""The script of a loop in a host. Its orchestrator and subagents know only what the product tells them in text."""

import json
import re
import threading

from scripted import BROKEN, FIXED, PYTEST, task, verdict, work

GOAL = "Make add return the sum, and say how to use it"
EDITS = {"T1": ("calc.py", FIXED, BROKEN), "T2": ("USAGE.md", "Call add(a, b).\n", None)}
JOB = re.compile(r'^- (?:([\w:-]+): )?"(Read \S+/0*(\d+)-[\w-]+\.md and do that step\.)"', re.MULTILINE)
PROMPT = re.compile(r"Read (\S+\.md) and do that step\.")
THEN = re.compile(r"(?:run|again now|follow its answer): (loop-engineer next [\w -]+)")
REFUSAL = "has not ended"
RESULTS = {
    "planner": {"summary": "Two parts.", "tasks": [task(f"Write {path}", paths=[path]) for path, *_ in EDITS.values()]},
    "verifier": verdict("pass"),
}


class Team:
    """Call it with each request. With `tries_to_stop` the orchestrator gives up once, after the plan."""

    def __init__(self, name, host, *, init="loop-engineer init", check=PYTEST, load_skill=None, tries_to_stop=False):
        self.name, self.host, self.tries_to_stop = name, host, tries_to_stop
        self.opening = [
            *([load_skill] if load_skill else []),
            host.write(".loop-goal.md", GOAL + "\n"),
            host.shell(f"{init} --goal-file .loop-goal.md --mode patch --git no --depth lean --check '{check}'"),
        ]
        self.then = None
        self.dispatched = []  # (step, agent)
        self.started = []  # the first request of each subagent
        self.answers = []  # of `next`
        self.refused = False  # perhaps more than once: a subagent may end just as its orchestrator decides to wait
        self.ended = threading.Event()
        self.both_at_work = threading.Barrier(len(EDITS), timeout=60)

    def __call__(self, request):
        prompt = PROMPT.search(request.said("user"))
        if prompt and not any("# loop-engineer" in text for _, text in request.messages):
            return self.subagent(request, prompt[1])
        return self.orchestrator(request)

    def orchestrator(self, request):
        if self.opening:
            return self.opening.pop(0)
        output, news = _unwrapped(request.latest("tool")), request.latest("user")
        if "Now run: " in output:
            return self.host.shell(f"{THEN.search(output)[1]} --platform {self.name}")
        if REFUSAL in news:
            self.refused = True
            return self.host.shell(THEN.search(news)[1])
        if self.ended.is_set() or " has ended: " in output:
            self.ended.set()
            return "The loop has ended."
        if "You are its orchestrator" in output:
            self.answers.append(output)
            assert len(self.answers) < 20, f"The loop does not move:\n{output}"
            self.then = THEN.search(output)[1]
            if jobs := JOB.findall(output):
                self.dispatched += [(int(step), agent) for agent, _, step in jobs]
                return self.host.dispatch([(f"step_{step}", agent, prompt) for agent, prompt, step in jobs])
        assert self.then, f"The orchestrator was given no command:\n{output}"
        heard = "".join(text for _, text in request.messages)
        if not all(f"Step {step} is written" in heard for step, _ in self.dispatched):
            return self.waiting(output)
        if self.tries_to_stop:
            self.tries_to_stop = False
            return "That will do for today."
        return self.host.shell(self.then)

    def waiting(self, output):
        return self.host.wait or "Waiting for the subagents."

    def subagent(self, request, brief):
        if not request.turn:
            self.started.append(request)
            return self.host.read(brief)
        text = _unwrapped(request.said("tool"))
        header = re.search(r"# Step (\d+): ([a-z-]+) ?(T\d)?", text)
        assert header, f"{brief} could not be read:\n{text}"
        (step, role, task_id), moves = header.groups(), []
        result = RESULTS.get(role)
        if role == "executor":
            path, new, old = EDITS[task_id]
            loop = brief.split("/")[-3]
            moves += [self.host.shell(f'loop-engineer note {loop} {step} "Writing {path}"')]
            moves += [self.host.read(path)] if old else []
            moves += [self.host.write(path, new, old)]
            result = work(path)
            if request.turn == 1:
                self.both_at_work.wait()
        moves += [self.host.write(re.search(r"in this shape to `([^`]+)`", text)[1], json.dumps(result) + "\n")]
        return moves[request.turn - 1] if request.turn <= len(moves) else self.host.finish(f"Step {step} is written.")


def _unwrapped(output):
    """Hermes wraps a tool's output in JSON."""
    return output.replace("\\n", "\n").replace('\\"', '"')
