from pycnn.datasets.imagefile import ALONE as ALONE  # MOVED
from pycnn.datasets.imagefile import as_image as as_image  # MOVED
from pycnn.datasets.imagefile import displayed as displayed  # MOVED
from pycnn.datasets.imagefile import fitted as fitted  # MOVED
from pycnn.datasets.imagefile import inspect as measure  # MOVED  # noqa: F401
from pycnn.datasets.imagefile import opened as opened  # MOVED
from pycnn.datasets.imagefile import prepare as prepare  # MOVED
