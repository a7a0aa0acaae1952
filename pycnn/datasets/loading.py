from pycnn.datasets import read as read  # MOVED
from pycnn.datasets.catalog import known_name as known_name  # MOVED
from pycnn.datasets.sources import read_path as read_path  # MOVED
