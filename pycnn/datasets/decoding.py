from pycnn.datasets.imageset import decode as decode  # MOVED
