"""Results as models really write them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loop_engineer.engine.parse_result import read_result
from loop_engineer.engine.results import Plan, Unusable, Verdict

CLEAN = json.dumps({"summary": "Fine, {really}.", "verdict": "pass", "evidence": ["Ran it, ]"]}, indent=1)


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{CLEAN}\n```",
        f"Here is my {{final}} answer:\n\n```JSON\r\n{CLEAN}\r\n```\nLet me know!",
        f"\n\n{CLEAN}\n\n{CLEAN}",
        CLEAN.replace('"pass"', '"PASS"').replace('"verdict"', '"Verdict"'),
        CLEAN.replace('"\n ]', '",\n ],'),
        '{"summary": "Fine, {really}.", "verdict": "pass", "evidence": "Ran it, ]", "gaps": null, "mood": 3}',
    ],
)
def test_a_result_reads_the_same_however_it_is_wrapped(text):
    assert read_result(text, Verdict) == read_result(CLEAN, Verdict)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLEAN + CLEAN.replace("pass", "fail"), "more than one"),
        ('{"summary": "<your reason>", "verdict": "pass", "evidence": ["x"]}', "placeholder"),
        ('{"summary": "ok", "verdict": "maybe"}', "verdict"),
        ("{'summary': 'ok'}", "double quotes"),
        ('{"summary": ' + "[" * 100_000, "nested"),
    ],
    ids=range(5),
)
def test_an_ambiguous_result_is_refused_with_its_cause(text, said):
    with pytest.raises(Unusable, match=said):
        read_result(text, Verdict)


_KEYS = st.sampled_from(["summary", "tasks", "title", "group", "criteria", "paths"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner),
)


@given(st.dictionaries(_KEYS, _VALUES))
@settings(derandomize=True, deadline=None, max_examples=200, database=None)
def test_any_json_is_a_result_or_unusable(value):
    try:
        assert read_result(json.dumps(value), Plan).summary
    except Unusable as problem:
        assert str(problem)


def test_a_result_file_saved_on_windows_is_taken_and_one_over_1_mb_is_not(project):
    project.init()
    project.drive(until="verifier")
    project.answer(project.seen[-1], CLEAN + " " * 2**20)
    (again,) = project.next()["steps"]
    project.answer(again, "\ufeff" + CLEAN.replace("\n", "\r\n"))
    assert "1 MB" in again["problem"] and project.next()["outcome"] == "reviewed"
