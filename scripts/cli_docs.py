"""Write docs/cli.md from the commands' own help."""

from pathlib import Path

import typer

from graphclust.cli import app

HEAD = """# Commands

Generated from `graphclust COMMAND --help` by `python scripts/cli_docs.py`.

Results go to stdout, and progress and summaries to stderr. Bad input exits with 2 and a message.
"""


def page() -> str:
    group = typer.main.get_command(app)
    top = typer.Context(group, info_name="graphclust", terminal_width=110, max_content_width=110)
    parts = [HEAD]
    for name, command in group.commands.items():
        text = command.get_help(typer.Context(command, top, info_name=name))
        parts.append(f"## {name}\n\n```text\n{text}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    (Path(__file__).resolve().parent.parent / "docs" / "cli.md").write_text(page(), "utf-8")
