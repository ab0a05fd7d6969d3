"""The six hosts that can be installed from a registry: how each is pointed at a scripted model, and its tools' names.

    with ScriptedModel(reply) as model:
        host = connect(project, "codex", model.url)      # sets project.env, writes into project.home
        launch(project, ["codex", ...])                  # or project.run("run", "--provider", "codex", ...)

In `reply`, `host.shell(command)`, `host.read(path)` and `host.write(path, text)` give that host's tool calls.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import tomli_w
import yaml
from scripted_model import Tool

from loop_engineer.base import process

INSTALLED = Path(os.environ.get("LOOP_ENGINEER_HOSTS") or Path(__file__).parents[2] / ".hosts").resolve()
FOLDERS = (INSTALLED / "node_modules/.bin", INSTALLED / "bin")
KEY = "dummy"


class Host:
    """`write` is given the file's `old` text if it has one. Some hosts also want it read first."""

    load_skill = None  # the call that loads a skill, where a prompt that is not typed does not
    wait = None  # the call that waits for subagents, where starting them returns at once

    def variables(self, url):
        return {}

    def files(self, url):
        return {}

    def finish(self, text):
        """How a subagent ends."""
        return text

    def dispatch(self, jobs):
        """The calls that start subagents together. A job is a name never used before, an agent and a prompt."""
        return [self.start(*job) for job in jobs]


class Claude(Host):
    def variables(self, url):
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": KEY, "CLAUDE_CODE_MAX_RETRIES": "0", **quiet}

    def shell(self, command):
        return Tool("Bash", {"command": command})

    def read(self, path):
        return Tool("Read", {"file_path": path})

    def write(self, path, text, old=None):
        return Tool("Write", {"file_path": path, "content": text})

    def start(self, name, agent, prompt):
        return Tool("Agent", {"description": name, "subagent_type": agent, "prompt": prompt})


class Codex(Host):
    wait = Tool("wait_agent", {"timeout_ms": 30000}, "collaboration")

    def variables(self, url):
        return {"SCRIPTED_KEY": KEY}

    def files(self, url):
        provider = {"name": "Scripted", "base_url": f"{url}/v1", "wire_api": "responses", "env_key": "SCRIPTED_KEY"}
        quiet = {"analytics": {"enabled": False}, "features": {"plugins": False}}
        config = {"model_provider": "scripted", "model_providers": {"scripted": provider}, **quiet}
        return {".codex/config.toml": tomli_w.dumps(config)}

    def shell(self, command):
        return self._script("exec_command", {"cmd": command, "yield_time_ms": 30000})

    def read(self, path):
        return self.shell(f"cat {shlex.quote(path)}")

    def write(self, path, text, old=None):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self._script("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch")

    def start(self, name, agent, prompt):
        arguments = {"task_name": name, "agent_type": agent, "message": prompt, "fork_turns": "none"}
        return Tool("spawn_agent", arguments, "collaboration")

    def _script(self, tool, argument):
        """Its models reach most tools through JavaScript."""
        return Tool("exec", f"const r = await tools.{tool}({json.dumps(argument)}); text(r.output ?? r)")


class Gemini(Host):
    load_skill = Tool("activate_skill", {"name": "loop-engineer"})

    def variables(self, url):
        started = {"GEMINI_CLI_NO_RELAUNCH": "1", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_MODEL": "flash", **started}

    def files(self, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
        }
        return {".gemini/settings.json": json.dumps(settings)}

    def shell(self, command):
        return Tool("run_shell_command", {"command": command})

    def read(self, path):
        return Tool("read_file", {"file_path": path})

    def write(self, path, text, old=None):
        return Tool("write_file", {"file_path": path, "content": text})

    def start(self, name, agent, prompt):
        return Tool("invoke_agent", {"agent_name": agent, "prompt": prompt})

    def finish(self, text):
        return Tool("complete_task", {"result": text})


class OpenCode(Host):
    def variables(self, url):
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1", "npm_config_offline": "true"}

    def files(self, url):
        options = {"baseURL": f"{url}/v1", "apiKey": KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": {}}}
        config = {"model": "scripted/model", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
        return {".config/opencode/opencode.json": json.dumps(config | {"share": "disabled"})}

    def shell(self, command):
        return Tool("bash", {"command": command})

    def read(self, path):
        return Tool("read", {"filePath": path})

    def write(self, path, text, old=None):
        return Tool("write", {"filePath": path, "content": text})

    def start(self, name, agent, prompt):
        return Tool("task", {"description": name, "subagent_type": agent, "prompt": prompt})


class Copilot(Host):
    load_skill = Tool("skill", {"skill": "loop-engineer"})

    def variables(self, url):
        provider = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": KEY}
        return {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": "scripted", **provider}

    def shell(self, command):
        return Tool("bash", {"command": command, "description": "A command", "initial_wait": 180})

    def read(self, path):
        return Tool("view", {"path": path})

    def write(self, path, text, old=None):
        if old:
            return Tool("edit", {"path": path, "old_str": old, "new_str": text})
        return Tool("create", {"path": path, "file_text": text})

    def start(self, name, agent, prompt):
        return Tool("task", {"name": name, "description": name, "agent_type": agent, "prompt": prompt, "mode": "sync"})


class Hermes(Host):
    load_skill = Tool("skill_view", {"name": "loop-engineer"})

    def files(self, url):
        model = {"provider": "custom", "default": "scripted", "base_url": f"{url}/v1", "api_key": KEY}
        offline = {"tirith_enabled": False, "allow_lazy_installs": False}
        return {
            ".hermes/config.yaml": yaml.safe_dump({"model": model | {"context_length": 200000}, "security": offline})
        }

    def shell(self, command):
        return Tool("terminal", {"command": command})

    def read(self, path):
        return Tool("read_file", {"path": path})

    def write(self, path, text, old=None):
        return Tool("write_file", {"path": path, "content": text})

    def dispatch(self, jobs):
        return [Tool("delegate_task", {"tasks": [{"goal": prompt} for _, _, prompt in jobs]})]


HOSTS = {kind.__name__.lower(): kind() for kind in (Claude, Codex, Gemini, OpenCode, Copilot, Hermes)}


def connect(project, name, url):
    """Point a host, in the project's scratch home, at the model on `url`. A host that is missing is a failure."""
    assert any((folder / name).exists() for folder in FOLDERS), f"{name} is not in {INSTALLED}. Run `make test-hosts`."
    host = HOSTS[name]
    path = os.pathsep.join([str(Path(sys.executable).parent), *map(str, FOLDERS), os.environ["PATH"]])
    project.env |= {"PATH": path, "PWD": str(project.root), **host.variables(url)}
    # Codex and Hermes run commands in a login shell, which forgets PATH.
    for file, text in {".profile": f"export PATH={shlex.quote(path)}\n", **host.files(url)}.items():
        (project.home / file).parent.mkdir(parents=True, exist_ok=True)
        (project.home / file).write_text(text)
    return host


def launch(project, argv, timeout=300):
    """Run a program in the project, and afterwards end all that it left running."""
    mark = process.new_mark()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = process.start(argv, project.root, process.marked(project.env, mark), stdout=out, stderr=err)
        try:
            child.wait(timeout)
        except subprocess.TimeoutExpired:
            err.write(f"\nEnded after {timeout} s.".encode())
        finally:
            process.end_tree(mark, child)
        stdout, stderr = (os.pread(file.fileno(), 10**8, 0).decode(errors="replace") for file in (out, err))
    return subprocess.CompletedProcess(argv, child.returncode, stdout, stderr)
