"""The process in which marking.py has one file checked.

It reports in lines of JSON, [name, reason], so that what is done survives a crash. The reason
is null until that class is checked, and empty if it passes. The name "" stands for the file.
"""

import faulthandler
import json
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from pycnn.checks import CheckError
from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.checks.cases import cases, classes_of, examples_of, items_in, without_helpers
from pycnn.checks.report import describe
from pycnn.checks.solution import Example, check_against
from pycnn.checks.trainers import new_trainer
from pycnn.models import usercode
from pycnn.support import InputError, Shape
from pycnn.trainers import Trainer

MAX_REASON = 1000  # characters


def main() -> None:
    """Run the job that the command line describes."""
    job, report, timeout = sys.argv[1:]
    del sys.argv[1:]  # the file may read its own command line
    faulthandler.dump_traceback_later(float(timeout) + 5, exit=True)  # in case the marker is killed
    with Path(report).open("w", buffering=1, encoding="ascii") as lines:

        def write(name: str, reason: str | None) -> None:
            lines.write(json.dumps([name, reason and reason[:MAX_REASON]]) + "\n")

        try:
            checks = _checks(**json.loads(job))
        except BaseException as error:  # SystemExit too
            checks = {}
            write("", describe(error))
        for name in checks:
            write(name, None)
        for name, check in checks.items():
            try:
                check()
                write(name, "")
            except BaseException as error:
                write(name, describe(error))
    os._exit(0)  # without waiting for any thread that the file started


def _checks(
    target: str, solution: str | None, assignment: str | None, sides: list[int] | None
) -> dict[str, Callable[[], None]]:
    shape, file = tuple(sides) if sides else None, usercode.file_of(target)
    marks: dict[str, Callable[[type], None]]  # for each class that the file must have
    if assignment:
        marks = {ASSIGNMENTS[assignment].name: partial(ASSIGNMENTS[assignment].mark, shape=shape)}
    elif solution:
        examples = _examples_in(solution).items()
        marks = {name: partial(check_against, examples=e, shape=shape) for name, e in examples}
    else:
        return {name: partial(_check, item, shape) for name, item in items_in(target).items()}
    classes = classes_of(file)

    def check(name: str) -> None:
        if name not in classes:
            raise CheckError(f"the file has no layer, loss or trainer of its own called {name}")
        marks.get(name, partial(_check, shape=shape))(classes[name])

    names = [*marks, *([] if assignment else _to_be_marked(classes))]
    chosen = target[len(file) + 1 :]
    return {name: partial(check, name) for name in ([chosen] if chosen else names)}


def _check(item: object, shape: Shape | None) -> None:
    for _, case in cases(item, shape):
        case()


def _to_be_marked(classes: dict[str, type]) -> dict[str, type]:
    return {name: kind for name, kind in without_helpers(classes).items() if name[0] != "_"}


def _examples_in(solution: str) -> dict[str, Sequence[Example]]:
    """What each class is compared with."""
    path, modules = list(sys.path), set(sys.modules)
    examples: dict[str, Sequence[Example]] = {
        name: [new_trainer(kind, {})] if issubclass(kind, Trainer) else examples_of(kind)
        for name, kind in _to_be_marked(classes_of(solution)).items()
    }
    if not examples:
        raise InputError("it defines no subclass of Layer, Loss or Trainer")
    sys.path[:] = path  # forget the solution's neighbours: a student may have files so named
    for name in set(sys.modules) - modules:
        if Path(solution).with_name(f"{name}.py").exists():
            del sys.modules[name]
    return examples


if __name__ == "__main__":
    main()
