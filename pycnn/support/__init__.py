"""Plumbing that the whole package uses: errors, array types, files, tables and signals."""

from pycnn.support.arrays import Array, Generator, RunLengths, Shape
from pycnn.support.errors import (
    DivergedError,
    InputError,
    prefixed,
    reported,
    require_extra,
    require_flag,
    require_number,
    require_one_of,
    require_whole,
    root_cause,
    warn,
)
from pycnn.support.files import (
    PathLike,
    atomic_write,
    map_npy,
    open_maybe_gzipped,
    read_npz,
    write_file,
)
from pycnn.support.interrupts import uninterrupted
from pycnn.support.text import (
    YES_OR_NO,
    csv_bytes,
    format_table,
    in_one_spelling,
    natural_order,
    number,
    plain,
    visible,
)

__all__ = [
    "YES_OR_NO",
    "Array",
    "DivergedError",
    "Generator",
    "InputError",
    "PathLike",
    "RunLengths",
    "Shape",
    "atomic_write",
    "csv_bytes",
    "format_table",
    "in_one_spelling",
    "map_npy",
    "natural_order",
    "number",
    "open_maybe_gzipped",
    "plain",
    "prefixed",
    "read_npz",
    "reported",
    "require_extra",
    "require_flag",
    "require_number",
    "require_one_of",
    "require_whole",
    "root_cause",
    "uninterrupted",
    "visible",
    "warn",
    "write_file",
]
