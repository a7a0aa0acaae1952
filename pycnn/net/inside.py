from pycnn.net.net import named_visits as named_visits  # MOVED
