"""The net. Its algorithm is in net.py; the other files here keep its books."""

from pycnn.net.net import Net

__all__ = ["Net"]
