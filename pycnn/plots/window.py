from pycnn.plots.windows import open_window as open_window  # MOVED
