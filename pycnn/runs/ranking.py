"""Rankings that call a tie a tie, and the ranking of runs that have finished."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from pycnn.datasets.context import LoadContext, LoadOptions
from pycnn.loops.evaluation import evaluate
from pycnn.models.modelfile import load
from pycnn.runs.record import Record, folder_of, read_record, scores_of
from pycnn.runs.reloading import data_to_score
from pycnn.runs.run import Run
from pycnn.support import InputError, PathLike
from pycnn.tasks import TASKS

Row = dict[str, Any]


def ranked(rows: list[Row], is_tie: Callable[[Row, Row], bool]) -> list[Row]:
    """Give each row a `rank`, and a `tie` such as "1 to 3". The rows come best first.

    Those that tie with the best remaining row are put in the order of their `val_loss`, if any.
    """
    result: list[Row] = []
    while rows:
        tied = [row for row in rows if row is rows[0] or is_tie(rows[0], row)]
        rows = [row for row in rows if row not in tied]
        tie = f"{len(result) + 1} to {len(result) + len(tied)}" if len(tied) > 1 else None
        for row in sorted(tied, key=lambda row: row.get("val_loss") or 0):
            result.append({"rank": len(result) + 1, **row, "tie": tie})
    return result


def compare_runs(runs: Sequence[Run | PathLike], custom: Sequence[type] = ()) -> list[Row]:
    """Rank finished runs or their folders, which must have been scored on the same test examples.

    Two runs tie if their 95% intervals overlap.
    """
    records = dict(_named_record(run, i, custom) for i, run in enumerate(runs, 1))
    if len(records) < max(2, len(runs)):
        raise InputError("name two or more different runs, or else the data to train on")
    if len({record["test_hash"] for record in records.values()}) > 1:
        raise InputError(
            "these runs have different test images or labels, so their scores do not compare; "
            "score each on the same new images, with: pycnn evaluate RUN DATA"
        )
    rows = []
    for name, record in records.items():
        task = TASKS[record.get("task", "classes")]
        metric = task.main_metric
        stop = (record.get("best_epoch") or math.inf) + (record.get("patience") or 0)
        rows.append(
            {
                "name": name,
                "metric": metric,
                "score": record["test_measures"][metric],
                "interval": record["test_interval"],
                "epochs": min(record["epochs"], stop),
                "seconds": record["seconds"],
            }
        )
    rows.sort(key=lambda row: row["score"], reverse=not task.lower_is_better)
    return ranked(rows, _overlap)


def _overlap(a: Row, b: Row) -> bool:
    """Whether two runs' intervals overlap. A run without an interval may have any score."""
    lows, highs = zip(*(row["interval"] or [-math.inf, math.inf] for row in (a, b)), strict=True)
    return bool(max(lows) <= min(highs))


def _named_record(run: Run | PathLike, number: int, custom: Sequence[type]) -> tuple[str, Record]:
    """A finished run's name and record. A run from before format 4 is scored again."""
    if isinstance(run, Run):
        record = run.record
        name = str(run.folder or f"run {number}")
    else:
        record = read_record(run)
        name = str(folder_of(run))
    if record.get("status") != "finished":
        raise InputError(f"{name} is not a finished run; give several runs, or one data set")
    if "test_hash" not in record:
        net = load(name, custom=custom)
        data = data_to_score(net, name, None, LoadContext.progress, LoadOptions())
        record |= scores_of(evaluate(net, data))
    return name, record
