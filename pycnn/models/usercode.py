"""A student's own file. It runs only when the student names it, never because a model does."""

import hashlib
import importlib.util
import sys
import threading
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from pycnn.support import InputError, PathLike, require_one_of

PREFIX = "pycnn_user_"  # so that a file called random.py hides nothing
_lock = threading.RLock()


def is_reference(text: str) -> bool:
    """Whether the text is FILE.py:NAME, or FILE.py with the name forgotten."""
    return file_of(text).lower().endswith(".py")


def file_of(reference: str) -> str:
    """The FILE.py of FILE.py:NAME."""
    return reference if reference.lower().endswith(".py") else reference.rpartition(":")[0]


def lookup(reference: str) -> object:
    """What FILE.py:NAME stands for."""
    file = file_of(reference)
    module, name = _run(file), reference[len(file) + 1 :]
    if not hasattr(module, name):
        lists = [n for n, value in vars(module).items() if isinstance(value, list | tuple)]
        own = [kind.__name__ for kind in classes_in([file]) if kind.__module__ == module.__name__]
        require_one_of("name", reference, [f"{file}:{n}" for n in [*own, *lists]])
    return getattr(module, name)


def classes_in(files: Iterable[PathLike]) -> list[type]:
    """The classes that these files define or import, other than pycnn's."""
    values = [value for file in files for value in vars(_run(file)).values()]
    return [v for v in values if isinstance(v, type) and not v.__module__.startswith("pycnn.")]


def _run(file: PathLike) -> ModuleType:
    path = Path(file).expanduser().resolve()
    name = PREFIX + hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]
    with _lock:
        if name not in sys.modules:
            loader = SourceFileLoader(name, str(path)) if path.suffix.lower() == ".py" else None
            spec = importlib.util.spec_from_file_location(name, path, loader=loader)
            if spec is None or spec.loader is None:
                raise InputError(f"{file} is not a Python file")
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            sys.path.append(str(path.parent))  # it may import its neighbours
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
