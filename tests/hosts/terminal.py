"""A host in a terminal, as a person uses it."""

import subprocess
import tempfile
import time

from loop_engineer.base import process


class Terminal:
    """One tmux server, on a socket of its own, that runs one command in the project."""

    def __init__(self, project, command):
        self.project, self.command, self.mark = project, command, process.new_mark()
        self.folder = tempfile.TemporaryDirectory()  # a socket's path must be short

    def __enter__(self):
        self._tmux("new-session", "-d", "-x", "200", "-y", "100", f"exec timeout --foreground 400 {self.command}")
        return self

    def __exit__(self, *_):
        print(self.screen())
        process.end_tree(self.mark)
        self.folder.cleanup()

    def screen(self):
        return self._tmux("capture-pane", "-p", "-J", "-S", "-500")

    def until(self, condition, seconds=120):
        """Wait for words on the screen, or for a function to be true."""
        deadline = time.monotonic() + seconds
        while not (condition in self.screen() if isinstance(condition, str) else condition()):
            assert time.monotonic() < deadline, f"Waited in vain for {condition}"
            time.sleep(0.3)

    def type(self, text):
        self._tmux("send-keys", "-l", text)
        self.until(text)
        time.sleep(1)  # an Enter that follows at once is taken for part of a paste
        self._tmux("send-keys", "Enter")

    def choose(self, question, *keys):
        self.until(question)
        for key in keys:
            time.sleep(1)  # a dialog that has just opened ignores keys
            self._tmux("send-keys", key)

    def _tmux(self, *args):
        argv = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self.folder.name}/socket", *args]
        env = process.marked(self.project.env | {"SHELL": "/bin/sh"}, self.mark)
        done = subprocess.run(argv, cwd=self.project.root, env=env, capture_output=True, text=True, timeout=30)
        return done.stdout + done.stderr
