"""What Windows needs, tested on any system: its branches are switched on, and its refusals are imitated."""

import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest
import stand_in
from homes import finish
from scripted import BROKEN, RUN, TESTS

from loop_engineer.base import files, process, system
from loop_engineer.base.errors import UserError
from loop_engineer.checks import validate
from loop_engineer.engine.settings import Check
from loop_engineer.git import dependencies, python_paths, snapshots
from loop_engineer.git.snapshot_store import Store
from loop_engineer.hosts import catalog, render

PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(system, "WINDOWS", True)


@pytest.fixture
def held(monkeypatch):
    """The names of files and folders that another program has open, so that they are not renamed or replaced."""
    names = set()

    def refusing(real):
        def move(source, target, **options):
            if names & {Path(source).name, Path(target).name}:
                raise PermissionError(13, "Access is denied", str(target))
            return real(source, target, **options)

        return move

    for name in ("replace", "rename"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    return names


def program(path, says=""):
    files.write(path, f"#!/bin/sh\necho {says}\n", 0o755)
    return path


def programs_as_exe(project):
    """Once the Windows branches are on, only these are found."""
    folder = project.home / "exe"
    folder.mkdir()
    (folder / "git.exe").symlink_to(shutil.which("git"))
    files.write(folder / "python.exe", f'#!/bin/sh\nexec {PYTHON} "$@"\n', 0o755)
    project.env["PATH"] += f"{os.pathsep}{folder}"
    return project


# Open and read-only files


def test_a_write_waits_for_a_reader_to_close_the_file(windows, held, tmp_path):
    held.add("calc.py")
    threading.Timer(0.1, held.clear).start()
    files.write(tmp_path / "calc.py", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_a_write_that_stays_refused_fails_and_leaves_the_old_file(windows, held, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "READER_SECONDS", 0.05)
    files.write(tmp_path / "calc.py", "old")
    held.add("calc.py")
    with pytest.raises(PermissionError):
        files.write(tmp_path / "calc.py", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_loop_goes_on_and_its_status_stays_current_while_a_reader_holds_it(windows, held, calc):
    programs_as_exe(calc).init("--no-check")
    before = calc.view("STATUS.md")
    held.add("STATUS.md")
    assert finish(calc)["outcome"] == "reviewed"
    assert "reviewed" in calc.view("STATUS.md") and "reviewed" not in before


def test_a_view_that_cannot_be_written_at_all_stays_as_it_is(windows, held, tmp_path, monkeypatch):
    files.write(view := tmp_path / "STATUS.md", "old")
    held.add(view.name)
    monkeypatch.setattr(Path, "write_bytes", lambda path, data: os.replace(path, path))
    files.refresh_view(view, "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_loop_ends_while_its_folder_is_open_and_a_later_command_renames_it(held, calc):
    calc.init("--no-check")
    held.add(calc.loop)
    status = finish(calc)
    assert (status["outcome"], status["dir"]) == ("reviewed", f"loop-stack/{calc.loop}") and calc.view("REPORT.md")
    held.clear()
    calc.next()
    assert calc.json("status", calc.loop)["dir"] == f"loop-stack/{calc.loop}_DONE"


def test_read_only_files_are_replaced_and_removed(windows, tmp_path, monkeypatch):
    def refusing(real):
        def call(*paths, dir_fd=None):
            if os.access(paths[-1], os.F_OK, dir_fd=dir_fd) and not os.stat(paths[-1], dir_fd=dir_fd).st_mode & 0o200:
                raise PermissionError(13, "Access is denied")
            return real(*paths, **({"dir_fd": dir_fd} if dir_fd else {}))

        return call

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    files.write(file := tmp_path / "clone/.git/objects/ab", "old", 0o444)
    files.write(file, "new")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o444)
    files.remove_tree(tmp_path / "clone")
    assert not (tmp_path / "clone").exists()


# Checks and their programs


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (r"pytest tests\unit", ["pytest", r"tests\unit"]),
        (r".venv\Scripts\python.exe -m pytest tests" + "\\", [r".venv\Scripts\python.exe", "-m", "pytest", "tests\\"]),
        (r'"C:\Program Files\x.exe" "\\server\Bob' + "'s\"", [r"C:\Program Files\x.exe", r"\\server\Bob's"]),
        (r'python -c "print(\"a\")" a\b', ["python", "-c", 'print("a")', r"a\b"]),
        (r"pytest -k 'a\b \"' c\d", ["pytest", "-k", r"a\b \"", r"c\d"]),
    ],
)
def test_a_backslash_in_a_check_parts_folders(windows, typed, words):
    stored = validate.vetted(typed)
    assert shlex.split(stored) == words and validate.vetted(stored) == stored


@pytest.mark.parametrize("typed", [r"pytest tests\&& calc", r"C:\Git\git.exe push"])
def test_a_backslash_hides_nothing_that_is_refused(windows, typed):
    with pytest.raises(UserError, match="without a shell|should only look"):
        validate.vetted(typed)


def test_elsewhere_a_backslash_escapes(monkeypatch):
    monkeypatch.setattr(system, "WINDOWS", False)
    assert shlex.split(validate.vetted(r"pytest my\ tests")) == ["pytest", "my tests"]


@pytest.mark.parametrize("name", [".venv/Scripts/python.exe", r".venv\Scripts\python", "python", "gradlew"])
def test_a_program_is_found_from_the_childs_folder_and_path(windows, tmp_path, monkeypatch, name):
    for place in ("checkout", "worktree"):
        for path in (".venv/Scripts/python.exe", "gradlew.bat"):
            program(tmp_path / place / path, place)
    monkeypatch.chdir(tmp_path / "checkout")
    monkeypatch.setenv("PATH", str(tmp_path / "checkout/.venv/Scripts"))
    env = {"PATH": str(tmp_path / "worktree/.venv/Scripts")}
    assert process.run([name], tmp_path / "worktree", env).stdout == b"worktree\n"
    assert validate.obstacle(Check(shlex.quote(name)), tmp_path / "worktree") is None


def test_a_program_that_only_our_folder_has_does_not_start(windows, tmp_path, monkeypatch):
    monkeypatch.chdir(program(tmp_path / "checkout/check.cmd").parent)
    with pytest.raises(FileNotFoundError):
        process.run(["check.cmd"], tmp_path, {"PATH": ""})


def test_a_file_of_the_project_does_not_stand_in_for_a_program_on_path(windows, tmp_path):
    program(tmp_path / "git.bat")
    real = program(tmp_path / "bin/git.exe")
    assert process.find("git", tmp_path, {"PATH": f'"{real.parent}"'}) == str(real)


# Hooks


def hook_commands(host, path):
    texts = (piece.text for piece in render.pieces(catalog.host(host), render.Choices(path)) if piece.kind == "entry")
    return [hook["command"] for entry in map(json.loads, texts) for hook in entry.get("hooks", [entry])]


@pytest.mark.parametrize(
    ("path", "spelled"),
    [
        ("C:/Users/Zoë/bin/loop-engineer.exe", "C:/Users/Zoë/bin/loop-engineer.exe"),
        ("C:/Users/Ann O'Lee/loop-engineer.exe", 'C:/"Users/Ann O\'Lee/loop-engineer.exe"'),
        ("//server/R&D/loop-engineer.exe", '//"server/R&D/loop-engineer.exe"'),
        ("C:/Users/a$b/loop-engineer.exe", "loop-engineer"),
    ],
)
def test_a_hook_names_the_program_as_powershell_and_bash_both_read_it(windows, path, spelled):
    assert hook_commands("codex", path) == [f"{spelled} hook stop --platform codex"]
    assert shlex.split(spelled) in ([path], ["loop-engineer"])


def test_a_hook_for_cmd_has_the_whole_path_in_double_quotes(windows):
    path = "C:/Users/Zoë Lee/loop-engineer.exe"
    assert hook_commands("antigravity", path) == [f'"{path}" hook stop --platform antigravity']


@pytest.mark.parametrize("path", ["/bin/loop-engineer", None])
def test_geminis_hooks_use_no_operator_that_powershell_5_lacks(path):
    commands = hook_commands("gemini", path)
    assert len(commands) == 2 and not any("||" in command or "&&" in command for command in commands)


# A worktree's Python


def launcher(line):
    with zipfile.ZipFile(script := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), "print('ran')")
    return b"MZ\0\xff#!\0" + os.fsencode(line) + script.getvalue()


@pytest.mark.parametrize("line", ["#!{}\n", '#!"{}"\n\r\n', "#!{} -E\n"])
def test_a_copied_launcher_starts_the_copys_python(tmp_path, line):
    source, target, python = tmp_path / "checkout", tmp_path / "work tree", ".venv/Scripts/python.exe"
    files.write(source / ".venv/Scripts/pip.exe", launcher(line.format(source / python)))
    files.write(source / python, other := b"MZ\0" + os.fsencode(source))
    dependencies.copy(source, target, [".venv"])
    expected = line.replace('"', "").format(f'"{target / python}"')
    assert (target / ".venv/Scripts/pip.exe").read_bytes() == launcher(expected)
    assert (target / python).read_bytes() == other


@pytest.mark.parametrize("has_pip", [True, False])
def test_a_worktrees_pip_is_its_own_and_can_be_started(windows, tmp_path, monkeypatch, has_pip):
    monkeypatch.setattr(python_paths, "PYTHON", "python.exe")
    scripts = tmp_path / ".venv" / python_paths.BIN
    files.write(scripts / "python.exe", f'#!/bin/sh\nexec {PYTHON} {"" if has_pip else "-S"} "$@"\n', 0o755)
    files.write(scripts / "pip.exe", "starts the user's Python")
    python_paths.with_own_pip(tmp_path, tmp_path, {})
    if has_pip:  # pip's own launcher, which is an .exe only on Windows
        assert "pip._internal.cli.main" in (scripts / "pip3").read_text() and not list(scripts.glob("*.cmd"))
    else:
        assert Path(process.find("pip", scripts, {})).read_bytes() == b'@"%~dp0python.exe" -m pip %*\r\n'


# Letter case


@pytest.fixture
def any_case(monkeypatch):
    """Python finds a file by any spelling. Git does not, but can be told that the disk does."""

    def spelled(path):
        if not isinstance(path, Path) or path == path.parent or os.access(path, os.F_OK):
            return path
        parent = spelled(path.parent)
        names = os.listdir(parent) if os.access(f"{parent}/.", os.F_OK) else ()
        return parent / next((name for name in names if name.lower() == path.name.lower()), path.name)

    def folding(real):
        return lambda path, **options: real(spelled(path), **options)

    for name in ("stat", "lstat"):
        monkeypatch.setattr(os, name, folding(getattr(os, name)))


@pytest.mark.parametrize(("old", "new"), [("lib/calc.py", "lib/Calc.py"), ("lib", "Lib")])
def test_a_snapshot_sees_a_rename_that_changes_only_case(project, old, new):
    store = Store(project.write({"lib/calc.py": BROKEN}).root, project.home / "store")
    before = snapshots.take(store).tree
    subprocess.run(["git", "config", "-f", store.path / "config", "core.ignorecase", "true"], check=True)
    (project.root / old).rename(project.root / new)
    assert store.changed(before, snapshots.take(store).tree) == ["lib/calc.py".replace(old, new), "lib/calc.py"]


@pytest.mark.parametrize(("old", "new"), [("lib/calc.py", "lib/Calc.py"), ("lib", "Lib")])
@pytest.mark.slow
def test_a_rename_that_changes_only_case_is_applied_and_undone(project, any_case, old, new):
    def listed():
        return sorted(path.relative_to(project.root).as_posix() for path in project.root.glob("[Ll]ib/*"))

    project.write({"lib/calc.py": BROKEN, "lib/calc.pyc": "", "test_calc.py": TESTS, ".gitignore": "*.pyc\n"})
    stand_in.install(project.commit_all(), f"def executor(call):\n Path({old!r}).rename({new!r})\n return work()")
    project.run(*RUN, "--no-check")
    before = listed()
    project.run("apply")
    assert listed() == [name if name.endswith("c") and "/" in old else name.replace(old, new) for name in before]
    project.run("apply", "--undo")
    assert listed() == before == ["lib/calc.py", "lib/calc.pyc"] and project.read("lib/calc.py") == BROKEN
