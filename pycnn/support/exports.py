"""The lists of layers, losses and trainers follow from what their modules export."""

import inspect
from collections.abc import Mapping
from typing import Any


def exported_subclasses(base: type, module: Mapping[str, Any]) -> tuple[Any, ...]:
    """The concrete subclasses of `base` in a module's `__all__`, in that order."""
    classes = filter(inspect.isclass, (module[name] for name in module["__all__"]))
    return tuple(c for c in classes if issubclass(c, base) and not inspect.isabstract(c))
