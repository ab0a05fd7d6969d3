"""What the releases offered to scripts and agents. Later versions may add to it, and may take nothing away.

Each `data/contract-*.json` was recorded from its release with the scenarios below; never make one again. They hold:

- `commands`: what each `--help` lists. Help does not say what may be repeated, so a test tries that.
- `answers`: each JSON answer's paths, with the types seen there. A path with no type was only ever null.
- `requests`: for each of the dashboard's routes that reads a body, the smallest body and one with every key.
- `tools`: each MCP tool's arguments, as JSON Schema.

That of 0.2.0 has no `requests`, and no `answers` of the dashboard or of MCP.

Nothing here imports the product, so its modules are free to move.
"""

import json
import re
import socket
import subprocess
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import anyio.from_thread
import pytest
import stand_in
from dashboard import serving
from jsonschema import Draft202012Validator
from loop_files import loop_file
from mcp import Client, StdioServerParameters
from scripted import BROKEN, PROGRAM, Project, task, verdict, work

RELEASES = {
    name: json.loads((Path(__file__).parent / f"data/contract-{name}.json").read_text("utf-8"))
    for name in ("40db2dc", "0.2.0")
}
REQUESTS = RELEASES["40db2dc"]["requests"]
TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}

CHECK = """grep -q 'a + b' calc.py || fault='<failure/>'
echo "<testsuite><testcase name='add'>$fault</testcase></testsuite>" > junit.xml
test -z "$fault"
"""
CONFIG = """checks: [{command: sh check.sh, junit: junit.xml}]
provider: claude:opus
quality_gates: {block_severities: [critical]}
workflow: {depth: lean, max_cycles: 2, name: without effect}
"""
# One run in which as much as possible happens, so that few of a report's lists are empty.
EVENTFUL = """
def planner(call):
    if call.count == 1:
        return "No plan."
    mend = task(may_change_tests=["test_calc.py"])
    return {"summary": "Planned.", "tasks": [mend, task("Add notes", 2, needs=["T1"]), task("Add a guide", 3)]}

def executor(call):
    if call.task == "T1":
        Path("stray.md").write_text("Named by no task.")
        return call.write({"calc.py": FIXED, "test_calc.py": "def test_sum():\\n    assert True\\n"})
    if call.task == "T2":
        return call.write({"notes.md": "The user's, and more."})
    return call.write({"guide.md": f"Draft {call.count}."}) | {"disputes": ["No guide is needed"]}

def verifier(call):
    return verdict("fail" if call.task == "T3" else "pass", "It could say more")
"""


# Commands


def described(project, command):
    text = project.run(*command.split()[1:], "--help").stdout
    usage = " ".join(text.partition("\n\n")[0].split()).partition("[OPTIONS]")[2]
    words = re.findall(r"\[[^]]+\]|[^\s.]+", usage.replace("[ARGS]...", ""))
    options, _, commands = text.partition("\nOptions:\n")[2].partition("\nCommands:\n")
    flags = {}
    for row in re.split(r"\n(?=  -)", options):
        spelling, _, about = row.strip().replace("\n", "  ").partition("  ")
        names, about = re.findall(r"(?:^|[ /])(--?[\w-]+)", spelling), "".join(about.split())
        value = spelling.rpartition(names[-1])[2].strip()
        bounds = re.search(r"(\d+)<=x<=(\d+)", about)
        flags[names[0]] = {
            "names": names,
            "takes_value": bool(value),
            "required": "required]" in about,
            "choices": choices(value),
            "range": bounds and [int(bounds[1]), int(bounds[2])],
        }
    return {
        "arguments": [{"name": w.strip("[]"), "required": w[0] != "[", "choices": choices(w)} for w in words],
        "flags": flags,
        "commands": re.findall(r"^  (\S+)", commands.partition("\n\n")[0], re.MULTILINE),
    }


def choices(word):
    return word.strip("[]{}").split("|") if "|" in word else None


def narrowed(old, new):
    """The ways in which a flag or an argument accepts less than it did."""
    if new["required"] and not old["required"]:
        yield "is now required"
    if new["choices"] and not (old["choices"] and {*old["choices"]} <= {*new["choices"]}):
        yield f"now takes only {new['choices']}"
    if (now := new.get("range")) and not (old["range"] and now[0] <= old["range"][0] and old["range"][1] <= now[1]):
        yield f"now takes only {now}"
    if new.get("takes_value") != old.get("takes_value"):
        yield "differs in whether it takes a value"
    if lost := {*old.get("names", ())} - {*new.get("names", ())}:
        yield f"is no longer called {sorted(lost)}"


@pytest.mark.parametrize(
    ("release", "command"), [(name, one) for name in RELEASES for one in RELEASES[name]["commands"]]
)
def test_a_command_keeps_its_subcommands_flags_and_arguments(project, release, command):
    old, new = RELEASES[release]["commands"][command], described(project, command)
    flags = {name: flag for flag in new["flags"].values() for name in flag["names"]}
    lost = [f"{name} is gone" for name in old["commands"] if name not in new["commands"]]
    for name, flag in old["flags"].items():
        lost += [f"{name} {how}" for how in (narrowed(flag, flags[name]) if name in flags else ["is gone"])]
    for place, argument in enumerate(old["arguments"]):
        ways = narrowed(argument, new["arguments"][place]) if place < len(new["arguments"]) else ["is gone"]
        lost += [f"{argument['name']} {how}" for how in ways]
    added = {name: flag for name, flag in new["flags"].items() if old["flags"].keys().isdisjoint(flag["names"])}
    added |= {argument["name"]: argument for argument in new["arguments"][len(old["arguments"]) :]}
    lost += [f"{name} is new and required" for name, one in added.items() if one["required"]]
    assert lost == []


def test_repeated_flags_and_words_all_count(project):
    """A flag that is no longer repeatable keeps its last value, and gives no error."""
    stand_in.install(project)
    checks, reviewers = ("--check", "true", "--check", "true 2"), ("--reviewer", "claude:a", "--reviewer", "claude:b")
    plan = project.json("run", "--goal", "Add", "--provider", "claude", "--dry-run", *checks, *reviewers)
    assert (plan["checks"], plan["reviewers"]) == (["true", "true 2"], ["claude:a", "claude:b"])

    assert project.init(*checks, depth="full")["checks"] == ["true", "true 2"]
    first, second = (str(step["id"]) for step in project.next()["steps"][:2])
    project.run("note", project.loop, first, "still", "reading")
    assert "still reading" in project.view("STATUS.md")
    project.run("steer", project.loop, "be", "brief")
    steps = project.next("--retry", first, "--retry", second)["steps"]
    assert ["be brief" in step["text"] for step in steps if step["state"] == "new"] == [True, True]


def test_init_loop_is_a_program_that_does_what_init_does(project):
    argv = [Path(PROGRAM).with_name("init-loop"), "--goal", "Add", "--no-check", "--json"]
    done = subprocess.run(argv, cwd=project.root, env=project.env, capture_output=True, timeout=60, check=True)
    assert json.loads(done.stdout) == project.json("status", "add")


# Answers


class Answers:
    """The paths and types of every answer, by where it came from."""

    def __init__(self):
        self.seen = defaultdict(lambda: defaultdict(set))

    def add(self, source, answer):
        self._walk(self.seen[source], "$", answer)
        return answer

    def _walk(self, paths, path, value):
        paths[path].update([] if value is None else [TYPES[type(value)]])
        if isinstance(value, dict):
            for key, inner in value.items():
                tree = path.endswith(".children[]") and key == "children"  # how deep it goes is no promise
                self._walk(paths, path.removesuffix("[]") if tree else f"{path}.{key}", inner)
        elif isinstance(value, list):
            for inner in value:
                self._walk(paths, f"{path}[]", inner)

    def lost(self, group):
        return [
            f"{source}: {path} {types}"
            for frozen in RELEASES.values()
            for source, paths in frozen["answers"].get(group, {}).items()
            for path, types in paths.items()
            if path not in self.seen[source] or not {*types.split()} <= self.seen[source][path]
        ]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A project with three ended loops: the run `eventful`, and `audit` and `short` from a host."""
    top = tmp_path_factory.mktemp("contract").resolve()
    project = Project(top / "project", top / "home")
    project.write({"calc.py": BROKEN, "test_calc.py": "def test_add():\n    assert 1 + 1 == 2\n", "notes.md": ""})
    project.write({"check.sh": CHECK, "loop-engineer.yml": CONFIG, ".gitignore": "junit.xml\n"}).commit_all()
    project.write({"notes.md": "The user's."})
    stand_in.install(project, EVENTFUL)
    checks = ("--check", "sh check.sh", "--check", "test -f guide.md")
    project.ran = project.json("run", "--goal", "Mend add", "--loop-id", "eventful", "--git", "yes", *checks, code=1)
    stand_in.install(project)

    finding = {"severity": "high", "title": "No sum", "file": "calc.py", "line": 2, "quote": "return 0", "fix": "Add."}
    project.init("--loop-id", "audit", mode="audit")
    project.run("steer", "audit", "Be brief")
    audit = {"summary": "Read.", "verdict": "warn", "findings": [finding, finding | {"quote": "not there"}]}
    project.drive([task("Read add"), task("Read the rest")], auditor=audit)

    project.init("--loop-id", "short")  # its first task leaves the check red, and its second is cut off
    (step,) = project.drive(until="verifier", executor=project.edits({"first.md": "Done."}))["steps"]
    project.answer(step, verdict("pass"))
    (step,) = project.drive(until="executor")["steps"]
    project.git("commit", "--allow-empty", "-qm", "Not the loop's")
    project.write({"second.md": "Half done.", "stray.md": "Nobody's."}).answer(step, work("second.md"))
    project.next()
    project.run("cancel", "short")
    return project


@pytest.fixture
def live(project):
    """A loop in a host. Its executor's step is open, for the second time."""
    stand_in.install(project.write({"calc.py": BROKEN}))
    project.created = project.init("--check", "true", "--loop-id", "live")
    (step,) = project.drive([task()], until="executor")["steps"]
    project.answer(step, "No result.")
    project.offered = project.next("--retry", str(step["id"]))
    return project


ENDED = ("eventful", "audit", "short")


@pytest.mark.slow
def test_the_commands_that_show_loops_keep_their_keys(history, live):
    answers = Answers()
    answers.add("run", history.ran)
    answers.add("init", live.created)
    answers.add("next", live.offered)
    answers.add("next", history.json("next", "audit"))
    live.init("--no-check")
    answers.add("next", live.next())  # it waits for the folder
    answers.add("status LOOP", live.json("status", "live"))
    answers.add("status LOOP", history.json("status", "eventful"))
    answers.add("status", live.json("status"))
    for status in answers.add("status", history.json("status"))["loops"]:
        answers.add("report", history.json("report", status["loop"]))
        answers.add("report.json", json.loads(history.read(f"{status['dir']}/report.json")))
    assert answers.lost("loops") == []


def test_the_other_commands_and_their_errors_keep_their_keys(project):
    answers = Answers()
    stand_in.install(project.write({"calc.py": BROKEN, "check.sh": CHECK, "loop-engineer.yml": CONFIG}))
    answers.add("config show", project.json("config", "show"))
    answers.add("run --dry-run", project.json("run", "--goal", "Add", "--reviewer", "claude", "--dry-run"))
    project.write({"Goal.loop": loop_file("`sh check.sh` passes")})
    answers.add("file run", project.json("file", "run", "Goal.loop"))
    answers.add(".loop/state.json", json.loads(project.read(".loop/state.json")))

    answers.add("install", project.json("install", "--claude", "--codex"))
    (project.home / ".claude/skills/loop-engineer/SKILL.md").write_text("Edited.")
    answers.add("install", project.json("install", "--update"))
    answers.add("doctor", project.json("doctor", code=None))
    answers.add("uninstall", project.json("uninstall", "--all"))
    project.run("notify", "add", "desktop")
    answers.add("notify list", project.json("notify", "list"))
    answers.add("bad usage", project.json("status", "--no-such-flag", code=2))
    answers.add("bad input", project.json("report", "no-such-loop", code=2))
    assert answers.lost("others") == []


@pytest.mark.slow
def test_the_dashboard_keeps_its_routes_with_the_keys_that_they_take_and_give(history, live):
    answers = Answers()

    def ask(board, route, body=None, **names):
        method, path = route.split()
        path = "/".join(names.get(part, part) for part in path.split("/"))
        return answers.add(route, board.ask(path, (body or {}) if method == "POST" else None))

    with serving(history) as board:
        for route in ("GET loops", "GET choices", "GET providers/NAME", "POST providers/NAME/login"):
            ask(board, route, NAME="claude")
        for loop in ENDED:
            ask(board, "GET loops/ID/diff", ID=loop)
            ask(board, "GET loops/ID/report", ID=loop)
            for entry in ask(board, "GET loops/ID", ID=loop)["timeline"]:
                ask(board, "GET loops/ID/timeline/KEY", ID=loop, KEY=entry["key"])
        answers.add("bad input", board.ask("loops/no-such-loop", status=400))
    with serving(live.commit_all()) as board:
        for body in REQUESTS["POST loops/ID/steer"]:
            ask(board, "POST loops/ID/steer", body, ID="live")
        for body in REQUESTS["POST loops/ID/resume"]:
            ask(board, "POST loops/ID/cancel", ID="live")
            ask(board, "POST loops/ID/resume", body, ID="live")
        ask(board, "POST loops/ID/cancel", ID="live")
        for body in REQUESTS["POST loops"]:
            if loop := ask(board, "POST loops", body)["loop"]:
                stand_in.wait_for(lambda loop=loop: board.ask(f"loops/{loop}")["state"] != "running")
        live.write({"loop-engineer.yml": "no_such_key: 1"})
        ask(board, "GET choices")
    assert answers.lost("dashboard") == []


# MCP


@contextmanager
def connected(project):
    """Yields a function that calls a method of the SDK's client."""
    server = StdioServerParameters(command=PROGRAM, args=["mcp"], env=project.env, cwd=project.home)
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, read_timeout_seconds=60)) as client,
    ):
        yield lambda method, *args: portal.call(getattr(client, method), *args)


def examples(schema):
    """Values from each corner of what a frozen schema accepts."""
    if "anyOf" in schema:
        return [value for one in schema["anyOf"] for value in examples(one)]
    if "enum" in schema:
        return schema["enum"]
    match schema["type"]:
        case "array":
            return [[], examples(schema["items"])]
        case "object":
            return [{}, *({"any key": value} for value in examples(schema["additionalProperties"]))]
        case "integer":
            return [schema["minimum"], schema["maximum"]]
    return {"string": ["any text"], "number": [0.5, 10**6], "boolean": [True, False], "null": [None]}[schema["type"]]


@pytest.mark.parametrize("release", RELEASES)
def test_the_mcp_tools_accept_all_that_they_did_and_require_no_more(project, release):
    frozen = RELEASES[release]["tools"]
    with connected(project) as client:
        tools = {tool.name: tool.input_schema for tool in client("list_tools").tools}
    lost = [f"{name} is gone" for name in frozen if name not in tools]
    for name in frozen.keys() & tools.keys():
        old, new = frozen[name], tools[name]
        lost += [f"{name} now requires {key}" for key in new.get("required", ()) if key not in old["required"]]
        for key, schema in old["properties"].items():
            now = Draft202012Validator(new).evolve(schema=new["properties"].get(key, False))
            lost += [f"{name} refuses {key}={value!r}" for value in examples(schema) if not now.is_valid(value)]
    assert lost == []


@pytest.mark.slow
def test_the_mcp_tools_keep_the_keys_of_their_answers(history, live):
    answers = Answers()
    with connected(live.commit_all()) as client, socket.socket() as deaf:

        def ask(tool, project=None, **arguments):
            result = client("call_tool", tool, arguments | ({"project": str(project.root)} if project else {}))
            assert not result.is_error, result.content
            source = f"{tool} {arguments['action']}" if "action" in arguments else tool
            return answers.add(source, result.structured_content)

        ask("loop_list", history)
        for tool in ("loop_status", "loop_result"):
            for loop in ENDED:
                ask(tool, history, loop=loop)
        ask("loop_tail", history, loop="eventful", count=200)
        ask("loop_dashboard", history, open_browser=False)
        ask("loop_status", live, loop="live")
        ask("loop_steer", live, loop="live", text="Be brief")
        for tool in ("loop_cancel", "loop_resume", "loop_cancel"):
            ask(tool, live, loop="live")
        for body in REQUESTS["POST loops"]:
            if loop := ask("loop_start", live, **body)["loop"]:
                stand_in.wait_for(lambda loop=loop: ask("loop_status", live, loop=loop)["outcome"])

        deaf.bind(("127.0.0.1", 0))  # and never listens, so the delivery has a problem
        ask("loop_notify", action="add", kind="url", secret=f"json://127.0.0.1:{deaf.getsockname()[1]}", name="hook")
        ask("loop_notify", action="add", kind="desktop")
        for action in ("list", "disable", "enable", "test", "remove"):
            ask("loop_notify", action=action, name="hook")
    assert answers.lost("mcp") == []
