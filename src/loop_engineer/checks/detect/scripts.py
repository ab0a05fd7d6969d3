"""Checks that a project defines itself: package.json and Composer scripts, Deno tasks, make targets."""

import json
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.checks.detect.folders import FOREIGN, LIMIT, Folder, Found

Scripts = Mapping[str, str]

# For each kind of check, the first script that is fit to be one.
_NAMES = {
    "build": ("build",),
    "test": ("test", "test:unit", "test-unit", "unit", "test:ci", "test:run", "tests"),
    "lint": ("lint", "lint:check", "lint:ci"),
    "typecheck": ("typecheck", "type-check", "types:check", "check-types", "check:types"),
}
_UNFIT = re.compile(
    # It rewrites files,
    r"--(fix|write|apply|apply-unsafe|update-?[sS]napshots?)(?![\w-]|[= ]false)|\b(prettier|gofmt)\b[^&;|\n]* -\w?w\b"
    r"|\b(jest|vitest)\b[^&;|\n]* -u\b|\b(gts|php-cs-fixer) fix(?!.*--dry-run)|vue-cli-service lint(?!.*--no-fix)"
    # never ends,
    r"|--watch(All)?(?![\w-]|[= ]false)|\bnodemon\b|\bvitest (watch|dev)\b|\b(tsc|mocha|ava|rollup)\b[^&;|\n]* -w\b"
    # needs a service or a browser,
    r"|\b(docker|podman)([ -]compose| run| exec)\b|\bplaywright test|\bcypress (run|open)|start-server-and-test"
    r"|\b(wdio|testcafe|nightwatch|protractor)\b|\bkarma start"
    # or is npm's placeholder.
    r"|no test specified"
)
_CALL = re.compile(r"(?:\b(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all|composer|deno task)\b|(?:^|\s)@)([^&;|\n]*)")
_NARROWED = re.compile(r"--filter|--scope|--prefix|--cwd|\bworkspace\b|\bcd |\b(npm|pnpm)\b[^&;|\n]* -[wFC][ =]")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
_LOCKS |= {"bun.lockb": "bun", "package-lock.json": "npm"}
_IN_EVERY_MEMBER = {"npm": "npm run {} --workspaces --if-present", "pnpm": "pnpm --recursive --no-bail run {}"}
_RULE = re.compile(r"^([\w./ -]+?) *::?(?![:=])(.*(?:\n(?:\t.*|#.*|$))*)", re.MULTILINE)


def require_readable(top: Folder) -> None:
    path = top.path / "package.json"
    try:
        dict(json.loads(path.is_file() and files.read_text(path, LIMIT, path.name) or "{}").get("scripts") or {})
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise UserError(
            f"package.json is not a JSON object ({error}). Fix it, or name a check with --check."
        ) from error


def node(folder: Folder) -> list[Found]:
    if not folder.has("package.json", "pnpm-workspace.yaml"):
        return []
    own, tool = _scripts(folder), _package_manager(folder)
    packages = {sub: _scripts(sub) for sub in folder.below(3) if sub.has("package.json")}
    patterns = _workspaces(folder)
    members = [sub for sub in packages if _is_member(sub.way_from(folder), patterns)]
    found = []
    for kind, names in _NAMES.items():
        if kind == "test" and _drives_a_browser(folder):
            names = tuple(name for name in names if "unit" in name)
        for name in filter(own.__contains__, names):
            script = _expand(own, [name])
            named = [sub for sub in packages if sub.is_named(script, folder)]
            reach = named if _NARROWED.search(script) and named else members
            calls = re.findall(r"[\w:-]+", script)
            if not any(map(_UNFIT.search, [script, *(_expand(packages[sub], calls) for sub in {*named, *reach})])):
                command = f"{tool} test" if name == "test" and tool != "bun" else f"{tool} run {name}"
                found.append(Found("node", kind, command, tuple(sub.path for sub in reach), script))
                break
        else:
            reach = [sub for sub in members if kind in packages[sub]]
            unfit = any(_UNFIT.search(_expand(packages[sub], [kind])) for sub in reach)
            if reach and tool in _IN_EVERY_MEMBER and not unfit and not _has_foreign(folder, patterns):
                found.append(Found("node", kind, _IN_EVERY_MEMBER[tool].format(kind), tuple(s.path for s in reach)))
    return found


def _drives_a_browser(folder: Folder) -> bool:
    """An app's `test` script may not show it. At the top it is kept, since nothing else would test the project."""
    needs = str(folder.json("package.json").get("devDependencies"))
    real = folder.parts and re.search("'(puppeteer|selenium-webdriver|karma)'", needs)
    return bool(real) and not re.search("jsdom|happy-dom", needs)


def _has_foreign(folder: Folder, patterns: list[str]) -> bool:
    """Whether a command for the whole workspace would also run its examples and the like."""
    wanted = [one for one in patterns if not one.startswith("!")]
    parents = [Folder(folder.path / one.rstrip("*")) for one in wanted if one.endswith("/*")]
    names = [name for parent in parents for name in parent.glob("[!.]*")]
    return any(map(FOREIGN.fullmatch, "/".join(wanted).split("/") + names))


def _package_manager(folder: Folder) -> str:
    for _, one in folder.upward():
        declared = str(one.json("package.json").get("packageManager")).partition("@")[0]
        if tool := declared if declared in _LOCKS.values() else next(map(_LOCKS.get, one.glob(*_LOCKS)), None):
            return tool
    return "npm"


def _workspaces(folder: Folder) -> list[str]:
    listed = folder.json("package.json").get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    block = re.search(r"^packages:(.*(?:\n[ \t#-].*|\n$)*)", folder.read("pnpm-workspace.yaml"), re.MULTILINE)
    if block:
        listed = re.findall(r"[\w!*.@][^\s,'\"\]]*", re.sub("#.*", "", block[1]))
    return [str(one).removeprefix("./").rstrip("/") for one in listed] if isinstance(listed, list) else []


def _is_member(way: str, patterns: list[str]) -> bool:
    matching = [one for one in patterns if fnmatchcase(way, one.removeprefix("!"))]
    return bool(matching) and not any(one.startswith("!") for one in matching)


def test_script(folder: Folder, manifest: str, key: str) -> str | None:
    """The name of the manifest's script that runs the tests, if one is fit."""
    own = _scripts(folder, manifest, key)
    return next((name for name in _NAMES["test"] if name in own and not _UNFIT.search(_expand(own, [name]))), None)


def _scripts(folder: Folder, manifest: str = "package.json", key: str = "scripts") -> Scripts:
    table = folder.json(manifest).get(key)
    pairs = table.items() if isinstance(table, dict) else ()
    return {name: "\n".join(map(str, body)) if isinstance(body, list) else str(body) for name, body in pairs}


def _expand(scripts: Scripts, names: Iterable[str]) -> str:
    """The text of these scripts, of their pre and post scripts, and of all that they call."""
    queue = [name for name in dict.fromkeys(names) if name in scripts]
    for name in queue:
        words = [word for call in _CALL.findall(scripts[name]) for word in re.findall(r"\w[\w:*.-]*", call)]
        words += [f"pre{name}", f"post{name}"]
        queue += [other for other in scripts if other not in queue and any(fnmatchcase(other, w) for w in words)]
    return "\n".join(scripts[name] for name in queue)


def make(folder: Folder) -> list[Found]:
    text = folder.read("GNUmakefile", "Makefile", "makefile").replace("\\\n", " ")
    rules: dict[str, str] = {}
    for targets, body in () if text.startswith("# CMAKE generated") else _RULE.findall(text):
        rules |= {target: rules.get(target, "") + re.sub("#.*", "", body) + "\n" for target in targets.split()}
    for name in filter(rules.__contains__, ("test", "check", "test-unit", "unit-test", "tests")):
        queue = [name]
        for target in queue:
            calls = " ".join(re.findall(r"(?:\A|\bmake |MAKE[)}])(.*)", rules[target])).split()
            queue += [word for word in dict.fromkeys(calls) if word in rules and word not in queue]
        if not _UNFIT.search(script := "".join(map(rules.__getitem__, queue))):
            return [Found("make", "test", f"make {name}", script=script)]
    return []
