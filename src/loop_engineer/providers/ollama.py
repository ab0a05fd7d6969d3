"""Ollama, through Codex's support for local models."""

from loop_engineer.providers import codex

PROVIDER = codex.PROVIDER._replace(
    name="ollama",
    launch=lambda call: codex.launch(call._replace(web=False), "--oss", "--local-provider", "ollama"),
    login=(),
    install_hint="Get Ollama from ollama.com, and run `npm install -g @openai/codex`.",
    server="ollama",
    login_hint="Start `ollama serve`.",
    status=(),
    key_variables=(),
)
