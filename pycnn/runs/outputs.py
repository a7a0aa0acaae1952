"""No output may take the place of a model, a run's file or an input."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from pycnn.datasets.tree import is_ours
from pycnn.runs.record import RUN_FILES
from pycnn.support.errors import InputError
from pycnn.support.files import PathLike


def require_harmless_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse to write the file `path` if that would lose something. `inputs` may be folders.

    An earlier plot or table of answers may be replaced, unless it is named as an input.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; the output needs the name of a file")
    if loss := _what_is_lost(target, [Path(source) for source in inputs]):
        raise InputError(f"{target} would replace {loss}; give the output another name")


def _what_is_lost(target: Path, inputs: list[Path]) -> str | None:
    name = target.name.lower()
    if name in RUN_FILES and any((target.parent / file).exists() for file in RUN_FILES[:2]):
        return "one of a run's files"
    if not target.exists():
        return None
    if _is_model(target):
        return "a model"
    places = [target]
    if name in RUN_FILES or not is_ours(target):  # then it counts if it lies in an input folder
        places += [*target.resolve().parents, *(target.parent.resolve() / name).parents]
    if any(source.exists() and source.samefile(place) for source in inputs for place in places):
        return "one of the inputs"
    return None


def _is_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "config.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False
