"""Entry points to clusterers, and checks of their parameters."""

import dataclasses
import hashlib
import inspect
import math
import numbers
import os
import sys
import types
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from ..core.errors import GraphclustError, InputError, PluginError

GROUP = "graphclust.clusterers"
DEFAULT = "auto"
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Method:
    """A clusterer ready to run, and what a database needs to make it again."""

    name: str
    parameters: dict[str, Any]  # every parameter but the run's seed, defaults included
    clusterer: Any

    def following(self, **options: str) -> "Method":
        """The method with the run's `options` in its parameters of the same name that say auto."""
        taken = {key: value for key, value in options.items() if self.parameters.get(key) == "auto" != value}
        return (
            dataclasses.replace(self, clusterer=dataclasses.replace(self.clusterer, **taken))
            if taken
            else self
        )


def file_digest(path: str | os.PathLike, expected: str | None = None) -> str:
    """The SHA-256 of a file that a method reads, by which a later run sees that it has changed.

    Parameters
    ----------
    path : path
    expected : str, optional
        An earlier digest. If the file has changed or gone since, `InputError` is raised.

    Returns
    -------
    str

    Examples
    --------
    >>> import pathlib, graphclust
    >>> _ = pathlib.Path("model.bin").write_bytes(b"weights")
    >>> digest = graphclust.file_digest("model.bin")
    >>> graphclust.file_digest("model.bin", digest) == digest
    True
    """
    digest = ""
    if expected is None or os.path.isfile(path):
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    if expected not in (None, digest):
        raise InputError(
            f"{path} has changed or gone since this clustering was made (its hash differs); "
            "put it back, or cluster all the items again and name the file to use"
        )
    return digest


def installed() -> tuple[dict[str, EntryPoint], list[str]]:
    """Entry points by name, not yet loaded, and a message for each one that takes a used name."""
    found: dict[str, EntryPoint] = {}
    clashes = []
    for entry in _entries(tuple(map(_changed, sys.path))):
        holder = found.setdefault(entry.name, entry)
        if holder is not entry:
            clashes.append(
                f"{_owner(entry)} registers the method {entry.name!r}, which {_owner(holder)} already "
                f"provides; {entry.value} is ignored"
            )
    return dict(sorted(found.items())), clashes


@lru_cache(1)
def _entries(_: tuple[tuple[str, int], ...]) -> list[EntryPoint]:
    """Ours first. Reading every package's metadata takes longer than clustering a thousand items."""
    return sorted(entry_points(group=GROUP), key=lambda e: (_owner(e) != "graphclust", _owner(e)))


def _changed(folder: str) -> tuple[str, int]:
    """A folder of the import path, and when a package was last installed in it."""
    return folder, os.stat(folder).st_mtime_ns if os.path.exists(folder) else 0


def load(name: str) -> type:
    """The class registered under `name`."""
    found, _ = installed()
    if name not in found:
        raise InputError(f"unknown method {name!r}; installed: {', '.join(found)}")
    try:
        cls = found[name].load()
    except (Exception, SystemExit) as error:
        raise PluginError(f"method {name!r} of {_owner(found[name])} failed to import: {error!r}") from error
    if not (isinstance(cls, type) and dataclasses.is_dataclass(cls) and hasattr(cls, "cluster")):
        raise PluginError(f"method {name!r} of {_owner(found[name])} must be a dataclass with cluster(graph)")
    return cls


def parameters(cls: type) -> dict[str, dataclasses.Field]:
    """A clusterer's parameters by name."""
    return {field.name: field for field in dataclasses.fields(cls) if field.init}


def class_of(method: Any) -> type:
    """The class of a method given by name, class or instance. None is the default method."""
    if method is None or isinstance(method, str):
        return load(DEFAULT if method is None else method)
    if not (dataclasses.is_dataclass(method) and hasattr(method, "cluster")):
        raise InputError(f"method must be a name or a dataclass with cluster(graph); got {method!r}")
    return method if isinstance(method, type) else type(method)


def follows_the_run(field: dataclasses.Field) -> bool:
    """Whether the parameter takes the value of the run's option of the same name."""
    return field.name == "seed" or (field.name in ("engine", "device") and field.default == "auto")


def create(method: Any = None, given: Mapping[str, Any] | None = None, seed: int = 0) -> Method:
    """A method from its name, class or instance. Text values are read as each parameter's type."""
    method = DEFAULT if method is None else method
    cls = class_of(method)
    name = method if isinstance(method, str) else _registered_name(cls)
    chosen = {key: getattr(method, key) for key in parameters(cls)} if isinstance(method, cls) else {}
    fields, hints = parameters(cls), _hints(cls)
    for key, value in (given or {}).items():
        if key not in fields:
            raise InputError(f"{name} has no parameter {key!r}; it has: {', '.join(fields) or 'none'}")
        chosen[key] = _convert(f"{name}'s {key}", value, hints.get(key, Any))
    run_seed = {"seed": seed} if "seed" in fields and "seed" not in chosen else {}
    try:
        clusterer = cls(**chosen, **run_seed)
    except GraphclustError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: {error}") from error
    return Method(name, {key: getattr(clusterer, key) for key in fields if key not in run_seed}, clusterer)


def assignments(texts: Iterable[str]) -> dict[str, str]:
    """Parameters written as NAME=VALUE."""
    given: dict[str, str] = {}
    for text in texts:
        name, equals, value = map(str.strip, text.partition("="))
        if not (name and equals):
            raise InputError(f"a parameter is written NAME=VALUE; got {text!r}")
        if given.setdefault(name, value) != value:
            raise InputError(f"the parameter {name} is given twice")
    return given


def catalogue() -> tuple[list[dict[str, Any]], list[str]]:
    """Each usable method with its description and parameters, and what is wrong with the others."""
    found, problems = installed()
    usable = []
    for name, entry in found.items():
        try:
            cls = load(name)
        except PluginError as error:
            problems.append(str(error))
            continue
        hints = _hints(cls)
        listed = [
            {"name": key, "type": describe(hints.get(key, Any)), "default": _default(field)}
            for key, field in parameters(cls).items()
        ]
        about = {"name": name, "package": _owner(entry), "description": inspect.getdoc(cls) or ""}
        usable.append(about | {"parameters": listed})
    return usable, problems


def _default(field: dataclasses.Field) -> str:
    if field.default is dataclasses.MISSING:
        return "required" if field.default_factory is dataclasses.MISSING else str(field.default_factory())
    return str(field.default).lower() if isinstance(field.default, bool | None) else str(field.default)


def _owner(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def _registered_name(cls: type) -> str:
    for name, entry in installed()[0].items():
        if entry.attr == cls.__name__ and f"{cls.__module__}.".startswith(f"{entry.module}."):
            return name
    return cls.__name__


def _hints(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls)
    except NameError:  # an annotation imported only for type checkers
        return inspect.get_annotations(cls)


def _convert(what: str, value: Any, hint: Any) -> Any:
    for option in sorted(_options(hint), key=lambda option: option is str):
        try:
            return _as_type(value, option)
        except (KeyError, TypeError, ValueError, OverflowError):
            continue
    raise InputError(f"{what} must be {describe(hint)}; got {value!r}")


def _options(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if typing.get_origin(hint) in (typing.Union, types.UnionType) else (hint,)


def describe(hint: Any) -> str:
    """A parameter's type in the user's words."""
    if len(_options(hint)) > 1:
        return " or ".join(map(describe, _options(hint)))
    if typing.get_origin(hint) is typing.Literal:
        return " or ".join(map(str, typing.get_args(hint)))
    words = {int: "a whole number", float: "a number", bool: "true or false", str: "text", type(None): "none"}
    return words.get(hint, getattr(hint, "__name__", str(hint)))


def _as_type(value: Any, hint: Any) -> Any:
    text = str(value).lower()
    if typing.get_origin(hint) is typing.Literal:
        return {str(choice).lower(): choice for choice in typing.get_args(hint)}[text]
    if hint is type(None):
        return {"none": None}[text]
    if hint is bool:
        return _TRUTH[text]
    if hint is str:
        return os.fspath(value)
    if hint in (int, float):
        allowed = str | (numbers.Integral if hint is int else numbers.Real)
        if isinstance(value, bool) or not isinstance(value, allowed) or not math.isfinite(hint(value)):
            raise TypeError
        return hint(value)
    return value
