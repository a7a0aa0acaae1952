"""Where results go, and that none takes the place of a model, a run's file or an input."""

import itertools
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pycnn.datasets.tree import RUN_FILES, is_signed
from pycnn.support import InputError, PathLike


def name_of(data: str, what: str) -> str:
    """A folder's name that any system accepts."""
    return re.sub(r"[^\w-]+", "_", f"{Path(data).name.partition('.')[0]}-{what.lower()}")


def numbered(name: str) -> Iterator[Path]:
    """The folders to try, in turn."""
    return (Path("runs", f"{name}-{n}") for n in itertools.count(1))


def fresh_folder(out: Path | None, name: str, result: str) -> Path:
    """A folder that can be written to and has no `result` file: `out`, or the next free one."""
    if out is None:
        folder = next(place for place in numbered(name) if not place.exists())
        try:
            folder.mkdir(parents=True)
        except FileExistsError:  # another process was quicker, or runs is no folder
            if not folder.exists():
                raise
            return fresh_folder(out, name, result)
        return folder
    if (out / result).exists():
        raise InputError(f"{out} already holds a {result}; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()
    return out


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
    if name in RUN_FILES or not is_signed(target):  # then it counts if it lies in an input folder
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
