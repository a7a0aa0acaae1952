"""The net: net.py runs the layers, and building.py fits them together."""

from pycnn.net.net import Net

__all__ = ["Net"]
