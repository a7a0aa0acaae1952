from pycnn.net.net import HasNet as HasNet  # MOVED
from pycnn.net.net import as_net as as_net  # MOVED
