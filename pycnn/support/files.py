"""Reading files that may be damaged, and writing files so that they never are."""

import gzip
import math
import os
import secrets
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import numpy as np

from pycnn.support.arrays import Array
from pycnn.support.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """A file to write that takes the place of `path` only once it is whole and on the disk."""
    target = Path(path)
    draft = target.with_name(f".{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_file(path: PathLike, content: bytes) -> None:
    """Replace a file whole, or not at all."""
    with atomic_write(path) as file:
        file.write(content)


@contextmanager
def open_maybe_gzipped(path: PathLike) -> Iterator[IO[bytes]]:
    """A file's bytes, whether or not they are gzipped, and whatever its suffix says."""
    with Path(path).open("rb") as file:
        start = file.peek(64)
        if start.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
            raise InputError(f"{path} is a web page, not data; download it again")
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if start[:2] == b"\x1f\x8b" else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is truncated or damaged: {error}") from error


def read_npz(
    path: PathLike, *, limit: str, max_numbers: float = math.inf, max_bytes: float = math.inf
) -> dict[str, Array]:
    """The arrays of an .npz file. Their headers are checked before any memory is spent."""
    with open_maybe_gzipped(path):  # a missing file or a web page is reported as that
        pass
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
            sizes = [_size_of(archive, member) for member in members]
            numbers = sum(count * math.ceil(each / 8) for count, each in sizes)
            if numbers <= max_numbers and sum(count * each for count, each in sizes) <= max_bytes:
                return {
                    m.filename.removesuffix(".npy"): np.lib.format.read_array(archive.open(m))
                    for m in members
                }
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not an .npz file: {error}") from error
    raise InputError(f"{path} is too large: the limit is {limit}")


def map_npy(path: PathLike) -> Array:
    """An .npy file's array, still on the disk. Pickled objects cannot be mapped, so none run."""
    try:
        return np.lib.format.open_memmap(os.fspath(path), mode="r")
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or holds no plain array: {error}") from error


# What zipfile and NumPy's header parser raise between them when bytes are wrong.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, SyntaxError, OverflowError, tokenize.TokenError),
)


def _size_of(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[int, int]:
    """How many items an array has, and the bytes of each."""
    npy = np.lib.format
    with archive.open(member) as file:
        old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise ValueError(f"{member.filename} holds pickled objects, which could run code")
    if min(shape, default=0) < 0:
        raise ValueError(f"{member.filename} claims the shape {shape}")
    return math.prod(shape), dtype.itemsize
