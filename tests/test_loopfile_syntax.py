"""The `.loop` grammar: what it accepts, and what it says about the rest."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loop_files import loop_file

from loop_engineer.base.errors import UserError
from loop_engineer.loopfile import to_settings
from loop_engineer.loopfile.document import BLOCKS, FIELDS, TYPES, Document, Tool, source
from loop_engineer.loopfile.parse import parse

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.mark.parametrize(
    "goal",
    [
        "Fix a[0] and b[c[1]]",
        "[urgent] Finish Task (one), then Goal {two}",
        "- [ ] one\n- [x] two",
        "Keep x in [0, 1)",
        'See https://example.org/a // b /* c */ # d "e \\d',
        "修复加法",
        "[" * 5000 + "]" * 5000,
    ],
    ids=lambda goal: ascii(goal[:20]),
)
def test_a_goal_is_kept_as_typed(goal):
    document = parse(loop_file(goal=goal), "Goal.loop")
    assert (document.goal, document.blocks) == (goal, BLOCKS)


def test_only_comments_before_a_goal_are_dropped():
    assert parse("Goal /* a */ [ // b ]\n /* ] */ text // kept\n]", "f").goal == "text // kept"


def test_commas_escapes_repeats_and_defaults():
    text = r"""Memory{find:"a\"b\\n\tc\n",Goal:-3,true:false,} Task{"a","b" "// c",}
    Execution{tools:[a(),b(x:int,y:bool)->int,],strategy:"old" tools:[c()] strategy:"new",tools:[]}Planning{}"""
    assert parse(text, "f") == Document(
        blocks=("Memory", "Task", "Execution", "Planning"),
        memory={"find": 'a"b\\n\tc\n', "Goal": -3, "true": False},
        tasks=("a", "b", "// c"),
        tools=(Tool("a"), Tool("b", (("x", "int"), ("y", "bool")), "int"), Tool("c")),
        strategy="new",
        max_iterations=5,
        max_retries=3,
        on_fail="retry",
    )


@pytest.mark.parametrize(
    ("text", "place", "said"),
    [
        ("Goal { x }", "1:6", "Goal takes [ ], not { }"),
        ('Goal [x]\n\nTask [ "a" ]', "3:6", "Task takes { }, not [ ]"),
        ("Execution ( )", "1:11", "Execution takes { }, not ( )"),
        ("Goal: do it", "1:5", "Write Goal [ ... ]"),
        ('// old\ntask { "x" }\nstate { a: 1 }', "2:1", "abandoned lower-case dialect"),
        ('Goal [x]\ntask { "x" }', "2:1", "Did you mean Task? Letter case counts"),
        ("GOAL [x]", "1:1", "Did you mean Goal?"),
        ('Goal [x]\nTasks { "x" }', "2:1", "`Tasks` is not a block. Did you mean Task?"),
        ("Goal [x]\nGoal [y]", "2:1", "given twice"),
        ('Goal [ x\nDiscovery { find: ["a"] }', "1:6", "goal is never closed"),
        ("Goal [ keep x in (0, 1] always ]", "1:23", "give each ] its ["),
        ("Goal [ f(a[0])[1]} ] Task {", "1:27", "This { is never closed"),
        ("# Title\nGoal [x]", "1:1", "Write //"),
        ("```loop\nGoal [x]\n```", "1:1", "Markdown fence"),
        ("Goal [x] /* y", "1:10", "comment is never closed"),
        ("Goal [x] }", "1:10", "outside any block"),
        ("Task { 'a' }", "1:8", "straight double quotes"),
        ("Task { “a” }", "1:8", "straight double quotes"),
        ('Task { "a }', "1:8", "string is never closed"),
        ('Task {\n "a\n "b"\n}', "2:2", "runs on to line 3"),
        ('Task { "say "hi" now" }', "1:13", 'Write \\" for a quote'),
        ('Execution { strategy: "say "hi there" now" }', "1:28", 'Write \\" for a quote'),
        ('Task { "a\\d" }', "1:10", "`\\d` is not an escape"),
        ('Task { "a",, }', "1:12", "comma too many"),
        ("Task {\n - one\n}", "2:2", "put it in double quotes"),
        ('Task { "a"\nPlanning { }', "1:6", "This { is never closed"),
        ('Discovery { find: ["a"]\nPlanning { }', "1:11", "This { is never closed"),
        ('Discovery { find: ["a" }', "1:24", "cannot close the [ of line 1"),
        ('Discovery { find: ["a"\n scan: ["b"] }', "1:19", "This [ is never closed"),
        ('Discovery { find: { "a" } }', "1:19", "A list takes [ ]"),
        ('Discovery { find: "a" }', "1:19", "find takes a list"),
        ("Discovery { scan: [src] }", "1:20", "put it in double quotes"),
        ("Discovery { scan: [src/*.py] }", "1:20", "put it in double quotes"),
        ("Discovery { steps: [] }", "1:13", "Move it to Planning"),
        ("Planning { max_iteration: 3 }", "1:12", "Did you mean max_iterations?"),
        ("Planning { max-iterations: 3 }", "1:15", "Write _ for the hyphen"),
        ("Planning { max_iterations = 3 }", "1:27", "name: value"),
        *((f"Planning {{ max_iterations: {n} }}", "1:28", "whole number") for n in (-1, 1.5, 2**32, '"3"', "9" * 5000)),
        ('Verification { on_fail: "retry" }', "1:25", "without quotes"),
        ("Memory { a: 1.5 }", "1:13", "Put this in double quotes"),
        ("Memory { a: True }", "1:13", "true and false"),
        ('Execution { tools: ["read_file"] }', "1:13", "list of declarations"),
        ("Execution { tools: [ read_file ] }", "1:32", "Declare a tool as"),
        ("Execution { tools: [ f(a: str) ] }", "1:27", "Choose from: string, int, bool"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_a_mistake_is_shown_with_its_place_its_line_and_the_fix(text, place, said):
    with pytest.raises(UserError) as raised:
        parse(text, "Goal.loop")
    first, shown, caret = str(raised.value).split("\n")
    row, column = map(int, place.split(":"))
    assert first.startswith(f"Goal.loop:{place}: ") and said in first
    assert text.split("\n")[row - 1].startswith(shown[4:]) and caret.index("^") == 3 + column


_names = st.from_regex(r"[A-Za-z_][A-Za-z0-9_]{0,6}", fullmatch=True) | st.sampled_from([*BLOCKS, "true", "find"])
_text = st.text(st.sampled_from('ab "\\\n\t\r/*[]{},:#né😀'), max_size=12)
_texts = st.lists(_text, max_size=3).map(tuple)
_types = st.sampled_from(TYPES)
_tools = st.builds(Tool, _names, st.lists(st.tuples(_names, _types), max_size=2).map(tuple), st.none() | _types)
_balanced = st.recursive(
    st.text('ab "\\\n/*{}()', max_size=6), lambda inner: st.tuples(inner, inner).map(lambda p: f"{p[0]}[{p[1]}]")
)
_KINDS = {
    "text": _text,
    "texts": _texts,
    "count": st.integers(0, 2**32 - 1),
    "choice": st.sampled_from(["retry", "complete"]),
    "tools": st.lists(_tools, max_size=3).map(tuple),
}
_BLOCKS = {
    "Goal": {"goal": _balanced.map(str.strip).filter(lambda goal: not goal.startswith(("//", "/*")))},
    "Memory": {"memory": st.dictionaries(_names, _text | _texts | st.booleans() | st.integers(-(2**63), 2**63 - 1))},
    "Task": {"tasks": _texts},
    **{block: {key: _KINDS[kind] for key, kind in fields.items()} for block, fields in FIELDS.items()},
}


@st.composite
def documents(draw):
    blocks = tuple(draw(st.lists(st.sampled_from(BLOCKS), unique=True)))
    return Document(blocks, **{key: draw(value) for block in blocks for key, value in _BLOCKS[block].items()})


@SEEDED
@given(documents())
def test_a_printed_document_parses_to_itself(document):
    assert parse(source(document), "f") == document


_SCRAPS = st.sampled_from([*"[]{}()\"'`\\,:-*/ \n\x1b\u2028", "/*", "//", "->", "9", "and", "passes", *BLOCKS])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "src").mkdir()
    (root / "src/x.a").touch()
    return root


@pytest.mark.slow
@settings(SEEDED, max_examples=600)
@given(edits=st.lists(st.tuples(st.randoms(use_true_random=True), st.integers(0, 6), _SCRAPS), min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_refused_with_a_place(folder, edits):
    text = loop_file("npm test passes", "`make lint` and `make docs` pass", scan=["src/**/*.{a,b}"])
    for random, cut, scrap in edits:
        at = random.randrange(len(text) + 1)
        text = text[:at] + scrap + text[at + cut :]
    try:
        document = parse(text, "f")
    except UserError as error:
        assert re.match(r"f:\d+:\d+: ", str(error)) and "\x1b" not in str(error)
    else:
        if not to_settings.faults(document):
            terms = to_settings.of(document, Path("f"), folder)
            assert terms.commands or terms.guidance.review
