"""What a net can learn from images. Each task has the name by which `--task` chooses it.

base.py            what every task says: how labels are read, scored and shown. Start here.
classification.py  classification ("classes"), and multi-label classification ("tags")
regression.py      regression ("numbers"), and image to image ("pictures")
segmentation.py    segmentation ("masks")
metrics.py         precision, recall, F1 and AUC, for each class
intervals.py       the 95% interval of a score
maskvalues.py      which class each value or colour in a mask file stands for
"""

from pycnn.tasks.base import Description, Label, Metrics, Names, Task
from pycnn.tasks.classification import Classes, Tags
from pycnn.tasks.intervals import Interval, decimals
from pycnn.tasks.maskvalues import MaskValues
from pycnn.tasks.regression import Numbers, Pictures
from pycnn.tasks.segmentation import Masks, resized

__all__ = ["Description", "Label", "MaskValues", "Metrics", "Names", "Task", "resized"]

TASKS = {task.name: task for task in [Classes(), Numbers(), Tags(), Masks(), Pictures()]}
FILE_TASKS = [name for name in TASKS if name != "pictures"]  # those whose labels come from files
FORMATS = {name: spec for task in TASKS.values() for name, spec in task.formats.items()}
FORMATS |= dict.fromkeys(["balanced_accuracy", "precision", "recall", "specificity"], ".2%")
FORMATS |= {"rmse": ".4g", "count": ","}


def format_metric(name: str, value: float | None, ends: Interval = None) -> str:
    """A metric as text, with no more digits than the `ends` of the main metric's interval support.

    >>> format_metric("accuracy", 0.93878, [0.82, 0.98]), format_metric("mae", 1234.5, [1000, 1500])
    ('94%', '1200')
    """
    spec = FORMATS.get(name, ".3f")
    if value is None:
        return "undefined"
    if not ends or ends[0] == ends[1] or name == "count":
        return format(value, spec)
    digits = decimals(ends)
    if name in ("mae", "rmse", "psnr"):  # which have units, and keep two digits at the least
        digits = max(digits, decimals([0, abs(value) / 4 or 30]))
        return f"{round(value, digits):.{max(0, digits)}f}"
    digits = 2 if name == "r2" else max(2, digits)
    return f"{value:.{digits - 2}%}" if "%" in spec else f"{value:z.{digits}f}"


def format_interval(name: str, ends: Interval) -> str:
    """An interval as text: "82% to 98%"."""
    return " to ".join(format_metric(name, end, ends) for end in ends or []) or "undefined"


def spell(metrics: Metrics, ends: Interval) -> str:
    """Metrics as text: "iou 0.39, accuracy 80%"."""
    return ", ".join(f"{name} {format_metric(name, metrics[name], ends)}" for name in metrics)
