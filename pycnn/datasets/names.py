from pycnn.datasets.keywords import SPLITS as SPLITS  # MOVED
from pycnn.datasets.keywords import composed as composed  # MOVED
from pycnn.datasets.keywords import is_image as is_image  # MOVED
from pycnn.datasets.keywords import split_in as split_in  # MOVED
