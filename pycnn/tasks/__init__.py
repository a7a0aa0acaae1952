"""What a net can learn from images, with one file for each task. Start with base.py."""

from pycnn.tasks.base import Description, Label, Metrics, Names, Task
from pycnn.tasks.classes import Classes
from pycnn.tasks.masks import Masks, resized
from pycnn.tasks.maskvalues import MaskValues
from pycnn.tasks.numbers import Numbers
from pycnn.tasks.pictures import Pictures
from pycnn.tasks.tags import Tags

__all__ = [
    "FILE_TASKS",
    "FORMATS",
    "TASKS",
    "Description",
    "Label",
    "MaskValues",
    "Metrics",
    "Names",
    "Task",
    "resized",
    "spell",
]

TASKS: dict[str, Task] = {t.name: t for t in (Classes(), Numbers(), Tags(), Masks(), Pictures())}
FILE_TASKS = [name for name in TASKS if name != "pictures"]  # those whose labels come from files
FORMATS = {name: spec for task in TASKS.values() for name, spec in task.formats.items()}


def spell(measures: dict[str, float]) -> str:
    """Metrics as text: "iou 0.385, accuracy 80.20%"."""
    return ", ".join(f"{name} {value:{FORMATS[name]}}" for name, value in measures.items())
