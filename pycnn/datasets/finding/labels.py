"""From the text of cells or names to the labels of a task."""

import re
from dataclasses import replace
from statistics import median

from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.imagetable import Row
from pycnn.datasets.table import LABEL_NAMES
from pycnn.datasets.tree import File
from pycnn.tasks import TASKS
from pycnn.tasks.base import Label


def candidates(draft: Candidate) -> list[Candidate]:
    """One for the task that is given, or else one for each task that the labels look like."""
    found = _for_task(draft, draft.options.task or "classes")
    if draft.options.task:
        return [found]
    return [found if task == "classes" else _for_task(draft, task) for task in _tasks(found)]


def _for_task(draft: Candidate, task: str) -> Candidate:
    """The cells of all splits are read together, so that they have one encoding."""
    texts = [row.label for row in draft.rows]
    labels = TASKS[task].labels_in(draft.columns, texts, lambda i: draft.rows[i].line)
    rows: dict[File, Row] = {}
    skipped = dict(draft.skipped)
    for row, label in zip(draft.rows, labels, strict=True):
        if row.file in rows and rows[row.file].label != label:
            label = rows[row.file].label + label  # an image in several rows has all their labels
        if set(label).isdisjoint(draft.options.ignore):
            rows[row.file] = row._replace(label=label)
        else:
            skipped[str(row.file)] = f"labelled {label[0]}, which is ignored"
    options = replace(draft.options, task=task)
    return replace(draft, rows=list(rows.values()), options=options, skipped=skipped)


def _tasks(classes: Candidate) -> list[str]:
    """The tasks that these labels look like, the likeliest first."""
    names: list[Label] = [(name,) for name in classes.counts]
    text = "".join(classes.counts)
    if classes.layout == "table" and classes.rows:
        sizes = [len(row.label) for row in classes.rows]
        if "|" in text or median(sizes) > 1:
            return ["tags"]
        words = set[str]().union(*TASKS["tags"].labels_in([""], names, str))
        if len(words) < len(names) or sizes.count(1) < 0.9 * len(sizes) - 1:
            return ["tags", "classes"]
    is_explicit = classes.layout == "folders" or classes.columns[0].lower() in LABEL_NAMES
    is_varied = re.search("[.,]", text) or (len(names) > 15 and not is_explicit)
    return (
        ["numbers", "classes"] if is_varied and re.fullmatch(r"[-+\d.,e]*\d", text) else ["classes"]
    )
