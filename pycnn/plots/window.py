"""Opening a window, which needs a display and a toolkit that matplotlib can use."""

from typing import cast

from pycnn.plots.style import Figure
from pycnn.support.errors import InputError


def show(fig: Figure) -> None:
    """Open a figure in a window, and wait until that is closed. A notebook shows it in place."""
    import matplotlib.pyplot as plt

    plt.figure(FigureClass=lambda **_: fig)  # type: ignore[arg-type]  # hands it over to pyplot
    plt.show()


def open_window(name: str, width: float, height: float) -> Figure:
    """A figure that can be shown, or an InputError that says why not."""
    import matplotlib.pyplot as plt  # importing it is what chooses a backend

    problem = InputError(
        "no window can be opened: there is no display, or Python lacks tkinter "
        "(python3-tk on Debian, python-tk in Homebrew)"
    )
    try:
        with plt.rc_context({"toolbar": "none", "figure.raise_window": False}):
            fig = plt.figure(name, (width, height), FigureClass=Figure, layout="constrained")
    except ImportError as error:
        raise problem from error
    if fig.canvas.required_interactive_framework is None:
        plt.close(fig)
        raise problem
    return cast(Figure, fig)
