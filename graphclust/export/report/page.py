"""The front end as one HTML document, whose content security policy lets only its own code run."""

import base64
import hashlib
import json
import posixpath
import re
from functools import cache
from importlib.resources import files
from typing import Any

STYLES = ("theme.css", "frame.css", "lists.css", "dialogs.css", "views.css")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(\.[\w./-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?function|const|class) (\w+)", re.MULTILINE)


def html(data: dict[str, Any] | None = None) -> str:
    """The report of `data`, or without it the page that asks a server."""
    script, style = _code()
    parts = {
        "policy": policy(served=data is None),
        "style": style,
        "script": script,
        "data": json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], _read("index.html"))


def policy(served: bool) -> str:
    """A report may load nothing at all, and a served page only its own server's data and images."""
    script, style = (base64.b64encode(hashlib.sha256(code.encode()).digest()).decode() for code in _code())
    loads = "img-src 'self' data:; connect-src 'self'" if served else "img-src data:"
    return (
        f"default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; {loads}; "
        "base-uri 'none'; form-action 'none'"
    )


@cache
def _code() -> tuple[str, str]:
    """The script and the style sheet.

    A file on disk cannot import modules, so each becomes a block that returns its exports, after those that
    it imports. That covers `import { a } from "./b.js"` and exported declarations, without cycles.
    """
    blocks: dict[str, str] = {}

    def link(name: str) -> None:
        def imported(found: re.Match[str]) -> str:
            other = posixpath.normpath(posixpath.join(posixpath.dirname(name), found[2]))
            if other not in blocks:
                link(other)
            return f'const {found[1]} = modules["{other}"];'

        source = _IMPORT.sub(imported, _read(name))
        body, exports = _EXPORT.sub(r"\1 \2", source), ", ".join(own for _, own in _EXPORT.findall(source))
        blocks[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n'

    link("main.js")
    return "".join(["const modules = {};\n", *blocks.values()]), "".join(_read(f"styles/{n}") for n in STYLES)


def _read(name: str) -> str:
    return files("graphclust").joinpath(f"app/page/{name}").read_text("utf-8")
