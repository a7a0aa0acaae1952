"""The one look of every image, and how users' text and whole figures get out unharmed."""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

import matplotlib
import matplotlib.figure
from matplotlib import font_manager, rcsetup, ticker
from matplotlib.artist import Artist
from matplotlib.axis import Axis

from pycnn.support import PathLike, atomic_write, require_one_of

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
SLIDE = (10.67, 6)  # inches, which come to a projector's 1280 x 720 pixels
FONTS = [  # each character comes from the first installed font that has it
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic"),
    *("Hiragino Sans", "Arial Unicode MS", "WenQuanYi Micro Hei", "Nirmala UI", "Segoe UI Emoji"),
]
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "figure.titlesize": 12,
    "font.size": 10,
    "grid.alpha": 0.3,
    "image.interpolation": "auto",  # sharp when enlarged, smooth when shrunk
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a class may be called $5
    "text.usetex": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in pycnn's look, and leave matplotlib's own settings as they were. Also a decorator."""
    with matplotlib.rc_context(STYLE | {"font.family": _installed_fonts()}):
        yield


class Figure(matplotlib.figure.Figure):
    """A Figure that keeps the look whenever it is drawn, and shows itself in a notebook."""

    def draw(self, renderer: Any) -> None:
        with styled():  # ticks are made at the last moment
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def figure(width: float, height: float, title: str = "") -> Figure:
    """An empty figure of so many inches. A long title is wrapped."""
    fig = Figure((width, height), dpi=120, layout="constrained")
    if title:
        fig.suptitle(textwrap.fill(label(title, 300), int(width * 9.5)))
    return fig


def save(fig: matplotlib.figure.Figure, path: PathLike) -> Path:
    """Write a PNG, SVG or PDF file, as the suffix says."""
    target = Path(path)
    require_one_of("kind of image", target.suffix.lower(), [".png", ".svg", ".pdf"])
    target.parent.mkdir(parents=True, exist_ok=True)
    with styled(), atomic_write(target) as file:
        # Signed, so that it is never taken for data.
        fig.savefig(file, format=target.suffix[1:].lower(), metadata={"Creator": "pycnn"})
    return target


def label(text: str, most: int = 24) -> str:
    """A user's text, with its middle cut if it is long, and an escape where no font would do."""
    if not (text.isascii() and text.isprintable()):
        fonts = [font_manager.get_font(font_manager.findfont(name)) for name in _installed_fonts()]
        text = "".join(
            c if any(font.get_char_index(ord(c)) for font in fonts) else ascii(c)[1:-1]
            for c in text
        )
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def line_style(i: int) -> dict[str, Any]:
    """The look of the i-th line: when the colours run out, the dashes change."""
    dashes = ["-", "--", ":", "-."][i // len(COLOURS) % 4]
    return {"color": COLOURS[i % len(COLOURS)], "linestyle": dashes}


def legend(fig: Figure, lines: Sequence[Artist], names: Sequence[str]) -> None:
    """Name the lines under the figure, which grows to make room, so that nothing is covered."""
    labels = [label(name, 80) for name in names]
    width, height = fig.get_size_inches()
    most_columns = max(1, width // (0.7 + 0.085 * max(map(len, labels))))
    rows = math.ceil(len(labels) / most_columns)
    fig.set_size_inches(width, height + 0.25 * rows)
    fig.legend(lines, labels, loc="outside lower center", ncols=math.ceil(len(labels) / rows))


def log_scale(axis: Axis, name: Literal["x", "y"] = "y") -> None:
    """Make an axis logarithmic and say so, after it has its data and its label."""
    axis.set_label_text(f"{axis.get_label_text()} (log scale)")
    axis.axes.set(**{f"{name}scale": "log"})
    low, high = axis.get_view_interval()
    subs = (1,) if high > 1000 * low else (1, 2, 5)  # ticks such as 0.02, 0.05, 0.1
    axis.set_major_locator(ticker.LogLocator(subs=subs) if high > 5 * low else ticker.AutoLocator())
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


@cache
def _installed_fonts() -> list[str]:
    return [name for name in FONTS if name in font_manager.get_font_names()]
