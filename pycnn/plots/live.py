from pycnn.plots.windows import live_view as LiveView  # MOVED  # noqa
