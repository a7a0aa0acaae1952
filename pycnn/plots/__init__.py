"""Data in, matplotlib Figure out. A Figure shows in a notebook, and `save` writes it anywhere.

Only windows.py uses pyplot: nothing else needs a display or touches the backend.
"""

from pycnn.plots.curves import loss_curves, race, rates, vitals
from pycnn.plots.heatmaps import grad_cam, saliency
from pycnn.plots.images import pictures, predictions, samples
from pycnn.plots.layers import activations, filters
from pycnn.plots.results import answers, confusion, intervals, mistakes, roc
from pycnn.plots.style import COLOURS, figure, save, styled
from pycnn.plots.windows import show

__all__ = [
    "COLOURS",
    "activations",
    "answers",
    "confusion",
    "figure",
    "filters",
    "grad_cam",
    "intervals",
    "loss_curves",
    "mistakes",
    "pictures",
    "predictions",
    "race",
    "rates",
    "roc",
    "saliency",
    "samples",
    "save",
    "show",
    "styled",
    "vitals",
]
