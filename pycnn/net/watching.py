from pycnn.net.tracing import Visit as Visit  # MOVED
from pycnn.net.tracing import survey as survey  # MOVED
from pycnn.net.tracing import watch as watch  # MOVED
