"""Generate the repository's Claude Code marketplace from the templates. `make plugin` runs this in a checkout."""

import json
import shutil
from pathlib import Path

from loop_engineer import __version__
from loop_engineer.base import files, templates
from loop_engineer.hosts import catalog, render
from loop_engineer.hosts.render import PLUGIN_VARIABLE, PROGRAM

HOST = "claude"
FOLDER = "plugin"
LAUNCHER = f"{FOLDER}/bin/{PROGRAM}"
# Claude Code copies what a link leads to. Were the repository itself the plugin, it would copy .venv/ too.
LINKS = {
    f"{FOLDER}/program/{name}": f"../../{name}"
    for name in (
        *("pyproject.toml", "README.md", "LICENSE", "src"),
        *("agents", "installers", "knowledge_sources", "skill_templates"),
    )
}


def texts() -> dict[str, str]:
    host, author = catalog.host(HOST), {"name": PROGRAM}
    about = {"name": PROGRAM, "description": templates.render("hosts/description.txt.j2").partition(". ")[0] + "."}
    listing = about | {"owner": author, "plugins": [about | {"source": f"./{FOLDER}"}]}
    manifest = about | {"version": __version__, "author": author, "license": "MIT"}
    found = {
        ".claude-plugin/marketplace.json": json.dumps(listing, indent=2) + "\n",
        f"{FOLDER}/.claude-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n",
        LAUNCHER: templates.render("hosts/plugin-launcher.sh.j2", variable=PLUGIN_VARIABLE, host=HOST),
    }
    launcher = f'"${{CLAUDE_PLUGIN_ROOT}}/bin/{PROGRAM}"'
    for file in (file for file in host.files if file.part in ("skill", "agent")):
        for piece in render.rendered(host, file, file.user, render.Choices(program=None), quoted=launcher):
            found[piece.pattern.replace("{home}", FOLDER)] = piece.text
    return found


def write(root: Path) -> None:
    shutil.rmtree(root / FOLDER, ignore_errors=True)
    for name, text in texts().items():
        files.write(root / name, text, 0o755 if name == LAUNCHER else None)
    for name, target in LINKS.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).symlink_to(target)


if __name__ == "__main__":
    write(Path.cwd())
