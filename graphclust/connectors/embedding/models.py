"""Which model made a database's vectors, and so must make those that join them.

A model is recorded as `name@digest`: what loads it, and the start of its weights' SHA-256. One that the user
only named, for vectors made elsewhere, has no digest.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType

from ... import progress
from ...core.errors import GraphclustError, InputError
from ...core.extras import require
from ...core.items import Items

DIGITS = 12  # of a digest


@dataclass(frozen=True)
class Stored:
    """What a database holds. By default nothing."""

    items: Callable[[], Items] | None = None  # None if it has none
    model: str | None = None
    photos: str = ""  # see `Items`
    action: str = "cluster"  # or "add", "update" or "predict"

    def choose(self, asked: str | None, default: str, photos: bool) -> str:
        """The name of the model to load for photos or for texts."""
        if asked is not None:
            return name_of(asked)
        if self.model is not None and photos == bool(self.photos):
            return name_of(self.model)
        if self.items is not None:
            what = "photos" if photos else "texts"
            raise InputError(
                f"the database does not record a model for {what}; "
                f"if its vectors are of {what}, name the model that made them with --model"
            )
        return default

    def check(self, model: str) -> None:
        """Refuse another model before it does any work. Only `update` may bring one."""
        if self.items is not None and self.action != "update":
            check_same(self.model, model)


def name_of(model: str | os.PathLike) -> str:
    """The model without its digest, and as an absolute path if it is on disk."""
    name = os.fspath(model).removesuffix(f"@{digest_of(os.fspath(model))}")
    path = os.path.expanduser(name)
    return os.path.abspath(path) if os.path.exists(path) else name


def digest_of(model: str | None) -> str | None:
    """The digest in a recorded model, if graphclust loaded that itself."""
    found = re.search(rf"@([0-9a-f]{{{DIGITS}}})$", model or "")
    return found[1] if found else None


def same(a: str, b: str) -> bool:
    """Whether two have the same weights or, if those are unknown, the same name with or without its owner."""
    if digest_of(a) and digest_of(b):
        return digest_of(a) == digest_of(b)
    short, long = sorted((name_of(a), name_of(b)), key=len)
    return f"/{long}".endswith(f"/{short}")


def check_same(stored: str | None, given: str | None) -> None:
    """Refuse vectors that may be of another model than the stored ones."""
    if stored is not None and given is None:
        raise InputError(
            f"the database's vectors are from the model {stored}, and these do not say what made them; "
            f"if it is the same model, say so with --model {name_of(stored)}"
        )
    if stored is not None and given is not None and not same(stored, given):
        raise InputError(
            f"the database's vectors are from the model {stored}, which cannot be mixed with {given}; "
            "to change the model, update all the items at once"
        )


def library(module: str, extra: str) -> ModuleType:
    """Import a library of the extra "texts" or "photos", with its telemetry off."""
    for switch in ("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"):  # they are read on import
        os.environ.setdefault(switch, "1")
    return require(module, extra, f"embedding {extra}")


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Give one message for the many errors that libraries raise over a missing or broken model."""
    try:
        with progress.step("Loading the model"):
            yield
    except (GraphclustError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:300]
        raise InputError(
            f"cannot load the model {name}; --model names another, on the Hugging Face hub or on disk. "
            f"The cause: {cause}"
        ) from error
