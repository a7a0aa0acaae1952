"""The net. Start with net.py; the other two files save memory, and look inside a pass."""

from pycnn.net.net import Net

__all__ = ["Net"]
