"""Opening a window, which needs a display and a toolkit that matplotlib can use."""

from collections.abc import Callable
from typing import cast

from pycnn.plots.style import Figure
from pycnn.support import InputError, root_cause

NO_WINDOW = (
    "no window can be opened: there is no display, or Python lacks tkinter "
    "(python3-tk on Debian, python-tk in Homebrew)"
)


def show(fig: Figure) -> None:
    """Open a figure in a window, and wait until that is closed. A notebook shows it in place."""
    import matplotlib.pyplot as plt

    _started(lambda: plt.figure(FigureClass=lambda **_: fig))  # type: ignore[arg-type]
    plt.show()


def open_window(name: str, width: float, height: float) -> Figure:
    """A figure that can be shown, or an InputError that says why not."""
    import matplotlib.pyplot as plt  # importing it is what chooses a backend

    size = (width, height)
    with plt.rc_context({"toolbar": "none", "figure.raise_window": False}):
        fig = _started(lambda: plt.figure(name, size, FigureClass=Figure, layout="constrained"))
    if fig.canvas.required_interactive_framework is None:
        plt.close(fig)
        raise InputError(NO_WINDOW)
    return fig


def _started(hand_to_pyplot: Callable[[], object]) -> Figure:
    try:
        return cast(Figure, hand_to_pyplot())
    except Exception as error:  # each toolkit has errors of its own, such as Tk's TclError
        raise InputError(f"{NO_WINDOW}; the cause is {root_cause(error)}") from error
