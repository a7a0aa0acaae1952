"""The public interface as lines of text.

To store a release's in tests/released/, run this file with that release's package on the path.
"""

import importlib.util
import inspect
import re

import pycnn.cli

MODULES = ["", ".datasets", ".schedules", ".plots", ".layers", ".losses", ".net", ".trainers"]
MODULES += [".checks", ".cli", ".presets"]


def arguments(name, function):
    for i, p in enumerate(inspect.signature(function).parameters.values()):
        place = "" if p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD) else f"{i}: "
        yield f"{name}({place}{p.name})"
        if p.default is not p.empty:
            yield f"{name}({p.name}=...)"
        if isinstance(p.default, int | float | str) and p.name != "stride":
            yield f"{name}({p.name}={p.default!r})"


def members(name, kind):
    """What a class and its instances have, less what comes from outside the package."""
    for base in (base for base in kind.__mro__ if base.__module__.startswith("pycnn")):
        targets = re.findall(r"^ +(self\.[^=(\n]*)=", inspect.getsource(base), re.MULTILINE)
        of_instances = re.findall(r"self\.(\w+)", " ".join(targets))
        for member in [*vars(base), *inspect.get_annotations(base), *of_instances]:
            if not member.startswith("_"):
                yield f"{name}.{member}"
                if inspect.isroutine(method := getattr(kind, member, None)) and callable(method):
                    yield from arguments(f"{name}.{member}", method)


def interface():
    for suffix in MODULES:
        if not importlib.util.find_spec(module_name := f"pycnn{suffix}"):
            continue
        module = importlib.import_module(module_name)
        for name in getattr(module, "__all__", ()):
            yield f"{module_name}.{name}"
            if inspect.isclass(value := getattr(module, name)):
                yield from members(name, value)
            elif inspect.isclass(result := getattr(value, "__annotations__", {}).get("return")):
                yield from members(f"{name}()", result)
            if callable(value) and not name.endswith("Error"):
                yield from arguments(name, value)
    net = pycnn.Net((1,), [pycnn.Dense(1)])
    if hasattr(net, "footprint"):
        yield from members("Net.footprint", type(net.footprint))
    for name, command in pycnn.cli.pycnn.commands.items():
        yield f"pycnn {name}"
        for p in command.params:
            yield from (f"pycnn {name} {o}" for o in (*p.opts, *p.secondary_opts) if o[0] == "-")


if __name__ == "__main__":
    print(*sorted(set(interface())), sep="\n")
