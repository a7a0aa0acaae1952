"""A student's own file. It runs only when the student names it, never because a model does."""

import hashlib
import sys
import threading
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from pycnn.support import InputError, PathLike, require_one_of

PREFIX = "pycnn_user_"  # of the module's name, so that a file called random.py hides nothing
_lock = threading.RLock()


def is_reference(text: str) -> bool:
    """Whether the text is FILE.py:NAME, or FILE.py with the name forgotten."""
    return file_of(text).lower().endswith(".py")


def file_of(reference: str) -> str:
    """The FILE.py of FILE.py:NAME."""
    return reference if reference.lower().endswith(".py") else reference.rpartition(":")[0]


def lookup(reference: str) -> object:
    """What FILE.py:NAME stands for. A wrong name is refused with the file's classes and lists."""
    file = file_of(reference)
    name = reference.removeprefix(f"{file}:")
    module = _import(file)
    if not hasattr(module, name):
        classes = [c.__name__ for c in classes_in([file]) if c.__module__ == module.__name__]
        lists = [key for key, value in vars(module).items() if isinstance(value, list | tuple)]
        require_one_of("name", reference, [f"{file}:{key}" for key in classes + lists])
    return getattr(module, name)


def classes_in(files: Iterable[PathLike]) -> list[type]:
    """The classes that these files define or import, other than pycnn's."""
    values = [value for file in files for value in vars(_import(file)).values()]
    return [v for v in values if isinstance(v, type) and not v.__module__.startswith("pycnn.")]


def _import(file: PathLike) -> ModuleType:
    """The file as a module. It runs once, and again only after its content has changed."""
    path = Path(file).expanduser().resolve()
    name = PREFIX + hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]
    if path.suffix.lower() != ".py":
        raise InputError(f"{file} is not a Python file")
    with _lock:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            sys.path.append(str(path.parent))  # it may import its neighbours
            try:
                SourceFileLoader(name, str(path)).exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
