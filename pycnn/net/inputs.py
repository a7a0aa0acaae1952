from pycnn.net.net import Features as Features  # MOVED
from pycnn.net.net import as_numbers as as_numbers  # MOVED
