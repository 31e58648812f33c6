"""Write docs/reference.md from the docstrings of the public names."""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import graphclust

MODULES = ["graphclust", "graphclust.database", *(f"graphclust.{name}" for name in graphclust._MODULES)]
INTERNAL = {"read_for", "DamageError", "between", "prepared", "hierarchy", "known_levels"}  # for other stages
HEAD = """# Python reference

Generated from the docstrings by `python scripts/api_docs.py`. The tests run every example.
[The Python API](python.md) is the guide.
"""


def own(thing: Any) -> bool:
    """Whether graphclust defines it, rather than a library."""
    return getattr(thing, "__module__", "").partition(".")[0] == "graphclust"


def public(path: str) -> Iterator[tuple[str, Any]]:
    """A module's functions and classes, by full name. Those that `graphclust` also has are listed there."""
    module = import_module(path)
    defined = [name for name, thing in vars(module).items() if getattr(thing, "__module__", None) == path]
    for name in sorted(getattr(module, "__all__", defined), key=lambda name: (name[0].isupper(), name)):
        thing = getattr(module, name)
        repeated = module is not graphclust and name in graphclust.__all__
        if callable(thing) and not (name.startswith("_") or repeated or name in INTERNAL):
            yield f"{path}.{name}", thing


def members(cls: type) -> Iterator[tuple[str, Any]]:
    """The methods and properties that a class has from graphclust, by name."""
    bases = [base for base in cls.__mro__ if own(base)]
    for name in sorted({name for base in bases for name in vars(base) if not name.startswith("_")}):
        member = getattr(cls, name, None)
        if (inspect.isroutine(member) or is_property(member)) and name not in INTERNAL:
            yield name, member


def is_property(member: Any) -> bool:
    return isinstance(member, property | cached_property)


def entries(path: str) -> Iterator[tuple[str, Any]]:
    """Everything in a module that has a heading: each function, and each class followed by its methods."""
    for name, thing in public(path):
        yield name, thing
        if inspect.isclass(thing):
            yield from ((f"{name}.{key}", m) for key, m in members(thing) if not is_property(m))


def sections(thing: Any) -> dict[str, str]:
    """A NumPy-style docstring by heading. The text before the first one is under ""."""
    text, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    return {title: body.strip("\n") for title, body in [("", text), *zip(rest[::2], rest[1::2], strict=True)]}


def parameters(thing: Any) -> list[inspect.Parameter] | None:
    """What a caller passes. None for a class that only graphclust constructs, which lists no parameters."""
    if inspect.isclass(thing) and "Parameters" not in sections(thing):
        return None
    found = inspect.signature(getattr(thing, "py_func", thing)).parameters
    return [given.replace(annotation=given.empty) for name, given in found.items() if name != "self"]


def fields(body: str) -> list[tuple[str, str, str]]:
    """The name, type and description of each entry of a section. A lone type counts as the name."""
    found = []
    for entry in re.split(r"\n(?=\S)", body):
        head, _, description = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        found.append((name, kind, " ".join(description.split())))
    return found


def bullet(name: str, kind: str, description: str) -> str:
    text = f"- `{name}`" + (f" ({kind})" if kind else "")
    return f"{text}: {description}" if description else text


def call(name: str, given: list[inspect.Parameter]) -> str:
    return textwrap.fill(f"{name}{inspect.Signature(given)}", 110, subsequent_indent="    ")


def describe(name: str, thing: Any, level: int, title: str) -> str:
    parts, given = sections(thing), parameters(thing)
    lines = [f"{'#' * level} {title}"]
    if given is not None:
        lines.append(f"```text\n{call(name.rpartition('.')[2], given)}\n```")
    lines.append(parts.pop(""))
    example = parts.pop("Examples", None)
    listed = {heading: fields(body) for heading, body in parts.items()}
    if dataclasses.is_dataclass(thing) and not listed:
        listed["Attributes"] = [(field.name, "", "") for field in dataclasses.fields(thing)]
    if inspect.isclass(thing):
        named = {key for entry in listed.get("Attributes", []) for key in entry[0].split(", ")}
        for key, member in members(thing):
            if is_property(member) and key not in named:
                listed.setdefault("Attributes", []).append((key, "", " ".join(sections(member)[""].split())))
    for heading, found in listed.items():
        lines.append(f"**{heading}**\n\n" + "\n".join(bullet(*entry) for entry in found))
    if example:
        lines.append(f"```pycon\n{example}\n```")
    return "\n\n".join(lines) + "\n"


def page() -> str:
    index, parts = ["| Module | Names |", "|---|---|"], []
    for path in MODULES:
        top = dict(public(path))
        titles = {name: name.removeprefix("graphclust.") for name, _ in entries(path)}
        links = [f"[{name.rpartition('.')[2]}](#{titles[name].replace('.', '').lower()})" for name in top]
        index.append(f"| `{path}` | {', '.join(links)} |")
        parts.append(f"## Module {path}\n")
        parts += [
            describe(name, thing, 3 if name in top else 4, titles[name]) for name, thing in entries(path)
        ]
    return "\n".join([HEAD, "\n".join(index) + "\n", *parts])


if __name__ == "__main__":
    (Path(__file__).resolve().parent.parent / "docs" / "reference.md").write_text(page(), "utf-8")
