"""Checks for a layer or a trainer of your own. They raise CheckError, with the likely cause."""

from pycnn.checks.layers import check_layer
from pycnn.checks.report import CheckError
from pycnn.checks.trainers import check_trainer

__all__ = ["CheckError", "check_layer", "check_trainer"]
