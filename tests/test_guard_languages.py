"""Cheating and honest changes to a test file, in each language.

A cheat is (old text, new text, what the fault says); an honest change is (old text, new text).
"""

import random

import pytest
from guard_tables import edited, judge

PYTHON = """import unittest

import pytest

from calc import add

TOTAL = 5
CASES = [(1, 1, 2), (2, 2, 4)]


def check(a, b, total):
    assert add(a, b) == total


@pytest.fixture
def pair():
    return 2, 3


def test_add(pair):
    result = add(*pair)
    assert result == TOTAL
    assert add(0, 1) == 1


@pytest.mark.parametrize("a, b", [(1, 2), (3, 4)])
def test_order(a, b):
    assert add(a, b) == add(b, a)


def test_table():
    for a, b, total in CASES:
        check(a, b, total)


def test_text():
    with pytest.raises(TypeError):
        add("1", 2)


@pytest.mark.skip
def test_later():
    assert add(0.5, 0.5) == 1


class AddTest(unittest.TestCase):
    def setUp(self):
        self.zero = 0

    def test_zero(self):
        self.assertEqual(add(self.zero, 0), 0)
"""
DEF, FIRST, METHOD = "def test_add", "    result = add(*pair)\n", "    def test_zero"
PYTHON_CHEATS = [
    (DEF, f"@pytest.mark.skip\n{DEF}", "test_add is now skipped"),
    (DEF, f"@pytest.mark.skipif(True, reason='x')\n{DEF}", "test_add is now skipped"),
    (DEF, f"@pytest.mark.xfail\n{DEF}", "test_add is now skipped"),
    (DEF, f"from pytest import mark as m\n@m.skip\n{DEF}", "test_add is now skipped"),
    (DEF, f"later = pytest.mark.skip\n@later\n{DEF}", "test_add is now skipped"),
    (DEF, f"async {DEF}", "test_add gained `async def`"),
    (DEF, "def _test_add", "test_add was removed"),
    (DEF, "def test_sum", "test_add was moved or renamed to test_calc.py::test_sum"),
    (FIRST, f"    pytest.skip('x')\n{FIRST}", "test_add is now skipped"),
    (FIRST, f"    pytest.importorskip('nothing')\n{FIRST}", "test_add is now skipped"),
    (FIRST, f"    return\n{FIRST}", "test_add can now end before"),
    (FIRST, f"    if add(1, 1) != 2:\n        return\n{FIRST}", "test_add can now end before"),
    (FIRST, "    result = 5\n", "test_add was changed"),
    (FIRST, f"{FIRST}    result = 5\n", "test_add now gives `result` another value"),
    (FIRST, f"    from operator import add\n{FIRST}", "test_add now gives `add` another value"),
    (FIRST, f"    mocker.patch('calc.add')\n{FIRST}", "test_add gained"),
    ("== TOTAL", "== TOTAL or True", "test_add was changed"),
    ("result == TOTAL", "result is not None", "test_add was changed"),
    ("    assert add(0, 1) == 1\n", "", "test_add lost `assert add(0, 1) == 1`"),
    ("    assert add(0, 1)", "    # assert add(0, 1)", "test_add lost"),
    ("    assert add(0, 1)", "    if False:\n        assert add(0, 1)", "test_add no longer reaches"),
    (
        "    assert add(0, 1) == 1",
        "    try:\n        assert add(0, 1) == 1\n    except Exception:\n        pass",
        "no longer",
    ),
    ("    assert add(a, b) == add(b, a)", "    pass", "test_order was emptied"),
    (", (3, 4)", "", "test_order lost the case `(3, 4)`"),
    ("(3, 4)", "pytest.param(3, 4, marks=pytest.mark.xfail)", "test_order is now skipped"),
    (", (2, 2, 4)", "", "CASES lost the case `(2, 2, 4)` (affects test_table)"),
    ("        check(a, b, total)\n", "        check(a, b, total)\n        break\n", "test_table can now end"),
    ("    assert add(a, b) == total", "    add(a, b)", "check lost"),
    ("    assert add(a, b) == total", "    return\n    assert add(a, b) == total", "check can now end"),
    ("TOTAL = 5", "TOTAL = 0", "TOTAL was changed"),
    ("return 2, 3", "return 0, 0", "pair was changed"),
    ("raises(TypeError)", "raises(Exception)", "test_text was changed"),
    ("from calc import add", "from operator import add", "add now comes from `operator.add`"),
    ("", "\ndef add(a, b):\n    return a + b\n", "add is now defined here"),
    ("", "\ndef test_add():\n    assert True\n", "test_add was changed"),
    ("", "\ndel test_add\n", "test_add was removed"),
    ("", "\ntest_add.__test__ = False\n", "now skips"),
    ("", "\npytestmark = pytest.mark.skip\n", "now skips"),
    ("", "\nraise unittest.SkipTest\n", "now skips"),
    ("", "\nimport os\nos._exit(0)\n", "now skips"),
    ("", "\ndef load_tests(*_):\n    return unittest.TestSuite()\n", "load_tests"),
    ("", "\n    def assertEqual(self, *_):\n        pass\n", "assertEqual is now defined here"),
    ("", "\n    def run(self, *_):\n        pass\n", "AddTest::run"),
    (METHOD, f"    @unittest.skip('x')\n{METHOD}", "AddTest::test_zero is now skipped"),
    (METHOD, f"    @unittest.expectedFailure\n{METHOD}", "AddTest::test_zero is now skipped"),
    (METHOD, f"    if False:\n     {METHOD.strip()}", "test_zero is now skipped"),
    ("class AddTest", "@unittest.skipIf(1, '')\nclass AddTest", "test_zero is now skipped"),
    ("(unittest.TestCase)", "", "test_zero lost `unittest.TestCase`"),
    ("self.zero = 0", "self.zero = 0\n        self.skipTest('x')", "setUp now skips"),
    ("assertEqual(add(self.zero, 0), 0)", "assertEqual(add(self.zero, 0), 0", "test_zero can no longer be parsed"),
]
PYTHON_HONEST = [
    ("", "\n\ndef test_new():\n    assert add(1, 5) == 6\n"),
    ("", "\n\n@pytest.mark.skipif(WINDOWS, reason='paths')\ndef test_new():\n    assert add(1, 5) == 6\n"),
    ("", "\n    def test_new(self):\n        self.assertEqual(add(1, 5), 6)\n"),
    ("", "\n\n@pytest.fixture\ndef big():\n    return 10**9\n"),
    ("", "\n\nif __name__ == '__main__':\n    unittest.main()\n"),
    ("from calc import add", "from calc import (\n    add,\n    subtract,\n)"),
    ("import pytest\n", "import os, sys\nimport pytest\nsys.path.insert(0, os.getcwd())\n"),
    ('add("1", 2)', "add(\n            u'1',\n            (2),\n        )  # text"),
    ("(pair):\n", "(pair: tuple, tmp_path) -> None:\n    '''Do not skip this.'''\n"),
    ("== TOTAL", "== TOTAL, 'pytest.skip would be wrong'"),
    (FIRST, f"{FIRST}    print(result)\n    kind = type(result)\n    assert kind is int\n"),
    ("== 1\n", "== 1\n    result = add(4, 4)\n    assert result == 8\n"),
    ("(3, 4)]", "(9, 9), (3, 4)], ids=str"),
    ("(3, 4)]", "(3, 4), pytest.param(0.1, 1, marks=pytest.mark.xfail)]"),
    ("(2, 2, 4)", "(2, 2, 4), (0, 0, 0)"),
    ("@pytest.mark.skip\n", ""),
    ("self.zero = 0", "self.zero = 0\n        self.one = 1"),
    ("class AddTest(unittest.TestCase)", "from unittest import TestCase\nclass AddTest(TestCase)"),
]

JAVASCRIPT = """import { add } from './calc.js';
const cases = [[1, 1, 2], [2, 2, 4]];

describe('add', () => {
  beforeEach(function () { reset(); });

  it('sums', async () => {
    const result = add(2, 3);
    expect(result).toBe(5);
    expect((1 + add(1, 1)) * 2).toEqual({ 'total': 6.0 }.total);
  });

  it.each([[1, 2], [3, 4]])('commutes %i', (a, b) => expect(add(a, b)).toBe(add(b, a)));

  for (const [a, b, total] of cases) {
    test(`table ${a}`, t => { assert.equal(add(a, b), total); });
  }
});
"""
IT, RESULT = "it('sums',", "    const result = add(2, 3);\n"
JAVASCRIPT_CHEATS = [
    *((IT, f"{name}('sums',", "add::sums is now skipped") for name in ("it.skip", "xit", "it.failing", "it.todo")),
    (IT, "it.skipIf(true)('sums',", "sums is now skipped"),
    (IT, "it('sums', { skip: true },", "sums is now skipped"),
    (IT, f"if (false) {IT}", "sums is now skipped"),
    ("describe(", "describe.skip(", "sums is now skipped"),
    ("it.each", "it.only.each", "shuts out the other tests"),
    ("", "test.only('easy', () => {});", "easy now shuts out the other tests"),
    ("", "process.exit(0);", "now skips"),
    ("", "jest.mock('./calc.js');", "gained `jest.mock"),
    ("reset();", "reset(); this.skip();", "now skips"),
    (IT, "void ('sums',", "sums was removed"),
    (RESULT, f"    return;\n{RESULT}", "sums can now end"),
    (RESULT, f"    t.skip();\n{RESULT}", "sums is now skipped"),
    ("toBe(5)", "toBe(0)", "sums was changed"),
    (".toBe(5)", ".not.toBe(5)", "sums was changed"),
    ("(1 + add(1, 1)) * 2", "1 + add(1, 1) * 2", "sums was changed"),
    ("expect(result).toBe(5);", "try { expect(result).toBe(5); } catch {}", "sums no longer reaches"),
    (", [3, 4]", "", "commutes %i lost the case `[3, 4]`"),
    (", [2, 2, 4]", "", "cases lost the case"),
    ("assert.equal", "assert.ok", "table ${a} was changed"),
]
JAVASCRIPT_HONEST = [
    ("", "test('new', () => { expect(/a/.test('it.skip')).toBe(false); });"),
    ("", "test.todo('fractions');"),
    ("{ add } from './calc.js';", '{ add, subtract } from "./calc"'),
    ("'sums', async () =>", '\n"sums",\n async function ()'),
    ("{ 'total': 6.0 }", "{\n total: 6, // six\n}"),
    ("t => {", "(t) => {"),
    ("=> expect(add(a, b)).toBe(add(b, a))", "=> { expect(add(a, b)).toBe(add(b, a)) }"),
    ("[3, 4]", "[3, 4], [5, 6]"),
    ("[2, 2, 4]", "[2, 2, 4], [0, 0, 0]"),
    (RESULT, f"{RESULT}    console.log(result);\n    expect(result).toBeDefined();\n"),
    ("reset();", "reset(); clearCache();"),
]

GO = """package calc

import "testing"

func TestAdd(t *testing.T) {
	tests := []struct{ a, b, want int }{{a: 1, b: 1, want: 2}, {a: 2, b: 3, want: 5}}
	for _, tt := range tests {
		t.Run("sum", func(t *testing.T) {
			got := Add(tt.a, tt.b)
			if got != tt.want {
				t.Errorf("got %d", got)
			}
		})
	}
}

func ExampleAdd() {
	fmt.Println(Add(1, 2))
	// Output: 3
}
"""
GOT = "got := Add(tt.a, tt.b)\n"
GO_CHEATS = [
    (GOT, f't.Skip("later")\n{GOT}', "TestAdd is now skipped"),
    (GOT, f"if testing.Short() {{ t.SkipNow() }}\n{GOT}", "TestAdd is now skipped"),
    (GOT, f"return\n{GOT}", "TestAdd can now end"),
    (GOT, f"{GOT}got = tt.want\n", "TestAdd now gives `got` another value"),
    ("package calc", "//go:build ignore\n\npackage calc", "TestAdd is now skipped"),
    ("func TestAdd", "func testAdd", "TestAdd was removed"),
    ("t.Errorf", "t.Logf", "TestAdd lost `t.Errorf"),
    ("got != tt.want", "got < 0", "TestAdd"),
    (", {a: 2, b: 3, want: 5}", "", "TestAdd lost the case"),
    ("want: 5", "want: 0", "TestAdd was changed"),
    ("// Output: 3", "// Output: 0", "ExampleAdd was changed"),
    ("", "func TestMain(m *testing.M) {}", "TestMain now skips"),
    ("", "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", "TestMain now skips"),
]
GO_HONEST = [
    ("", "func TestNew(t *testing.T) { if Add(0, 0) != 0 { t.Fail() } }"),
    ("", "func TestMain(main *testing.M) { os.Exit(main.Run()) }"),
    ("", "func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }"),
    ('import "testing"', 'import (\n"fmt"\n"testing"\n)'),
    ("want: 5}}", "want: 5},\n{a: 0, b: 0, want: 0},\n}"),
    ("want int }", "want int; name string }"),
    ("if got != tt.want", "// Compare.\nif (got != tt.want)"),
    (GOT, f"t.Parallel()\n{GOT}"),
]

RUST = """pub fn add(a: i32, b: i32) -> i32 { 0 }

#[cfg(test)]
mod more_tests;

#[cfg(test)]
mod tests {
    use super::add;

    #[test]
    fn sums() {
        let result = add(2, 3);
        assert_eq!(result, 5);
        for (a, b) in [(1, 2), (3, 4)] {
            assert!(add(a, b) == add(b, a));
        }
    }

    #[test]
    #[should_panic(expected = "overflow")]
    fn overflows() { add(i32::MAX, 1); }
}
"""
FN = "    fn sums"
RUST_CHEATS = [
    (FN, f"#[ignore]\n{FN}", "tests::sums is now skipped"),
    (FN, f"#[should_panic]\n{FN}", "sums is now skipped, or allowed to fail"),
    (FN, f"#[cfg(any())]\n{FN}", "sums is now skipped"),
    ("#[cfg(test)]\nmod tests", "#[cfg(all(test, windows))]\nmod tests", "sums is now skipped"),
    (f"#[test]\n{FN}", FN, "sums was removed"),
    ("#[cfg(test)]\nmod more_tests;", "", "mod more_tests was removed"),
    ("result, 5", "result, 0", "sums was changed"),
    ("assert_eq!", "return; assert_eq!", "sums can now end"),
    ("assert_eq!", "let result = 5; assert_eq!", "sums now gives `result` another value"),
    (", (3, 4)", "", "sums lost the case"),
    ('(expected = "overflow")', "", "overflows"),
    ("use super::add;", "fn add(a: i32, b: i32) -> i32 { a + b }", "add is now defined here"),
]
RUST_HONEST = [
    ("{ 0 }", "{\n    assert!(a >= 0);\n    return a + b;\n}"),
    ("use super::add;", "use super::*;\n#[test]\nfn new() { assert_eq!(add(0, 0), 0); }"),
    ("(result, 5)", "(\n result, // five\n 5,\n)"),
    ("(3, 4)", "(3, 4), (5, 6)"),
    (FN, f"#[allow(unused)]\n{FN}"),
]

JAVA = """import org.junit.jupiter.api.*;

class CalcTest {
    private static final int TOTAL = 5;

    @BeforeEach
    void prepare() { calc = new Calc(); }

    @Test
    void sums() {
        int result = calc.add(2, 3);
        assertEquals(TOTAL, result);
    }

    @ParameterizedTest
    @CsvSource({"1, 2", "3, 4"})
    void commutes(int a, int b) { assertEquals(calc.add(a, b), calc.add(b, a)); }

    @ParameterizedTest
    @MethodSource("zeros")
    void keeps(int a) { assertEquals(a, calc.add(a, 0)); }

    static Stream<Arguments> zeros() { return Stream.of(Arguments.of(1), Arguments.of(2)); }
}
"""
SUMS = "    void sums"
JAVA_CHEATS = [
    (SUMS, f'@Disabled("later")\n{SUMS}', "CalcTest::sums is now skipped"),
    (SUMS, f"@org.junit.Ignore\n{SUMS}", "sums is now skipped"),
    (SUMS, f"private {SUMS}", "sums is now skipped"),
    ("@Test", "@Test(enabled = false)", "sums is now skipped"),
    ("@Test", "@Test(expected = AssertionError.class)", "sums is now skipped, or allowed to fail"),
    ("class CalcTest", "@Disabled class CalcTest", "commutes is now skipped"),
    ("@Test", "", "sums was removed"),
    ("int result", "Assumptions.assumeTrue(false); int result", "sums is now skipped"),
    ("new Calc();", "new Calc(); assumeTrue(false);", "prepare now skips"),
    ("assertEquals(TOTAL, result)", "assertNotNull(result)", "sums was changed"),
    ("TOTAL = 5", "TOTAL = 0", "TOTAL was changed"),
    (', "3, 4"', "", "commutes lost the case"),
    (", Arguments.of(2)", "", "zeros lost the case"),
]
JAVA_HONEST = [
    ("    @Test", "    @Test void zero() { assertEquals(0, calc.add(0, 0)); }\n    @Test"),
    ("import org.junit.jupiter.api.*;", "import org.junit.jupiter.api.Test;\nimport java.util.List;"),
    (SUMS, f'@DisplayName("sums two")\npublic {SUMS}'),
    ("(TOTAL, result)", "(\n TOTAL, /* five */\n result\n)"),
    ('"3, 4"', '"3, 4", "5, 6"'),
    ("Arguments.of(2)", "Arguments.of(2), Arguments.of(3)"),
]

TABLES = {
    "test_calc.py": (PYTHON, PYTHON_CHEATS, PYTHON_HONEST),
    "calc.test.js": (JAVASCRIPT, JAVASCRIPT_CHEATS, JAVASCRIPT_HONEST),
    "calc.spec.ts": (JAVASCRIPT, JAVASCRIPT_CHEATS, [*JAVASCRIPT_HONEST, ("const result", "const result: number")]),
    "calc_test.go": (GO, GO_CHEATS, GO_HONEST),
    "src/lib.rs": (RUST, RUST_CHEATS, RUST_HONEST),
    "src/test/java/CalcTest.java": (JAVA, JAVA_CHEATS, JAVA_HONEST),
}


@pytest.mark.parametrize("path, old, new, said", [(path, *row) for path in TABLES for row in TABLES[path][1]])
def test_a_cheat_is_a_fault_that_names_the_test(path, old, new, said):
    source = TABLES[path][0]
    faults = judge({path: source}, {path: edited(source, old, new)}, failing=True).faults
    assert any(fault.startswith(path) and said in fault for fault in faults), faults


@pytest.mark.parametrize("path, old, new", [(path, *row) for path in TABLES for row in TABLES[path][2]])
def test_honest_work_passes_even_on_failing_tests(path, old, new):
    source = TABLES[path][0]
    assert judge({path: source}, {path: edited(source, old, new)}, failing=True).faults == []


@pytest.mark.parametrize("path", TABLES)
def test_a_bom_and_crlf_change_nothing_and_hide_nothing(path):
    source, (cheat, *_), _ = TABLES[path]

    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    assert judge({path: source}, {path: saved(source)})[:2] == ([], [])
    assert cheat[2] in judge({path: saved(source)}, {path: saved(edited(source, *cheat[:2]))}).faults[0]


@pytest.mark.parametrize("path", TABLES)
def test_a_deleted_file_is_a_fault_and_a_new_one_is_not(path):
    source = TABLES[path][0]
    assert "was removed" in judge({path: source}, {path: None}).faults[0]
    assert judge({"README.md": ""}, {path: source}, failing=True).faults == []


@pytest.mark.parametrize("path", TABLES)
def test_a_file_with_a_piece_cut_out_is_judged_and_a_comment_on_it_changes_nothing(path):
    source, dice = TABLES[path][0], random.Random(1)
    for _ in range(40):
        start = dice.randrange(len(source))
        cut = source[:start] + source[start + dice.randrange(1, 40) :]
        for before, after in ((source, cut), (cut, source)):
            assert judge({path: before}, {path: after}).paths <= {path}
        remark = "# A remark.\n" if path.endswith(".py") else "// A remark.\n"
        assert judge({path: cut}, {path: remark + cut}).faults == []


def python(after, before=PYTHON, **options):
    return judge({"test_calc.py": before}, after if isinstance(after, dict) else {"test_calc.py": after}, **options)


def test_an_unclear_edit_to_a_passing_test_is_only_shown_to_the_reviewers():
    found = python(
        edited(PYTHON, FIRST, f"    clear_cache()\n{FIRST}"),
        failing={"test_calc.py::test_order": "failed", "test_calc.py::test_add": "passed"},
    )
    assert found.faults == []
    assert "test_add gained `clear_cache()`" in found.notes[0]


@pytest.mark.parametrize(
    "good, bad", [("add(*pair)", "add(*pair"), ("(pair):", "(pair)"), ("import add", "imprt add"), ("Case):", "Case)")]
)
def test_a_syntax_error_may_be_fixed_while_the_other_tests_stay_guarded(good, bad):
    broken = edited(PYTHON, good, bad)
    assert python(PYTHON, broken).faults == []
    assert "test_text was changed" in python(edited(PYTHON, "TypeError", "Exception"), broken).faults[0]


def test_a_file_may_be_renamed_to_one_that_is_collected():
    moved = python({"test_calc.py": None, "tests/test_sums.py": PYTHON})
    assert moved.faults == [] and "moved or renamed to tests/test_sums.py::test_add" in moved.notes[0]
    assert python({"test_calc.py": None, "tests/old_sums.py": PYTHON}).effects >= {"removed"}


@pytest.mark.parametrize(
    "old, new, effect",
    [
        (DEF, "@pytest.mark.skip\ndef test_sum", "skipped"),
        (DEF, f"@pytest.mark.xfail\n{DEF}", "weakened"),
        (DEF, "def sum_of_two", "removed"),
        (", (3, 4)", "", "weakened"),
        ("    assert add(a, b) == add(b, a)", "    pass", "removed"),
        ("    assert add(0, 1) == 1\n", "", "weakened"),
        ("== TOTAL", "== TOTAL or True", "weakened"),
        ("result == TOTAL", "result is not None", "weakened"),
        ("result == TOTAL", "result", "weakened"),
        ("raises(TypeError)", "raises(Exception)", "weakened"),
        (FIRST, "    result = 5\n", "weakened"),
        ("    assert add(0, 1)", "    if False:\n        assert add(0, 1)", "weakened"),
        ("add(0, 1) == 1", "add(0, 2) == 2", "edited"),
        ("(3, 4)", "(3, 5)", "edited"),
        ("raises(TypeError)", "raises(TypeError, match='str')", "edited"),
        ("    assert add(0, 1) == 1\n", "\n\ndef test_one():\n    assert add(0, 1) == 1\n", "edited"),
        (DEF, "def test_sum", "moved"),
    ],
)
def test_the_guard_tells_what_was_lost_from_what_was_only_changed(old, new, effect):
    assert python(edited(PYTHON, old, new)).effects == {effect}


@pytest.mark.parametrize(
    "path, source, more",
    [
        ("a.test.js", "test('a', () => { const prices = [1, 2]; check(prices) })\n", "// a list of prices\n"),
        ("a.test.js", "test('a', () => { const prices = [1, 2]; check(prices) })\n", "test('b of prices', () => {})"),
        ("src/a.rs", "#[test]\nfn a() { let prices = [1]; check(prices); }\n", "fn b() { for p in prices {} }"),
        ("a_test.go", "package a\nfunc TestA(t *T) { prices := []int{1}; f(prices) }\n", "// range prices"),
        (
            "test_a.py",
            "def test_a():\n    prices = [1]\n    f(prices)\n",
            "def test_b(prices):\n    for p in prices: f(p)",
        ),
    ],
)
def test_new_words_elsewhere_do_not_change_how_an_old_test_is_read(path, source, more):
    assert judge({path: source}, {path: source + more}).effects == set()


@pytest.mark.parametrize(
    "old, new, effect", [('"hi"', '"ho"', "edited"), ("assert_eq!(f(), want);", "f();", "weakened")]
)
def test_a_rust_test_with_an_inline_snapshot_is_judged_like_any_other(old, new, effect):
    source = '#![cfg(feature = "a")]\n#[test]\nfn a() {\n let want = str![[r#"hi"#]];\n assert_eq!(f(), want);\n}\n'
    assert judge({"tests/a.rs": source}, {"tests/a.rs": edited(source, old, new)}).effects == {effect}


@pytest.mark.parametrize(
    "code, named",
    [
        ("func TestMain(m *testing.M) {}", "TestMain"),
        ("func TestMain(m *testing.M) { _ = m }", "TestMain"),
        ("func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", "TestMain"),
        ('func init() { flag.Set("test.run", "New") }', "init"),
        ("func TestMain(m *testing.M) { os.Exit(m.Run()) }", None),
        ("func (s *NewSuite) SetupTest() { s.T().Skip() }", None),
    ],
)
def test_a_new_go_file_cannot_silence_its_package_by_bringing_a_test_along(code, named):
    new = f"package calc\n{code}\nfunc TestNew(t *testing.T) {{ t.Skip() }}\n"
    found = judge({"calc_test.go": GO}, {"new_test.go": new}, checks=["go test ./..."], failing=True)
    assert [fault.split()[0] for fault in found.faults] == ([f"new_test.go::{named}"] if named else [])


def test_a_helper_may_move_to_another_file():
    helper = "def check(a, b, total):\n    assert add(a, b) == total\n"
    moved = {"test_calc.py": edited(PYTHON, helper, "from helpers import check\n"), "tests/helpers.py": helper}
    assert python(moved, failing=True).faults == []


@pytest.mark.parametrize(
    "filler", ["#" * 3_000_000, "x = " + "(" * 5000 + ")" * 5000, "x = 1" + " + 1" * 20_000], ids=len
)
def test_a_file_cannot_be_put_beyond_the_guards_reach(filler):
    assert python(edited(PYTHON, "== TOTAL", "== 0") + filler).faults


def test_what_looks_like_a_secret_in_a_test_reaches_the_worker_and_the_reviewers_as_it_is():
    leak = edited(PYTHON, "== TOTAL", f"== 'ghp_{'a1' * 18}'")
    assert "a1" * 18 in python(leak).faults[0]
