"""The manual is true: its commands run as shown, and its flags, links and quoted messages exist.

CONTRIBUTING.md has the rules for a page.
"""

import ast
import re
import shlex
import shutil
import signal
import subprocess
import urllib.request
from functools import cache
from pathlib import Path
from typing import NamedTuple

import click
import pytest
from markdown_it import MarkdownIt

from loop_engineer.cli import main

TOP = Path(__file__).parent.parent
PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", *sorted(f"docs/{p.name}" for p in TOP.glob("docs/*.md"))]
# How many shell blocks of each page are run here. They are counted, so that no new one is run by accident.
RUN = {
    "README.md": 2,
    "docs/configuration.md": 1,
    "docs/dashboard.md": 1,
    "docs/hosts.md": 1,
    "docs/loop-language.md": 1,
    "docs/recipes.md": 7,
    "docs/tutorial.md": 8,
    "docs/unattended.md": 1,
}
NOT_SHELL = {"text", "yaml", "json", "markdown", "mermaid", "loop", "tree"}
MARK = re.compile(r"\*(Not run by the tests: \S.*|Run by `.*)\*", re.DOTALL)
# Those of install.sh, of test runners and of Codex.
OTHERS_FLAGS = {"--source", "--junitxml", "--bail", "--quiet", "--no-fail-fast", "--add-dir"}
VARYING = (
    (r"^\d\d:\d\d:\d\d ", "TIME "),
    (r"\b(\d+ min )?\d+ s\b", "SECONDS"),
    (r"(?<=/worktrees/)(\w+)-[0-9a-f]{8}", r"\1"),
)


class Block(NamedTuple):
    language: str
    text: str
    mark: str  # the line below it that says why it is not run here
    is_output_of_previous: bool


def parse(text):
    return MarkdownIt("commonmark").enable("table").parse(text)


@cache
def tokens(page):
    return parse((TOP / page).read_text("utf-8"))


def blocks(found):
    for at, token in enumerate(found):
        if token.type in ("fence", "code_block"):
            below = found[at + 2].content if [one.type for one in found[at + 1 : at + 2]] == ["paragraph_open"] else ""
            follows = at > 0 and found[at - 1].type == "fence"
            yield Block(token.info, token.content, below if MARK.fullmatch(below) else "", follows)


def is_run(block):
    return block.language not in NOT_SHELL and not block.mark


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


@pytest.mark.parametrize("page", sorted({*PAGES, *RUN}))
def test_each_shell_block_is_run_or_says_that_it_is_not(page):
    found = list(blocks(tokens(page)))
    unmarked = [block.text for block in found if is_run(block)]
    assert len(unmarked) == RUN.get(page, 0), f"Mark a new block as not run, or count it in RUN: {unmarked}"
    assert page in RUN or all(block.language != "text" for block in found), "It shows output that nothing printed."
    named = [name for block in found for name in re.findall(r"`(\S+/\S+)`", block.mark)]
    assert [name for name in named if not (TOP / name).is_file()] == []


@pytest.mark.parametrize(
    ("text", "counted"),
    [
        ("```sh\nls\n```\n\nSome words.", True),
        ("```\nls\n```", True),
        ("- An item\n\n  ```powershell\n  ls\n  ```", True),
        ("    ls", True),
        ("```sh\nls\n```\n\n<!-- Not run by the tests: nobody sees this. -->", True),
        ("```sh\nls\n```\n\n*Not run by the tests: it needs a disk.*", False),
    ],
)
def test_only_a_visible_mark_excuses_a_block(text, counted):
    assert [is_run(block) for block in blocks(parse(text))] == [counted]


class Reader:
    """Types a page's commands, one after another, with a scratch home."""

    def __init__(self, project):
        self.home, self.cwd, self.env = project.home, project.root, project.env | {"BROWSER": "true"}
        self.env["TMPDIR"] = str(project.home.with_name("tmp"))
        Path(self.env["TMPDIR"]).mkdir()

    def type(self, line):
        if line.startswith("loop-engineer gui"):
            return self.open_dashboard(line)
        where = self.home / "cwd"
        script = f"{line}\ncode=$?; pwd >{shlex.quote(str(where))}; exit $code"
        with self.start(script) as shell:
            try:
                printed = shell.communicate(timeout=180)[0]
            finally:
                shell.kill()
        assert shell.returncode == (1 if "# exits 1" in line else 0), f"{line}\n{printed}"
        assert "Traceback" not in printed, printed
        self.cwd = Path(where.read_text().strip())
        return printed.replace(str(self.home), "/home/me")

    def open_dashboard(self, line):
        with self.start(f"exec {line}") as server:
            try:
                address = server.stdout.readline()
                assert address.startswith("http://127.0.0.1:"), address
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=60) as answer:
                    assert b"loop-engineer" in answer.read()
            finally:
                server.send_signal(signal.SIGTERM)
        return address

    def start(self, script):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(["sh", "-c", script], cwd=self.cwd, env=self.env, encoding="utf-8", **streams)


def steady(text):
    for pattern, name in VARYING:
        text = re.sub(pattern, name, text, flags=re.MULTILINE)
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines())


def shows(shown, printed):
    """Whole lines, in order, with nothing between them but where a line of `...` stands."""
    parts = re.split(r"^\.\.\.\n", steady(shown), flags=re.MULTILINE)
    return bool(re.search("^" + r"(?:.*\n)*?".join(map(re.escape, parts)), steady(printed), re.MULTILINE))


@pytest.mark.parametrize(
    ("shown", "matches"),
    [("a\n09:00:00 b in 0 s", True), ("a\n...\nc", True), ("a\nc", False), ("c\n...\na", False), ("b in 0 s", False)],
)
def test_shown_output_may_differ_only_in_times_and_marked_gaps(shown, matches):
    assert shows(shown, "a\n23:59:59 b in 12 s\nc\n") == matches


@pytest.mark.processes
@pytest.mark.parametrize("page", RUN)
def test_a_pages_commands_work_and_print_what_it_shows(project, page):
    found = list(blocks(tokens(page)))
    if any("cp -R examples/shop" in block.text for block in found):  # the reader begins in a checkout
        shutil.copytree(TOP / "examples", project.root / "examples")
    else:
        shutil.copytree(TOP / "examples/shop", project.root, dirs_exist_ok=True)
        project.commit_all()
    reader = Reader(project)
    printed = ["".join(map(reader.type, block.text.splitlines())) if is_run(block) else "" for block in found]
    for at, block in enumerate(found):
        if block.language == "text":
            source = printed[at - 1] if block.is_output_of_previous else "".join(printed)
            assert shows(block.text, source), f"{page} shows:\n{block.text}\nBut this was printed:\n{source}"


def test_the_readme_shows_the_sample_projects_own_settings():
    (shown,) = (block.text for block in blocks(tokens("README.md")) if block.language == "yaml")
    assert shown in (TOP / "examples/shop/loop-engineer.yml").read_text("utf-8")


@pytest.mark.parametrize(
    ("page", "language", "name", "command", "said"),
    [
        ("docs/configuration.md", "yaml", "loop-engineer.yml", ("config", "show"), "npm ci"),
        ("docs/loop-language.md", "loop", "a.loop", ("file", "check", "a.loop"), "command: pytest"),
    ],
)
def test_a_file_that_a_page_shows_is_accepted(project, page, language, name, command, said):
    (shown,) = (block.text for block in blocks(tokens(page)) if block.language == language)
    assert said in project.write({name: shown}).run(*command).stdout


@cache
def flags():
    """Those of each command, by its words."""

    def walk(words, command):
        yield words, {"--help", *(name for one in command.params for name in (*one.opts, *one.secondary_opts))}
        if isinstance(command, click.Group):
            context = click.Context(command)
            for name in command.list_commands(context):
                yield from walk((*words, name), command.get_command(context, name))

    return dict(walk((), main._program))


def unknown_words(text):
    """In a whole command, in one without the program's name, or in a flag alone."""
    words = re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "", text).split() or [""]
    if words[0] == "loop-engineer":
        words = words[1:]
    elif words[0].startswith("--"):
        known = OTHERS_FLAGS.union(*flags().values())
        return [word for word in words if word.startswith("--") and word not in known]
    elif (words[0],) not in flags():
        return []
    command = ()
    while words and (*command, words[0]) in flags():
        command = (*command, words.pop(0))
    is_group = any(other[:-1] == command for other in flags() if other)
    wrong = [word for word in words[:1] if is_group and re.fullmatch("[a-z][a-z-]*", word)]
    if wrong or "COMMAND" in words:
        return wrong
    return [word for word in re.findall(r"(?<![\w-])--[a-z-]+", " ".join(words)) if word not in flags()[command]]


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("loop-engineer rnu", ["rnu"]),
        ("loop-engineer notify ad desktop", ["ad"]),
        ("apply LOOP [--each]", ["--each"]),
        ("--sandbocks", ["--sandbocks"]),
        ('loop-engineer run --goal "Drop --old" --each', []),
    ],
)
def test_a_wrong_command_or_flag_is_noticed(text, wrong):
    assert unknown_words(text) == wrong


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_flags_exist(page):
    texts = [code.content for code in inline(page, "code_inline")]
    texts += [line for block in blocks(tokens(page)) if block.mark for line in block.text.splitlines()]
    assert {text: wrong for text in texts if (wrong := unknown_words(text))} == {}


def test_the_reference_names_every_command():
    assert set(main.COMMANDS) <= {code.content for code in inline("docs/reference.md", "code_inline")}


def anchors(page):
    found = tokens(page)
    titles = (found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """Each local one's file and anchor."""
    for link in inline(page, "link_open", "image"):
        path, _, anchor = (link.attrGet("href") or link.attrGet("src")).partition("#")
        if "://" not in path:
            yield ((TOP / page).parent / path if path else TOP / page).resolve(), anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    broken = [
        (file, anchor) for file, anchor in links(page) if not file.exists() or anchor and anchor not in anchors(file)
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {(TOP / page).resolve() for page in PAGES[1:]} <= {file for file, _ in links("README.md")}


def messages():
    """Each string in the programs that a user runs, with … for what is filled in. Docstrings are left out."""
    for path in (*TOP.glob("src/**/*.py"), TOP / "installers/bootstrap.py", TOP / "examples/shop/stand_in.py"):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                yield node.value


def test_each_message_in_the_troubleshooting_page_is_one_that_the_product_has():
    rows = re.findall(r"^\| (?!Message \|)(.*?) \|", (TOP / "docs/troubleshooting.md").read_text("utf-8"), re.MULTILINE)
    known = "\n".join(messages())
    patterns = {row: ".*".join(map(re.escape, row.strip("`… ").split("…"))) for row in rows}
    assert len(rows) > 20 and [row for row, pattern in patterns.items() if not re.search(pattern, known)] == []
