"""The outcome of `compare`: each candidate's histories, and their ranking."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pycnn.support import format_table
from pycnn.tasks import TASKS
from pycnn.training.history import History, shown


@dataclass
class Candidate:
    """One trainer, learning rate and net, and how it did with each seed."""

    name: str
    trainer: str
    net: str
    learning_rate: float
    histories: list[History] = field(default_factory=list, repr=False)  # one for each seed
    diverged: int = 0  # with how many seeds
    seconds: float = 0  # for all of them
    task: str = "classes"

    def result(self) -> dict[str, Any]:
        """Its row of the table: means over the seeds, and the headline's standard deviation."""
        headline = f"val_{TASKS[self.task].main_metric}"
        row = {key: getattr(self, key) for key in ("name", "trainer", "net", "learning_rate")}
        row |= {headline: None, "spread": None, "val_loss": None}
        if not self.diverged:
            score = np.array([history.last(headline) for history in self.histories])
            loss = np.array([history.last("val_loss") for history in self.histories])
            row |= {headline: float(score.mean()), "val_loss": float(loss.mean())}
            row["spread"] = float(score.std(ddof=1)) if len(score) > 1 else None
        seeds = len(self.histories)
        return row | {"diverged": self.diverged, "seeds": seeds, "seconds": self.seconds / seeds}


@dataclass
class Comparison:
    """The candidates, in the order in which they were given."""

    candidates: list[Candidate]
    baseline_measures: dict[str, float] = field(default_factory=dict)  # in validation

    @property
    def entrants(self) -> list[Candidate]:
        """Another name for `candidates`."""
        return self.candidates

    def __repr__(self) -> str:
        return self.table()

    def ranking(self) -> list[dict[str, Any]]:
        """Their results, the best in validation first and the diverged last."""
        rows, task = [c.result() for c in self.candidates], TASKS[self.candidates[0].task]
        sign, key = 1 if task.lower_is_better else -1, f"val_{task.main_metric}"
        rows.sort(key=lambda r: (r["diverged"], sign * (r[key] or 0), r["val_loss"] or 0))
        return [{"rank": i + 1, **row} for i, row in enumerate(rows)]

    def table(self) -> str:
        """The ranking as text."""
        name = TASKS[self.candidates[0].task].main_metric
        lines = [["rank", "name", "learning rate", f"val {name}", "spread", "val loss", "seconds"]]
        for r in self.ranking():
            scores = [f"diverged {r['diverged']}/{r['seeds']}", "", ""]
            if not r["diverged"]:
                spread = "" if r["spread"] is None else shown(name, r["spread"])
                scores = [shown(name, r[f"val_{name}"]), spread, f"{r['val_loss']:.4g}"]
            rate, seconds = f"{r['learning_rate']:g}", f"{r['seconds']:.1f}"
            lines.append([str(r["rank"]), r["name"], rate, *scores, seconds])
        if name in self.baseline_measures:
            lines.append(
                ["", "baseline", "", shown(name, self.baseline_measures[name]), "", "", ""]
            )
        return format_table(lines, left=2)
