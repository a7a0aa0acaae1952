from pycnn.datasets.arrays import as_bytes as as_bytes  # MOVED
from pycnn.datasets.arrays import white_for as white_for  # MOVED
