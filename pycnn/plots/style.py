"""What all figures share: their look, their layout, their legends, and how they are saved."""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import matplotlib.figure
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler

from pycnn.support import PathLike, atomic_write, require_one_of

Item = TypeVar("Item")

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
SLIDE_WIDTH = 10.67  # inches: 10.67 x 6 come to a projector's 1280 x 720 pixels
WANTED_FONTS = [  # each character comes from the first installed font that has it
    "DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic",
    "Hiragino Sans", "Arial Unicode MS", "WenQuanYi Micro Hei", "Nirmala UI", "Segoe UI Emoji",
]  # fmt: skip
FONTS = [name for name in WANTED_FONTS if name in font_manager.get_font_names()]
STYLE: dict[Any, Any] = {
    # When the colours of the lines run out, their dashes change.
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":", "-."]) * cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "font.family": FONTS,
    "font.size": 10,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a class may be called $5
    "text.usetex": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in pycnn's look, and leave matplotlib's own settings as they were. Also a decorator."""
    with matplotlib.rc_context(STYLE):
        yield


class Figure(matplotlib.figure.Figure):
    """A Figure that keeps the look whenever it is drawn, and shows itself in a notebook."""

    @styled()  # because matplotlib makes the ticks only now
    def draw(self, renderer: Any) -> None:
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


@styled()
def figure(width: float, height: float, title: str = "") -> Figure:
    """An empty figure of so many inches. A long title is wrapped."""
    fig = Figure((width, height), dpi=120, layout="constrained")
    if title:
        fig.suptitle(textwrap.fill(legible(title, 300), int(width * 9.5)))
    return fig


@styled()
def save(fig: matplotlib.figure.Figure, path: PathLike) -> Path:
    """Write a PNG, SVG or PDF file, as the suffix says."""
    path = Path(path)
    suffix = path.suffix.lower()
    require_one_of("kind of image", suffix, [".png", ".svg", ".pdf"])
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        # By the creator's name, pycnn knows its own figures and never takes them for data.
        fig.savefig(file, format=suffix[1:], metadata={"Creator": "pycnn"})
    return path


def add_grid(fig: matplotlib.figure.FigureBase, count: int, columns: int) -> list[Axes]:
    """Add `count` axes in rows of `columns`. The last row may be short."""
    return [fig.add_subplot(math.ceil(count / columns), columns, i + 1) for i in range(count)]


def add_legend(fig: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Put a legend under the figure, which grows to make room, so that nothing is covered."""
    labels = [legible(name, 80) for name in names]
    width, height = fig.get_size_inches()
    column_width = 0.7 + 0.085 * max(map(len, labels))  # inches
    columns = max(1, int(width / column_width))
    fig.set_figheight(height + 0.25 * math.ceil(len(labels) / columns))
    fig.legend(handles, labels, loc="outside lower center", ncols=columns)


def legible(text: str, length: int = 14) -> str:
    """A user's text, made fit for a figure: if it is longer than `length`, its middle is left out.

    >>> legible("a class with a long name")
    'a class…g name'
    """
    text = "".join(map(_escaped, text))
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


def _escaped(character: str) -> str:
    r"""The character, or an escape such as \u732b if no installed font has it."""
    for name in FONTS:
        if font_manager.get_font(font_manager.findfont(name)).get_char_index(ord(character)):
            return character
    return ascii(character)[1:-1]


def evenly_spaced(items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` of the items, from the first to the last, for a figure that cannot show all."""
    return [items[round(i)] for i in np.linspace(0, len(items) - 1, min(count, len(items)))]
