"""Task lists as people save them: reading, ticking, and one loop for a whole list."""

import json
import re

import pytest
import stand_in
from scripted import RUN, task, work

from loop_engineer.backlog import lists

KIRO = """---
note: "- [ ] in front matter"
---
# Plan
## Phase 1
- [ ] 1. Set up
- [x] 1.1 Make the folder
- [ ] 1.2 Add the database,
  with its schema
  - Use SQLite
  - _Requirements: 3.1_

```
- [ ] in a fence
```
<!--
- [ ] in a comment
-->
- [ ] 2. Ship
  - [ ]* 2.1 Write the notes
"""
PRD = {
    "userStories": [
        {"id": "US-1", "title": "Late", "priority": 2, "passes": False, "acceptanceCriteria": ["Is blue"]},
        {"id": "US-2", "title": "Early", "priority": 1},
    ]
}
MASTER = {
    "other": {"tasks": [{"id": 1, "title": "Elsewhere", "status": "pending"}]},
    "master": {
        "tasks": [
            {"id": 1, "title": "Old", "status": "done"},
            {
                "subtasks": [{"id": 1, "title": "Part", "status": "pending"}],
                "id": 2,
                "title": "New",
                "status": "pending",
                "dependencies": [1, "3"],
            },
            {"id": "3", "title": "Base", "status": "in-progress"},
            {"id": 4, "title": "Never", "status": "deferred"},
        ]
    },
}
BEADS = [
    {"id": "b-1", "title": "Gone", "status": "tombstone"},
    {
        "id": "b-2",
        "title": "Epic",
        "status": "open",
        "dependencies": [{"depends_on_id": "b-3", "type": "parent-child"}],
    },
    {"id": "b-3", "title": "Bug", "status": "open", "dependencies": [{"depends_on_id": "b-2", "type": "Blocks"}]},
]
LISTS = {
    "kiro": (KIRO, "1.1 x Make the folder|1.2 Add the database, with its schema|2.1 Write the notes"),
    "spec-kit": ("- [X] T001 [P] [US1] One\n- [ ] T002 Two\n", "T001 x One|T002 Two"),
    "plain": (
        "- [ ] Trip\n\t- [ ] 1.5 litres of water\n\t- [x] Map\n- [ ] [Link](x)\n- [x](y)\n",
        "1 1.5 litres of water|2 x Map|3 [Link](x)",
    ),
    "prd": (json.dumps(PRD, indent=2), "US-1 Late|US-2 Early"),
    "master": (json.dumps(MASTER, indent=1), "1 x Old|2 New 1 3|3 Base|4 x Never"),
    "beads": ("\n".join(map(json.dumps, BEADS)), "b-1 x Gone|b-2 Epic|b-3 Bug b-2"),
}
SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "other bullets": lambda text: re.sub(r"(?m)^(\s*)- \[", r"\1* [", text),
    "blank lines": lambda text: f"\n{text}\n\n",
}


def read(project, text):
    items = project.write({"list": text}).json("tasks", "list")["items"]
    return "|".join(" ".join([one["id"], *["x"] * (not one["open"]), one["title"], *one["needs"]]) for one in items)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", LISTS)
def test_a_list_is_read_however_it_is_saved(project, name, saved):
    assert read(project, SAVED[saved](LISTS[name][0])) == LISTS[name][1]


def test_a_fence_around_a_whole_list_is_passed_over(project):
    assert read(project, f"```json\n{LISTS['prd'][0]}\n```") == LISTS["prd"][1]
    assert read(project, "```markdown\n- [ ] One\n```\n") == "1 One"


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("name", "id", "edits"),
    [
        ("kiro", "1.2", [("[ ] 1. ", "[x] 1. "), ("[ ] 1.2", "[x] 1.2")]),
        ("plain", "1", [("[ ] Trip", "[x] Trip"), ("[ ] 1.5", "[x] 1.5")]),
        ("prd", "US-1", [("false", "true")]),
        ("master", "3", [('"in-progress"', '"done"')]),
        ("beads", "b-2", []),
    ],
)
def test_ticking_changes_no_other_byte(tmp_path, name, id, edits, saved):
    (path := tmp_path / "list").write_bytes((text := SAVED[saved](LISTS[name][0])).encode())
    lists.tick(path, [item for item in lists.read("list", tmp_path, tmp_path).backlog.items if item.id == id])
    for old, new in edits:
        text = text.replace(old, new)
    assert path.read_bytes() == text.encode()


def stories(*rows):
    return json.dumps(
        {"tasks": [{"id": id, "title": f"Item {id}", "dependencies": needs} for id, needs in rows]}, indent=0
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"userStories": [\n{"title": "a"},\n]}', "list, line 3: this is not valid JSON"),
        ('{"userStories": [\n{"id": "A"}]}', "line 2: item A has no title"),
        ('{"id": "a", "title": "a"}\n{"id": ', "line 2: this is not valid JSON"),
        ('{"a": {"tasks": []}, "b": {"tasks": []}}', "the tags a, b, and no master"),
        ('{"a": ' + "[" * 100_000, "nested too deeply"),
        (stories((1, []), (1, [])), "the id 1 is used twice"),
        (stories((1, [7])), "1 needs 7, which is not in the list"),
        (stories((1, [2]), (2, [1])), "cycle: 1 needs 2 needs 1"),
        ("Just prose", "it has no item"),
        ("- [ ] x\n" * 2001, "more than 2000 items"),
    ],
    ids=range(10),
)
def test_a_list_that_cannot_be_read_is_refused_with_its_place(project, text, cause):
    assert cause in project.write({"list": text}).run("init", "--tasks", "list", code=2).stderr
    assert not (project.root / "loop-stack").exists()


@pytest.mark.parametrize("text", ["", "// mine\n{}", "[]"])
def test_a_json_file_that_holds_no_object_is_not_taken_for_markdown(project, text):
    assert "begins with `{`" in project.write({"prd.json": text}).run("tasks", "prd.json", code=2).stderr


def test_nothing_open_calls_no_model_and_only_keeps_to_dependencies(calc):
    stand_in.install(calc.write({"done.md": "- [x] One", "two.json": stories((1, []), (2, [1]))}))
    assert "Nothing is open" in calc.run("run", "--tasks", "done.md").stdout and not stand_in.calls(calc)
    assert "Add --only 1" in calc.run("init", "--tasks", "two.json", "--only", "2", code=2).stderr
    assert "no item '9'" in calc.run("init", "--tasks", "two.json", "--only", "9", code=2).stderr
    assert calc.json("init", "--tasks", "two.json", "--only", "1")["items"] == [
        {"id": "1", "title": "Item 1", "state": "open"}
    ]
    assert "give it to --tasks" in calc.run("init", "--goal-file", "two.json").stderr


def claims(most=7):
    """A planner that makes a task of each of the first items that it is offered."""

    def planner(step):
        ids = re.findall(r"(?m)^Item (\S+):", step["text"])[:most]
        return {"summary": "Next.", "tasks": [task(f"Do {id}", paths=[f"{id}.txt"], items=[id]) for id in ids]}

    return planner


def writes(project, gives_up=()):
    def executor(step):
        id = re.search(r"(?m)^Item (\S+):", step["text"])[1]
        return work(status="blocked") if id in gives_up else project.write({f"{id}.txt": "x"}) and work(f"{id}.txt")

    return executor


def test_the_planner_is_called_until_all_is_verified_in_order_and_each_tick_is_in_its_commit(project):
    project.write({"tasks.json": stories((1, [3]), (2, []), (3, []), (4, [1]))}).commit_all()
    project.init("--tasks", "tasks.json", "--check", "true", "--git", "yes")
    ended = project.drive(planner=claims(3), executor=writes(project))
    assert (ended["outcome"], {one["state"] for one in ended["items"]}) == ("done", {"verified"})
    assert project.git("log", "--format=%s").split("\n")[:4] == ["Do 4", "Do 1", "Do 3", "Do 2"]
    assert project.git("show", "--name-only", "--format=").split() == ["4.txt", "tasks.json"]
    assert project.git("status", "--porcelain", "tasks.json") == "" and project.read("tasks.json").count('"done"') == 4


def test_there_is_no_done_while_an_item_is_left_and_what_needs_a_skipped_one_is_blocked(project):
    project.write({"tasks.json": stories((1, []), (2, [1]), (3, []))}).init("--tasks", "tasks.json", "--check", "true")
    ended = project.drive(planner=claims(1), executor=writes(project, gives_up=["1"]))
    assert (ended["outcome"], [one["state"] for one in ended["items"]]) == (
        "partial",
        ["skipped", "blocked", "verified"],
    )
    assert [one["open"] for one in project.json("tasks", "tasks.json")["items"]] == [True, True, False]
    project.run("resume")
    assert project.drive(planner=claims(1), executor=writes(project))["outcome"] == "done"


@pytest.mark.parametrize(
    ("items", "cause"), [([], "no task has `items`"), (["9"], "not the id of an open item"), (["2"], "which needs 1")]
)
def test_a_plan_that_does_not_fit_the_list_goes_back(project, items, cause):
    project.write({"tasks.json": stories((1, []), (2, [1]))}).init("--tasks", "tasks.json")
    assert cause in project.drive([task(items=items)])["reason"]


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.slow
def test_unattended_the_ticks_come_with_apply_and_an_uncommitted_list_spoils_no_commit(calc, committed):
    calc.write({"TODO.md": "- [ ] Fix add\r\n"})
    calc.commit_all() if committed else None
    stand_in.install(calc, "def planner(call): return {'summary': 'One.', 'tasks': [task(items=['1'])]}")
    assert calc.json(*RUN, "--tasks", "TODO.md", "--check", "true", "--git", "yes")["calls"] == 3
    assert calc.json("report")["warnings"] == [] and "[ ]" in calc.read("TODO.md")
    assert calc.git("diff", "--name-only", "main", "loop/fix-add").split() == ["TODO.md"] * committed + ["calc.py"]
    calc.run("apply")
    assert (calc.root / "TODO.md").read_bytes() == b"- [x] Fix add\r\n"


@pytest.mark.slow
def test_a_hundred_items_end_done_within_the_default_budget_and_no_brief_is_over_12_kb(project):
    rows = "".join(f"- [ ] T{n:03} Item {n}\n  - {'Some detail. ' * 100}\n" for n in range(100))
    project.write({"tasks.md": rows}).commit_all().init("--tasks", "tasks.md", "--check", "true", depth=None)
    status = project.drive(planner=claims(), executor=writes(project))
    assert status["outcome"] == "done" and [one["state"] for one in status["items"]] == ["verified"] * 100
    assert max(len(step["text"].encode()) for step in project.seen) <= 12_000
    assert project.read("tasks.md") == rows.replace("[ ]", "[x]")


def test_what_a_worker_ticked_too_early_is_open_again(project):
    project.write({"t.md": "- [ ] One\n- [ ] Two\n"}).init("--tasks", "t.md", "--check", "true")
    ticks = project.edits({"t.md": "- [x] One\n- [x] Two\n"})
    project.drive(
        planner=claims(1), executor=lambda step: ticks(step) if step["task"] == "T1" else work(status="blocked")
    )
    assert project.read("t.md") == "- [x] One\n- [ ] Two\n"
    project.write({"t.md": "- [ ] One\n- [ ] Two\n"})
    assert [one["id"] for one in project.json("init", "--tasks", "t.md", "--follow", project.loop)["items"]] == ["2"]


def test_words_that_only_look_like_ids_repeat_none(project):
    assert (
        read(project, "# A\n- [ ] 1. One\n# B\n- [ ] 1. Two\n- [ ] UTF-8: a\n- [ ] UTF-8: b")
        == "1 1. One|2 1. Two|3 UTF-8: a|4 UTF-8: b"
    )
