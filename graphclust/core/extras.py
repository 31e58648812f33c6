"""Importing an optional dependency, or naming the extra that installs it."""

from importlib import import_module
from types import ModuleType

from .errors import MissingExtraError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that only one of graphclust's extras installs.

    Parameters
    ----------
    module : str
        The module's name.
    extra : str
        The extra that installs it.
    purpose : str
        What it is needed for, as the subject of the error message.

    Returns
    -------
    ModuleType
        The imported module.

    Raises
    ------
    MissingExtraError
        If the module is not installed. An installed one that fails to import raises its own error.

    Examples
    --------
    >>> from graphclust.core.extras import require
    >>> require("json", "test", "reading JSON").dumps([1])
    '[1]'
    """
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name is not None and error.name.partition(".")[0] != module.partition(".")[0]:
            raise
        raise MissingExtraError(
            f"{purpose} needs {module}, which comes with the extra {extra!r}; "
            f'in a clone of graphclust, run: pip install ".[{extra}]"'
        ) from None
