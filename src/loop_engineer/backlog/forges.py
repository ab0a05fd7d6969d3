"""GitHub and GitLab, through the user's own `gh` and `glab`."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from loop_engineer.base import process
from loop_engineer.base.errors import UserError
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import line
from loop_engineer.engine.settings import Item

SECONDS = 300
_PAGE, _SEARCHED = 100, 1000
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GLAB_CHECK_UPDATE": "false", "NO_COLOR": "1"}
_ADDRESS = re.compile(r"https?://[^/\s]+/\S+?(/-)?/(?:issues|work_items)/\d+")


class Proposal(NamedTuple):
    branch: str
    target: str | None  # None is the default branch
    title: str
    body: str
    draft: bool


class Forge(ABC):
    program: str

    def __init__(self, root: Path) -> None:
        self.root = root
        if not shutil.which(self.program):
            raise UserError(f"`{self.program}` is not installed. Install it, and run `{self.program} auth login`.")

    def require_login(self) -> None:
        """`auth status` also fails for an account that has nothing to do with this repository."""
        if self._attempt("auth", "status").code != 0 and self._attempt("repo", "view").code != 0:
            raise UserError(f"`{self.program}` is not logged in. Run `{self.program} auth login`.")

    @abstractmethod
    def labelled(self, label: str, most: int) -> list[Item]: ...

    @abstractmethod
    def issue(self, url: str) -> Item: ...

    @abstractmethod
    def propose(self, proposal: Proposal) -> str:
        """Open a pull request for the branch, or update the open one. Returns its address."""

    def _attempt(self, *args: str, stdin: str = "") -> process.Finished:
        return process.run([self.program, *args], self.root, os.environ | _QUIET, stdin=stdin.encode(), timeout=SECONDS)

    def _run(self, *args: str, stdin: str = "") -> str:
        if (done := self._attempt(*args, stdin=stdin)).code != 0:
            self.require_login()
            said = line(redact(done.stderr.decode(errors="replace")))[:400] or done.ending
            raise UserError(f"`{self.program} {' '.join(args[:2])}` failed: {said}")
        return done.stdout.decode(errors="replace")

    def _json(self, *args: str) -> Any:
        try:
            return json.loads(self._run(*args))
        except ValueError as error:
            raise UserError(f"`{self.program} {' '.join(args[:2])}` printed no JSON. Upgrade it.") from error

    def _address(self, printed: str) -> str:
        if not (found := re.findall(r"https?://\S+", printed)):
            raise UserError(f"`{self.program}` printed no address for the pull request. Run this again.")
        return str(found[-1])


class GitHub(Forge):
    program = "gh"
    _FIELDS = ("--json", "number,title,body,url,state")

    def labelled(self, label: str, most: int) -> list[Item]:
        quoted = '"{}"'.format(label.replace('"', '""')) if re.search('[,"]', label) else label  # the flag is CSV
        listed = self._json("issue", "list", "--label", quoted, "--state", "open", "--limit", str(most), *self._FIELDS)
        if len(listed) == _SEARCHED:
            raise UserError(
                f"GitHub lists at most {_SEARCHED} issues with a label, and {label} has that many. Split it."
            )
        return list(map(self._item, listed))

    def issue(self, url: str) -> Item:
        return self._item(self._json("issue", "view", url, *self._FIELDS))

    def propose(self, proposal: Proposal) -> str:
        branch, target, title, body, draft = proposal
        text = ("--title", title, "--body-file", "-")
        listed = self._json(
            "pr", "list", "--head", branch, "--state", "open", "--json", "url,isDraft,isCrossRepository"
        )
        if not (old := next((one for one in listed if not one.get("isCrossRepository")), None)):  # not a stranger's
            flags = (*(("--base", target) if target else ()), *["--draft"] * draft)
            return self._address(self._run("pr", "create", "--head", branch, *flags, *text, stdin=body))
        self._run("pr", "edit", old["url"], *text, stdin=body)
        if bool(old.get("isDraft")) != draft:
            self._run("pr", "ready", old["url"], *["--undo"] * draft)
        return str(old["url"])

    @staticmethod
    def _item(one: dict[str, Any]) -> Item:
        is_open = str(one.get("state") or "open").lower() == "open"
        return Item(str(one["number"]), one["title"], one.get("body") or "", open=is_open, url=one.get("url", ""))


class GitLab(Forge):
    program = "glab"

    def labelled(self, label: str, most: int) -> list[Item]:
        found: list[Item] = []
        for page in map(str, count(1)):
            listed = (
                self._json(
                    "issue", "list", "--label", label, "--output", "json", "--per-page", str(_PAGE), "--page", page
                )
                or []
            )
            found += map(self._item, listed)
            if len(listed) < _PAGE or len(found) >= most:
                break
        return found

    def issue(self, url: str) -> Item:
        return self._item(self._json("issue", "view", url, "--output", "json"))

    def propose(self, proposal: Proposal) -> str:
        branch, target, title, body, draft = proposal
        text = ("--title", f"Draft: {title}" if draft else title, "--description", body, "--yes")
        if listed := self._json("mr", "list", "--source-branch", branch, "--output", "json"):
            self._run("mr", "update", str(listed[0]["iid"]), *text)
            return str(listed[0]["web_url"])
        flags = ("--target-branch", target) if target else ()
        return self._address(self._run("mr", "create", "--source-branch", branch, *flags, *text))

    @staticmethod
    def _item(one: dict[str, Any]) -> Item:
        is_open = one.get("state") != "closed"
        return Item(
            str(one["iid"]), one["title"], one.get("description") or "", open=is_open, url=one.get("web_url", "")
        )


def named_by(source: str) -> type[Forge] | None:
    if address := _ADDRESS.match(source):
        return GitLab if address[1] or "gitlab" in source.split("/")[2] else GitHub
    kinds: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab}
    return kinds.get(source.partition(":")[0].lower()) if ":" in source else None


def of_remote(url: str) -> type[Forge]:
    """A server with a name of its own is taken for the one whose program is installed."""
    host = re.sub(r"^\w+://|^[^/]*@", "", url.lower()).partition("/")[0]
    return (
        GitLab
        if "gitlab" in host or ("github" not in host and shutil.which("glab") and not shutil.which("gh"))
        else GitHub
    )


def issues(source: str, root: Path, most: int) -> list[Item] | None:
    """The oldest first. None for a source that is a file."""
    if not (kind := named_by(source)):
        if re.match("https?://", source):
            raise UserError(f"{source} is not the address of an issue.")
        return None
    if address := _ADDRESS.match(source):
        return [kind(root).issue(address[0])]
    if not (label := source.partition(":")[2].strip()):
        raise UserError(f"{source} names no label. Give one, as in {source}bug.")
    found = {item.id: item for item in kind(root).labelled(label, most)}  # a page may shift while it is read
    return sorted(found.values(), key=lambda item: int(item.id))
