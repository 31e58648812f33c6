"""Stand-ins for the vectors and graphs, which take most of a load and which many commands never use."""

from typing import Any


class NotRead(Exception):
    """The command needs the whole state after all."""


class Unread:
    """An object with the given attributes only. Any other use raises `NotRead`."""

    def __init__(self, **known: Any) -> None:
        vars(self).update(known)

    def __getattr__(self, _: Any) -> Any:
        raise NotRead

    __getitem__ = __getattr__
