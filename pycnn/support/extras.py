"""The optional packages, which are imported only by the features that need them."""

import importlib
from typing import Any

from pycnn.support.errors import InputError


def require_extra(module: str, feature: str) -> Any:
    """The module, or an InputError that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{feature} needs {module.partition('.')[0]}, which is not installed; "
            'in a copy of pycnn, run: pip install ".[all]"'
        ) from error
