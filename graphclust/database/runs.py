"""The record of a run: enough to make its method again, and to notice that a model file has changed."""

import json
import os
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.errors import InputError
from ..methods import registry
from ..methods.registry import Method
from ..neighbors import Search

JSON_FIELDS = ("parameters", "files", "state", "settings")
_FILE_PARAMETER = re.compile("model|weights|checkpoint|file|path")


@dataclass(frozen=True)
class Run:
    """A row of the Run table. The default one serves a database that has had no run."""

    id: int = 0
    command: str = "cluster"
    method: str = registry.DEFAULT
    parameters: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # SHA-256 by parameter
    state: dict[str, Any] | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # metric (None: by the data), k, engine, seed
    version: str = __version__
    time: str = ""

    def search(self, **given: Any) -> Search:
        """The run's search, but for the options that are given."""
        return Search(**self.settings | {key: value for key, value in given.items() if value is not None})

    def create(self, changes: dict[str, Any] | None = None, seed: int | None = None) -> Method:
        """The run's method, with any parameters changed."""
        changes = changes or {}
        for key, digest in self.files.items():
            if key not in changes:
                registry.file_digest(self.parameters[key], digest)
        seed = self.search().seed if seed is None else seed
        return registry.create(self.method, self.parameters | changes, seed)

    def followed_by(
        self, command: str, method: str, parameters: dict[str, Any], state: Any, settings: dict[str, Any]
    ) -> "Run":
        """The next run. A parameter that is the path of a file is kept absolute, with the file's hash."""
        paths = {key: Path(value).resolve() for key, value in parameters.items() if _is_file(key, value)}
        try:
            kept, settings = json.loads(json.dumps([parameters | paths, settings], default=_plain))
        except TypeError as error:
            raise InputError(
                f"a database stores parameters as JSON, and those of {method} are not: {error}"
            ) from error
        files = {key: registry.file_digest(path) for key, path in paths.items()}
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return replace(Run(self.id + 1, command, method, kept, files, state, settings), time=now)


def _is_file(key: str, value: Any) -> bool:
    """A bare word, such as `auto`, names a file only in a parameter that says so."""
    if not (isinstance(value, str | os.PathLike) and os.path.isfile(value)):
        return False
    return not (isinstance(value, str) and value.isidentifier()) or bool(_FILE_PARAMETER.search(key))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)
