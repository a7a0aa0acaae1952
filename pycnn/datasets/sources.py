from pycnn.datasets.from_path import read_path as read_path  # MOVED
