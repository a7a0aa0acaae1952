from pycnn.datasets.copies import hash_of as hash_of  # MOVED
from pycnn.datasets.dataset import NO_HASHES as NO_HASHES  # MOVED
