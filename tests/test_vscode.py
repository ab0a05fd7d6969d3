"""The VS Code extension: its grammar in VS Code's own tokenizer, and its snippets in our parser."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from loop_engineer.loopfile import to_settings
from loop_engineer.loopfile.document import BLOCKS, FIELDS
from loop_engineer.loopfile.parse import parse

ROOT = Path(__file__).parents[1]
EXTENSION = ROOT / "editors/vscode"
CONTRIBUTES = json.loads((EXTENSION / "package.json").read_text())["contributes"]
PINS = ("vscode-textmate@9.4.0", "vscode-oniguruma@2.0.1")
TOKENIZE = """
const fs = require("fs"), textmate = require("vscode-textmate"), oniguruma = require("vscode-oniguruma");
const [path, scope] = process.argv.slice(1);
const wasm = fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"));
const onigLib = oniguruma.loadWASM(wasm).then(() => oniguruma);
const loadGrammar = async () => textmate.parseRawGrammar(fs.readFileSync(path, "utf8"), path);
new textmate.Registry({ onigLib, loadGrammar }).loadGrammar(scope).then((grammar) => {
  let stack = textmate.INITIAL;
  console.log(JSON.stringify(fs.readFileSync(0, "utf8").split("\\n").flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, stack);
    stack = ruleStack;
    return tokens.map((token) => [line.slice(token.startIndex, token.endIndex).trim(), token.scopes.at(-1)]);
  })));
});
"""


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    """A function from text to its tokens, each with its innermost scope."""
    folder, grammar = tmp_path_factory.mktemp("textmate"), CONTRIBUTES["grammars"][0]
    flags = ("--no-save", "--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts")
    subprocess.run(["npm", "install", "--prefix", folder, *flags, *PINS], check=True, timeout=300)

    def tokenize(text):
        argv = ["node", "-e", TOKENIZE, EXTENSION / grammar["path"], grammar["scopeName"]]
        output = subprocess.check_output(argv, cwd=folder, input=text.encode(), timeout=60)
        return [(word, scope.removesuffix(".loop")) for word, scope in json.loads(output) if word]

    return tokenize


def scoped(tokens, prefix):
    return [word for word, scope in tokens if scope.startswith(prefix)]


def test_the_manifest_names_its_files_and_no_code():
    assert not {"main", "browser"} & set(json.loads((EXTENSION / "package.json").read_text()))
    rules = json.loads((EXTENSION / CONTRIBUTES["languages"][0]["configuration"]).read_text())
    assert rules["comments"]["lineComment"] == "//" and ["[", "]"] in rules["brackets"]


def test_each_snippet_parses_and_the_whole_file_is_valid():
    texts = {
        one["prefix"]: re.sub(r"\$\{\d+[:|]([^,}]*)[^}]*\}", r"\1", "\n".join(one["body"]))
        for one in json.loads((EXTENSION / CONTRIBUTES["snippets"][0]["path"]).read_text()).values()
    }
    assert to_settings.faults(parse(texts.pop("loop"), "snippet")) == {}
    assert [parse(text, "snippet").blocks for text in texts.values()] == [(block,) for block in BLOCKS]


@pytest.mark.browser
def test_every_block_and_field_is_highlighted(tokens):
    found = tokens((ROOT / "examples/csv-export.loop").read_text())
    assert scoped(found, "keyword.control") == list(BLOCKS)
    assert scoped(found, "support.type.property-name") == [field for block in FIELDS.values() for field in block]
    assert scoped(found, "variable.other") == ["money", "columns", "new_dependencies_allowed"]
    assert scoped(found, "entity.name.function") == ["read_file", "write_file", "run_command"]
    assert scoped(found, "constant") == ["false", "8", '\\"', '\\"', "retry", "2"]
    assert scoped(found, "markup") == ["`npm run lint`"] and set(scoped(found, "storage")) == {"string", "bool"}
    assert scoped(found, "invalid") == []


@pytest.mark.browser
@pytest.mark.parametrize("goal", ['a[0] Task (one) "b http://c /* d', "x in [0, 1)"])
def test_a_goal_is_plain_text_and_ends_where_the_parser_ends_it(tokens, goal):
    text = f'Goal // first\n[ // second\n  {goal}\n]\nTask {{ "// text" }}'
    found = tokens(text)
    assert "".join(scoped(found, "string.unquoted")).replace(" ", "") == parse(text, "f").goal.replace(" ", "")
    assert scoped(found, "comment") == ["// first", "// second"]
    assert scoped(found, "keyword.control") == ["Goal", "Task"]


@pytest.mark.browser
@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("Goal { }", "{"),
        ("Task [ ]", "["),
        ("task { }", "task"),
        ("Planning { step: [] }", "step"),
        ('Task { "\\d" }', "\\d"),
    ],
)
def test_a_mistake_is_marked(tokens, text, marked):
    assert scoped(tokens(text), "invalid") == [marked]
