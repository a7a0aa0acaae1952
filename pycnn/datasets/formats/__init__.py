from pycnn.datasets import arrayfiles as pixeltable  # MOVED  # noqa: F401
from pycnn.datasets.arrayfiles import is_binary as is_binary  # MOVED
from pycnn.datasets.arrayfiles import read as read  # MOVED
