"""Errors whose message is meant for the user. The command prints them and exits with 2."""

import numbers
from collections.abc import Collection


class GraphclustError(Exception):
    """Base of every error that graphclust raises on purpose.

    Examples
    --------
    >>> import graphclust
    >>> issubclass(graphclust.InputError, graphclust.GraphclustError)
    True
    """


class InputError(GraphclustError, ValueError):
    """Data, an option or a parameter that cannot be used.

    Examples
    --------
    >>> import graphclust
    >>> try:
    ...     graphclust.cluster("missing.npy")
    ... except graphclust.InputError as error:
    ...     print(error)
    missing.npy: no such file
    """


class PluginError(GraphclustError):
    """A clusterer that does not load or does not keep the plugin contract.

    Examples
    --------
    >>> import graphclust
    >>> issubclass(graphclust.PluginError, graphclust.GraphclustError)
    True
    """


class DatabaseError(GraphclustError):
    """A database that cannot be opened, read or written."""


class ServerError(GraphclustError):
    """Another program's server that cannot be reached, or that refuses a request."""


class MissingExtraError(GraphclustError, ImportError):
    """An optional dependency that is not installed."""


def check_choice(name: str, value: object, allowed: Collection[str]) -> None:
    """Refuse a value that is not among the allowed ones."""
    if value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(allowed)}; got {value!r}")


def check_count(name: str, value: object) -> None:
    """Refuse anything but a whole number of at least 1."""
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1; got {value!r}")
