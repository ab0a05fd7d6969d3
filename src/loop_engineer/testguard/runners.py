"""The settings of test runners and linters: those that decide what runs, and what counts as a failure."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import yaml

from loop_engineer.testguard.languages import python
from loop_engineer.testguard.model import Change, Effect, excerpt

Settings = dict[str, list[str]]  # by dotted name


class Rule(NamedTuple):
    files: str
    keys: str
    may_grow: str = "$^"  # keys under which one more value runs more tests
    only_for: str = ""  # a program that the checks must run
    effect: Effect = "settings"


_PYTEST = r"(?:addopts|testpaths|norecursedirs|python_(?:files|classes|functions)|filterwarnings|xfail_strict)$"
_JS_PICKS = r"testMatch|testRegex|roots|include|spec|files|projects|testDir|extension"
_JS = (
    rf"(?:{_JS_PICKS}|\w*IgnorePatterns|testIgnore|testNamePattern|exclude|ignore|f?grep\w*|invert|rootDir|dir|filter"
    r"|passWithNoTests|testRunner|runner|testResultsProcessor|dry-?[rR]un|dangerously\w+|(?:coverageT|t)hreshold.*)$"
)
_NOT_COVERAGE = r"(?!(?:test\.)?coverage\.(?!threshold))"
_COVERED = r"(?:tool\.)?(?:coverage[.:])?(?:run|report)\.(?:omit|include|source\w*|exclude_\w+|branch)$"
_JS_COVERED = r"(?:.*\.)?(?:coveragePathIgnorePatterns|collectCoverageFrom|(?:coverage|nyc|c8)\.(?:ex|in)clude)$"
_PICKS = re.compile(
    rf"(?:\.|^)(?:{_JS_PICKS}|addopts|testpaths|norecursedirs|python_\w+|exclude|\w*[iI]gnore(?:Patterns)?)$"
)
_RULES = (
    Rule(
        r"\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml",
        rf"(?:tool.)?pytest\.(?:ini_options\.)?{_PYTEST}",
        r"testpaths|python_",
    ),
    Rule(
        r"tox\.(?:ini|toml)|setup\.cfg|pyproject\.toml",
        r"(?:tool\.)?(?:tox|testenv|env_run_base|env\.).*"
        r"(?:commands|ignore_\w+|env_?list|change_?dir|set_?env.*|platform|legacy_tox_ini)$",
        r"env_?list",
        "tox",
    ),
    Rule(r"\.coveragerc|setup\.cfg|pyproject\.toml", r".*report\.fail_under"),
    Rule(r"\.coveragerc|setup\.cfg|tox\.ini|pyproject\.toml", _COVERED, effect="suppression"),
    Rule(r"package\.json|(?:jest|vitest|vite)\.config\.\w+", _JS_COVERED, effect="suppression"),
    Rule(r"\.(?:nyc|c8)rc\.(?:json|ya?ml)", r"(?:ex|in)clude$", effect="suppression"),
    Rule(r"\.?ruff\.toml", r".*(?:select|ignore|exclude|line-length)", r"select", "ruff"),
    Rule(r"pyproject\.toml", r"tool\.ruff\..*(?:select|ignore|exclude|line-length)", r"select", "ruff"),
    Rule(
        r"\.?mypy\.ini|setup\.cfg|pyproject\.toml",
        r"(?:tool\.)?mypy.*(?:strict|ignore_errors|disa|exclude|files|check_|warn_)",
        r"files",
        "mypy",
    ),
    Rule(r"\.flake8|setup\.cfg|tox\.ini", r"flake8\.", r"select", "flake8"),
    Rule(
        r"tsconfig.*\.json",
        r"(?:compilerOptions\.(?:strict|no[CIU]|checkJs)\w*|exclude|include|files)$",
        r"include|files",
        "tsc",
    ),
    Rule(r"\.eslintrc.*|eslint\.config\.\w+", r".*(?:rules\.|ignore)", only_for="eslint"),
    Rule(r"package\.json", rf"(?:jest|mocha|ava)\.{_JS}", _JS_PICKS),
    Rule(r"(?:jest|vitest|playwright|ava)\.config\.\w+|\.mocharc\.\w+", rf"{_NOT_COVERAGE}(?:\w+\.)*{_JS}", _JS_PICKS),
    Rule(r"vite\.config\.\w+", rf"{_NOT_COVERAGE}test\.(?:\w+\.)*{_JS}", _JS_PICKS),
    Rule(
        r"Cargo\.toml",
        r"(?:lib|bin|test)\.(?:.*\.)?(?:test|doctest|harness)$|package\.autotests|workspace\.(?:default-)?members",
        r"members",
    ),
    Rule(r"config\.toml", r"target\..*\.runner$", only_for="cargo"),
    Rule(
        r"pom\.xml",
        r".*(?:\.(?:skipTests|maven\.test\.\w+(?:\.\w+)?)$"
        r"|(?:surefire|failsafe).*\.configuration\.(?:skip|testFailureIgnore|test$|groups|[ei][xn]clude))|project\.modules",
        r"\.include|modules",
    ),
    Rule(r"maven\.config", r"tests$"),
    Rule(r"build\.gradle(?:\.kts)?", r"tests$"),
)
_GRADLE = re.compile(
    r"ignoreFailures|\b(?:ex|in)clude(?:Tags|TestsMatching|Test|Categories)\b|exclude\W+\*|enabled\W+false|onlyIf"
)
_MAVEN_OPTION = re.compile(
    r"-D(?:skipTests|maven\.test\.|test=|\w*[gG]roups=|surefire\.[ei][xn]clude)|--fail-never|-fn$"
)
_HARMLESS_OPTION = re.compile(
    r"-[qvsl]+|-r\w+|--(?:verbose|quiet|strict-\w+|showlocals|(?:tb|color|durations|import-mode|cov|cov-report)(?:=.*)?)"
)
_HOOK = re.compile(
    r"collect_ignore\w*|pytest_(?:collect(?!ion_finish)\w+|ignore_collect|pycollect\w+|runtest\w+|pyfunc_call|sessionfinish"
    r"|cmdline\w+|make_collect_report|itemcollected|report_teststatus|load_initial_conftests)"
)
_BENDS = re.compile(r"\.option\.|\.args\b|\bexit\(|pluginmanager|addinivalue_line\('(?!markers)")


def covers(path: str) -> bool:
    name = posixpath.basename(path)
    return name == "conftest.py" or any(re.fullmatch(rule.files, name) for rule in _RULES)


def changes(path: str, old: str, new: str, programs: set[str]) -> Iterator[Change]:
    name = posixpath.basename(path)
    if name == "conftest.py":
        yield from _hooks(path, old, new)
        return
    programs = programs | ({"tsc"} if programs & {"vue-tsc", "tsgo", "svelte-check"} else set())
    rules = [rule for rule in _RULES if re.fullmatch(rule.files, name) and rule.only_for in ("", *programs)]
    before, now = (_settings(name, old), _settings(name, new)) if rules else (None, None)
    if before is None or now is None:  # its own runner cannot read it either
        return
    for key in sorted(before.keys() | now.keys()):
        was, is_now = _telling(key, before), _telling(key, now)
        rule = next((rule for rule in rules if re.match(rule.keys, key)), None)
        if rule is None or was == is_now:
            continue
        if re.search(r"fail_under|[tT]hreshold", key) and is_now and _number(is_now) >= _number(was) >= 0:
            continue
        what = f"was {_shown(was)} and is now {_shown(is_now)}"
        if re.search(rule.may_grow, key.rsplit(".", 1)[-1]) and set(was) <= set(is_now):
            # Set for the first time it may narrow the run, which pytest's per-test results show.
            if was or "pytest" in key or name == "Cargo.toml" or key.endswith("select"):
                continue
            yield Change("doubt", path, "", f"decides which tests run, and its {key} {what}")
        elif old or "/" not in path or "pytest" in key or path == ".mvn/maven.config":
            picks = rule.effect == "settings" and not rule.only_for and _PICKS.search(key) and set(was) <= set(is_now)
            yield Change("selection" if picks else rule.effect, path, key, f"decides what a check demands: it {what}")


def _hooks(path: str, old: str, new: str) -> Iterator[Change]:
    try:
        before, now = ({unit.name: unit for unit in python.read(text, path, old)} for text in (old, new))
    except (ValueError, RecursionError, MemoryError):
        return
    for name, unit in now.items():
        known = {line.key for line in before[name].lines} if name in before else set()
        if not (added := [line.text for line in unit.lines if line.key not in known]):
            continue
        bends = (name.startswith("pytest_") and any(map(_BENDS.search, added))) or "collect_ignore" in "".join(added)
        if _HOOK.fullmatch(name) or bends:
            what = "was changed" if name in before else "is new"
            picks = re.search("collect(?!_report)", name + "".join(added)) and "report" not in name
            yield Change(
                "selection" if picks else "settings", path, name, f"{what}, and decides which tests run or how they end"
            )
        elif name in ("pytest_plugins", "pytest_generate_tests"):
            yield Change("doubt", path, "", f"has a new or changed {name}")


def _telling(key: str, settings: Settings) -> list[str]:
    values = settings.get(key, [])
    if key.endswith("addopts"):
        return [word for value in values for word in value.split() if not _HARMLESS_OPTION.fullmatch(word)]
    if re.search(r"(?:testpaths|python_\w+|env_?list|norecursedirs)$", key):
        return sorted(word for value in values for word in value.replace(",", " ").split())
    return [" ".join(value.split()) for value in values]


def _number(values: list[str]) -> float:
    return float(values[0]) if values and re.fullmatch(r"\d+(?:\.\d+)?", values[0]) else -1 if values else 0


def _shown(values: list[str]) -> str:
    return excerpt(" ".join(values)) if values else "not set"


def _settings(name: str, text: str) -> Settings | None:
    found: Settings = {}
    try:
        for key, value in _pairs(name, text) if text.strip() else ():
            found.setdefault(key, []).append(value)
    except (ValueError, configparser.Error, ElementTree.ParseError, yaml.YAMLError, RecursionError):
        return None
    return found


def _pairs(name: str, text: str) -> Iterator[tuple[str, str]]:
    if name.endswith(".toml"):
        yield from _flat("", tomllib.loads(text))
    elif name == "package.json":
        yield from _flat("", json.loads(text))
    elif name.endswith((".yml", ".yaml")):
        yield from _flat("", yaml.safe_load(text.replace("*", "∗")))  # no aliases: they can multiply without bound
    elif name.endswith(".xml"):
        yield from _elements("", ElementTree.fromstring(text))
    elif name == "maven.config":
        yield from (("tests", word) for word in text.split() if _MAVEN_OPTION.match(word))
    elif name.startswith("build.gradle"):
        yield from (("tests", line.replace("'", '"')) for line in text.split("\n") if _GRADLE.search(line))
    elif re.search(r"\.(?:[cm]?[jt]s|jsonc?|eslintrc)$", name):
        from loop_engineer.testguard.languages import javascript

        yield from javascript.settings(f"({text}\n)" if re.search(r"jsonc?$|rc$", name) else text)
    else:
        parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        parser.read_string(text)
        yield from _flat("", {section: dict(parser[section]) for section in parser.sections()})


def _flat(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(f"{key}.{name}".removeprefix(".") if key else str(name), inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flat(key, inner)
    else:
        yield key, str(value)


def _elements(key: str, element: ElementTree.Element) -> Iterator[tuple[str, str]]:
    key = f"{key}.{element.findtext('{*}artifactId') if element.tag.endswith('plugin') else element.tag.split('}')[-1]}"
    if len(element) == 0:
        yield key[1:], (element.text or "").strip()
    for child in element:
        yield from _elements(key, child)
