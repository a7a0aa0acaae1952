from pycnn.plots.windows import sketchpad as Sketchpad  # MOVED  # noqa
