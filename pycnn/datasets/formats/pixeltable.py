from pycnn.datasets.arrayfiles import count_pixels as count_pixels  # MOVED
from pycnn.datasets.arrayfiles import read_rows as read_rows  # MOVED
