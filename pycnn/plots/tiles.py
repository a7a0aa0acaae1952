"""Small images: one on an axes, or many as one mosaic."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from pycnn.support import Array

SIGNED = colormaps["RdBu_r"]


def show_picture(ax: Axes, picture: Array, title: str = "") -> AxesImage:
    """Draw (H, W, 1, 3 or 4) bytes or fractions, with no axes around them."""
    ax.set_axis_off()
    ax.set_title(title, pad=3)
    if picture.dtype != np.uint8:
        picture = np.rint(255 * picture.clip(0, 1)).astype(np.uint8)
    return ax.imshow(np.repeat(picture, 3, axis=2) if picture.shape[2] == 1 else picture)


def coloured(values: Array) -> Array:
    """Add an axis of red, green and blue: 0 is pale, positive is red and negative blue."""
    fractions = values.astype(np.float64) / (float(np.abs(values).max()) or 1)
    return np.asarray(SIGNED(0.5 + fractions / 2)[..., :3])


def colour_bar(fig: Figure, name: str) -> None:
    """The key to `coloured`, beside all of the figure's panels."""
    key = ScalarMappable(Normalize(-1, 1), SIGNED)
    bar = fig.colorbar(key, ax=fig.axes, shrink=0.7, pad=0.02, panchor=False, ticks=[-1, 0, 1])
    bar.set_label(f"{name} / the largest in its panel")


def mosaic(tiles: Array, columns: int | None = None, *, aspect: float = 4) -> Array:
    """Lay (count, H, W, 3) fractions out on a grey ground, about `aspect` times wider than tall."""
    count, height, width, _ = tiles.shape
    if columns is None:
        rows = max(1, round(math.sqrt(count * width / height / aspect)))
        columns = math.ceil(count / rows)
    rows, zoom = math.ceil(count / columns), max(1, 24 // max(height, width))
    tiles = tiles.repeat(zoom, axis=1).repeat(zoom, axis=2)  # so that the lines between are thin
    unused = [(0, rows * columns - count), (0, 1), (0, 1), (0, 0)]
    cells = np.pad(tiles, unused, constant_values=0.75)
    grid = cells.reshape(rows, columns, *cells.shape[1:]).swapaxes(1, 2)
    sheet = grid.reshape(rows * cells.shape[1], -1, 3)
    return np.pad(sheet, [(1, 0), (1, 0), (0, 0)], constant_values=0.75)
