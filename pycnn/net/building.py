from pycnn.layers.base import INITS as INITS  # MOVED
from pycnn.layers.base import MULTIPLIERS as MULTIPLIERS  # MOVED
from pycnn.layers.nesting import forget_training as forget_training  # MOVED
from pycnn.layers.nesting import fresh_copy as fresh_copy  # MOVED
from pycnn.net.net import arrays_of as arrays_of  # MOVED
from pycnn.net.net import count_steps as count_steps  # MOVED
