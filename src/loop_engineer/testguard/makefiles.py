"""The part of a Makefile that defines a check: its targets, the judging targets below them, and their variables."""

import re
from collections import defaultdict

GLOBAL = ("SHELL", "MAKEFLAGS", "PYTEST_ADDOPTS")  # these bear on a recipe that does not name them
RUNS_TESTS = re.compile(r"\b(?:pytest|unittest|tox|nox|jest|vitest|mocha|ctest|bats)\b|\b\w+ (?:run |--)?test\b")

_SPECIAL = (".IGNORE", ".ONESHELL", ".SHELLFLAGS", ".DEFAULT_GOAL")
_JUDGES = re.compile(r"test|check|lint|verify|unit|integration|e2e|spec")
_VARIABLE = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*[:+?!]*=(.*)")
_RULE = re.compile(r"([^:=#\t][^:=#]*)::?([^;#]*)(?:;(.*))?")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)")


def recipes(text: str, targets: set[str]) -> dict[str, list[str]]:
    """By target or variable. "" stands for the default target. How the product is built is left free to change."""
    rules, needs, variables = _parse(text)
    found = {name: ["set", *rules[name], *variables.get(name, ())] for name in _SPECIAL if name in {*rules, *variables}}
    default = next((name for name in rules if name[0] != "."), "")
    queue = sorted(target or default for target in targets)
    for name in queue:
        if name in rules and name not in found:
            judges = [n for n in needs[name] if _JUDGES.search(n) or RUNS_TESTS.search("\n".join(rules.get(n, ())))]
            found[name] = rules[name]
            found |= {f"{name}: {need}": [f"{name}: {need}"] for need in judges}
            queue += (need for need in judges if not re.search(r"[./]", need))
    names = [*GLOBAL, *(name for lines in found.values() for line in lines for name in _REFERENCE.findall(line))]
    for name in names:
        if name in variables and name not in found:
            found[name] = [f"{name} = {' '.join(variables[name])}"]
            names += _REFERENCE.findall(found[name][0])
    return found


def _parse(text: str) -> tuple[dict[str, list[str]], dict[str, list[str]], dict[str, list[str]]]:
    rules: dict[str, list[str]] = defaultdict(list)
    needs: dict[str, list[str]] = defaultdict(list)
    variables: dict[str, list[str]] = defaultdict(list)
    current: list[str] = []
    begun = False
    for line in text.replace("\\\n", " ").split("\n"):
        command = ""
        if line.startswith("\t"):
            command = line
        elif variable := _VARIABLE.match(line.strip()):
            variables[variable[1]].append(variable[2].split("#")[0].strip())
        elif rule := _RULE.match(line):
            current, command, begun = rule[1].split(), rule[3] or "", False
            for name in current:
                needs[name] += rule[2].split()
                rules.setdefault(name, [])
        elif line.startswith(("ifeq", "ifneq", "ifdef", "ifndef")) and not begun:
            command = line
        if (command := command.strip().lstrip("@")) and not re.match(r"#|echo [^;&|>]*$", command):
            for name in current:  # a second recipe replaces the first
                rules[name] = [*(rules[name] if begun else ()), command]
            begun = True
    return rules, needs, variables
