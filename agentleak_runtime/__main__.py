"""`python -m agentleak_runtime`, which works whoever owns the name `agentleak`."""

from agentleak_toolkit.cli import app

app(prog_name="agentleak")
