"""What a net can learn from images. Each task has the name by which `--task` chooses it.

base.py            what every task says: how labels are read, scored and shown. Start here.
classification.py  classification ("classes"), and multi-label classification ("tags")
regression.py      regression ("numbers"), and image to image ("pictures")
segmentation.py    segmentation ("masks")
maskvalues.py      which class each value or colour in a mask file stands for
"""

from pycnn.tasks.base import Description, Label, Metrics, Names, Task
from pycnn.tasks.classification import Classes, Tags
from pycnn.tasks.maskvalues import MaskValues
from pycnn.tasks.regression import Numbers, Pictures
from pycnn.tasks.segmentation import Masks, resized

__all__ = ["Description", "Label", "MaskValues", "Metrics", "Names", "Task", "resized"]

TASKS = {task.name: task for task in [Classes(), Numbers(), Tags(), Masks(), Pictures()]}
FILE_TASKS = [name for name in TASKS if name != "pictures"]  # those whose labels come from files
FORMATS = {name: spec for task in TASKS.values() for name, spec in task.formats.items()}


def spell(metrics: Metrics) -> str:
    """Metrics as text: "iou 0.385, accuracy 80.20%"."""
    return ", ".join(f"{name} {value:{FORMATS[name]}}" for name, value in metrics.items())
