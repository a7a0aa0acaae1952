"""The public interface as lines of text. `python -m tests.interface` prints them for a release."""

import importlib
import inspect

MODULES = ["", ".datasets", ".schedules", ".plots", ".layers", ".losses", ".net", ".trainers"]
MODULES += [".checks", ".cli"]


def arguments(name, function):
    for i, p in enumerate(inspect.signature(function).parameters.values()):
        place = "" if p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD) else f"{i}: "
        is_plain = isinstance(p.default, int | float | str) and p.name != "stride"
        yield f"{name}({place}{p.name}{f'={p.default!r}' * is_plain})"


def interface():
    for module in (importlib.import_module(f"pycnn{suffix}") for suffix in MODULES):
        for name in module.__all__:
            yield f"{module.__name__}.{name}"
            if callable(value := getattr(module, name)) and not name.endswith("Error"):
                yield from arguments(name, value)
    for name, command in importlib.import_module("pycnn.cli").pycnn.commands.items():
        yield from (f"pycnn {name} {o}" for p in command.params for o in p.opts if o[0] == "-")


if __name__ == "__main__":
    print(*sorted(set(interface())), sep="\n")
