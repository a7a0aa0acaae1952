"""Data in, matplotlib Figure out. A Figure shows in a notebook, and `save` writes it anywhere.

Only the two windows use pyplot, so nothing else needs a display or touches the backend.
"""

from pycnn.plots.curves import loss_curves, vitals
from pycnn.plots.inside import activations, filters, saliency
from pycnn.plots.races import race, rates
from pycnn.plots.sheets import confusion, mistakes, predictions, samples
from pycnn.plots.style import COLOURS, figure, save, styled

__all__ = [
    "COLOURS",
    "activations",
    "confusion",
    "figure",
    "filters",
    "loss_curves",
    "mistakes",
    "predictions",
    "race",
    "rates",
    "saliency",
    "samples",
    "save",
    "styled",
    "vitals",
]
