"""Checks for a layer, a loss or a trainer of your own. A CheckError gives the likely cause."""

from pycnn.checks.layers import check_layer
from pycnn.checks.losses import check_loss
from pycnn.checks.report import CheckError
from pycnn.checks.trainers import check_trainer

__all__ = ["CheckError", "check_layer", "check_loss", "check_trainer"]
