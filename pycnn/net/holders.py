"""Wherever a net is wanted, a `Run` will do."""

from typing import Protocol

from pycnn.net.net import Net
from pycnn.support import InputError


class HasNet(Protocol):
    """A Run, or a Trainer."""

    @property
    def net(self) -> Net: ...


def as_net(given: Net | HasNet) -> Net:
    """The net itself, or the one that it holds."""
    if not isinstance(net := given if isinstance(given, Net) else getattr(given, "net", None), Net):
        raise InputError(f"expected a Net or a Run, found {given!r:.60}; pycnn.load opens a file")
    return net
