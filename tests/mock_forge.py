"""As much of GitHub's and GitLab's servers as the real `gh` and `glab` need here, on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

HOSTS = {"gh": "github.localhost", "glab": "gitlab.localhost"}


class Forge:
    """`issues` are titles, numbered from 1. Each of `pulls` has `head`, `base`, `title`, `body` and `draft`."""

    def __init__(self, project, program, issues=()):
        self.program, self.issues, self.pulls, self.logged_in = program, list(issues), [], True
        self.site, self.bare = f"http://{HOSTS[program]}/me/shop", project.home / "remote.git"
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Exchange)
        self._server.forge, address = self, f"127.0.0.1:{self._server.server_port}"
        project.git("init", "-q", "--bare", str(self.bare))
        project.git("remote", "add", "origin", f"{self.site}.git")
        # The programs read the remote's address, and git must not. So git is redirected only when it talks to it.
        project.git("config", "remote.origin.vcs", "mock")
        (tools := project.home / "bin").mkdir(exist_ok=True)
        (helper := tools / "git-remote-mock").write_text(f'#!/bin/sh\nexec git remote-ext "$1" "git %s {self.bare}"\n')
        helper.chmod(0o755)
        project.env |= {
            "PATH": f"{tools}:{project.env['PATH']}",
            "HTTP_PROXY": f"http://{address}",
            "GH_HOST": HOSTS["gh"],
            "GH_TOKEN": "dummy",
            "GH_TELEMETRY": "0",
        }
        host = {"api_protocol": "http", "api_host": address, "token": "dummy"}
        (config := project.home / ".config/glab-cli/config.yml").parent.mkdir(parents=True)
        config.write_text(json.dumps({"host": HOSTS["glab"], "telemetry": False, "hosts": {HOSTS["glab"]: host}}))
        config.chmod(0o600)
        project.git("push", "-q", "origin", "main")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def issue_url(self, number):
        return f"{self.site}{'/-' * (self.program == 'glab')}/issues/{number}"

    def github(self, query, variables):
        def pull(number):
            one = self.pulls[number - 1]
            facts = {"number": number, "id": str(number), "url": f"{self.site}/pull/{number}", "state": "OPEN"}
            return facts | {"isDraft": one["draft"], "headRefName": one["head"], "baseRefName": one["base"]}

        def issue(number):
            return {
                "number": number,
                "title": self.issues[number - 1],
                "body": "",
                "state": "OPEN",
                "url": self.issue_url(number),
            }

        name, given = re.search(r"(?:query|mutation) ?(\w*)", query)[1], variables.get("input", {})
        changed = self.pulls[int(given["pullRequestId"]) - 1] if "pullRequestId" in given else {}
        if name == "PullRequestCreate":
            self.pulls.append(
                {"head": given["headRefName"], "base": given["baseRefName"], "draft": given.get("draft", False)}
                | {key: given[key] for key in ("title", "body")}
            )
            return {"createPullRequest": {"pullRequest": {key: pull(len(self.pulls))[key] for key in ("id", "url")}}}
        if changed:
            changed |= {key: given[key] for key in ("title", "body")} if "body" in given else {"draft": "Draft" in name}
            return {}
        if name == "IssueSearch":
            start = int(variables.get("after") or 0)
            end = min(start + variables["limit"], len(self.issues))
            page = {
                "nodes": [issue(n + 1) for n in range(start, end)],
                "pageInfo": {"hasNextPage": end < len(self.issues), "endCursor": str(end)},
            }
            return {"repository": {"hasIssuesEnabled": True}, "search": page}
        if name == "IssueByNumber":
            return {
                "repository": {"hasIssuesEnabled": True, "issue": issue(variables["number"]) | {"__typename": "Issue"}}
            }
        if name in ("PullRequestList", "PullRequestForBranch"):
            head = variables.get("headBranch") or variables.get("headRefName")
            return {
                "repository": {
                    "pullRequests": {"nodes": [pull(n) for n, one in enumerate(self.pulls, 1) if one["head"] == head]}
                }
            }
        if name == "PullRequestByNumber":
            return {"repository": {"pullRequest": pull(variables["pr_number"])}}
        if name == "RepositoryInfo":
            return {
                "repository": {
                    "id": "1",
                    "name": "shop",
                    "owner": {"login": "me"},
                    "viewerPermission": "WRITE",
                    "defaultBranchRef": {"name": "main"},
                }
            }
        return {"viewer": {"login": "me"}} if name == "UserCurrent" else {}

    def gitlab(self, method, path, query, given):
        def pull(number):
            one = self.pulls[number - 1]
            return {
                "id": number,
                "iid": number,
                "web_url": f"{self.site}/-/merge_requests/{number}",
                "title": one["title"],
                "state": "opened",
                "source_branch": one["head"],
            }

        def issue(number):
            return {
                "id": number,
                "iid": number,
                "title": self.issues[number - 1],
                "state": "opened",
                "web_url": self.issue_url(number),
            }

        kind, number = re.search(r"(?:/(issues|merge_requests)(?:/(\d+))?)?$", path).groups()
        text = (
            {"title": given["title"], "body": given["description"], "draft": given["title"].startswith("Draft:")}
            if given
            else {}
        )
        if kind == "issues" and not number:
            size, page = int(query["per_page"]), int(query["page"])
            return [issue(n + 1) for n in range(len(self.issues))][size * (page - 1) : size * page]
        if kind == "merge_requests" and method == "POST":
            self.pulls.append({"head": given["source_branch"], "base": given["target_branch"], **text})
            return pull(len(self.pulls))
        if kind == "merge_requests" and number:
            self.pulls[int(number) - 1] |= text
            return pull(int(number))
        if kind == "merge_requests":
            return [pull(n) for n, one in enumerate(self.pulls, 1) if one["head"] == query["source_branch"]]
        project = {
            "id": 1,
            "username": "me",
            "path_with_namespace": "me/shop",
            "default_branch": "main",
            "web_url": self.site,
        }
        return (
            issue(int(number))
            if kind
            else project
            | {
                "http_url_to_repo": f"{self.site}.git",
                "merge_requests_enabled": True,
                "merge_requests_access_level": "enabled",
            }
        )


class _Exchange(BaseHTTPRequestHandler):
    def do_GET(self):
        forge, url = self.server.forge, urlsplit(self.path)
        given = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
        if url.path.startswith("/api/v4"):
            answer = forge.gitlab(self.command, url.path, dict(parse_qsl(url.query)), given)
        else:
            answer = {"data": forge.github(given["query"], given.get("variables") or {})} if given else {}
        data = json.dumps(answer if forge.logged_in else {"message": "Bad credentials"}).encode()
        self.send_response(200 if forge.logged_in else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
