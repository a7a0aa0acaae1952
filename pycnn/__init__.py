from pycnn.layers import *
from pycnn.losses import *
from pycnn.net import Net
from pycnn.trainers import *
