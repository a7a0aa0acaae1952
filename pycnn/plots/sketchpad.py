"""A window in which to draw a digit with the mouse, and watch the net read it."""

from typing import Any

import numpy as np
from matplotlib.backend_bases import MouseButton
from PIL import Image, ImageDraw

from pycnn.datasets.pictures import prepare
from pycnn.inference.prediction import image_shape, output_names
from pycnn.net import Net
from pycnn.plots.inside import activation_panels
from pycnn.plots.style import Figure, label, styled
from pycnn.plots.tiles import show_picture
from pycnn.support import Array, InputError
from pycnn.tasks.classes import Classes, as_probabilities

SIDE, PEN, MAX_BARS = 280, 20, 10


class Sketchpad:
    """The left button draws; the right button or the C key clears."""

    @styled()
    def __init__(self, fig: Figure, net: Net) -> None:
        if net.task != Classes.name:
            raise InputError(
                f"drawing needs a net that tells classes apart, not one for {net.task}"
            )
        self.fig, self.net, self.shape = fig, net, image_shape(net)
        self.names = [label(name, 14) for name in output_names(net)]
        self.paper = Image.new("L", (SIDE, SIDE))
        self.pen_at: tuple[float, float] | None = None

        top, bottom = fig.subfigures(2, height_ratios=[1, 1]).flat  # type: ignore[union-attr]
        self.pad, seen, self.chart = top.subplots(1, 3, width_ratios=[2, 1, 2])
        longest = sorted(self.names, key=len)[-MAX_BARS:]  # for the layout to leave room for
        self.bars = self.chart.barh(range(len(longest)), 0, tick_label=longest)
        self.chart.set(xlim=(0, 1), xlabel="probability", title=" ")
        self.chart.invert_yaxis()

        blank = np.zeros(self.shape, np.uint8)
        hint = "Draw here. Right-click or C clears."
        self.images = [show_picture(self.pad, np.asarray(self.paper)[..., None], hint)]
        self.images.append(show_picture(seen, blank, "what the net sees"))
        panels = activation_panels(net, blank, aspect=1.6)
        for i, (title, picture) in enumerate(panels):
            ax = bottom.add_subplot(-(-len(panels) // 5), 5, i + 1)
            self.images.append(show_picture(ax, picture, title))

        fig.draw_without_rendering()
        fig.set_layout_engine("none")
        for event in ("button_press_event", "motion_notify_event", "button_release_event"):
            fig.canvas.mpl_connect(event, self._on_mouse)
        fig.canvas.mpl_connect("key_press_event", self._on_key)
        self._stale = True
        self.refresh()
        self._timer = fig.canvas.new_timer(interval=40)  # the mouse reports faster than we draw
        self._timer.add_callback(self.refresh)
        self._timer.start()

    @styled()
    def refresh(self) -> None:
        """Show what the net makes of the drawing, if that has changed."""
        if not self._stale:
            return
        self._stale = False
        seen = prepare(self.paper, self.shape, self.net.preparation)
        layers = [picture for _, picture in activation_panels(self.net, seen, aspect=1.6)]
        pictures = [_rgb(np.asarray(self.paper)[..., None]), _rgb(seen), *layers]
        for image, picture in zip(self.images, pictures, strict=True):
            image.set_data(picture)

        p = as_probabilities(self.net.outputs(seen)[0]) * seen.any()
        shown = np.sort(np.argsort(-p, kind="stable")[:MAX_BARS])
        for bar, i in zip(self.bars, shown, strict=True):
            bar.set_width(p[i])
        self.chart.set_yticks(range(len(shown)), [self.names[i] for i in shown])
        self.chart.set_title(f"{self.names[p.argmax()]} ({p.max():.0%})" if p.any() else "blank")
        self.fig.canvas.draw_idle()

    def _on_mouse(self, event: Any) -> None:
        pressed = event.name == "button_press_event"
        if pressed and event.button == MouseButton.RIGHT:
            self._clear()
        elif event.name == "button_release_event":
            self.pen_at = None
        elif event.inaxes is self.pad and (pressed or self.pen_at):
            here, pen = (event.xdata, event.ydata), ImageDraw.Draw(self.paper)
            pen.line([self.pen_at or here, here], fill=255, width=PEN)
            pen.circle(here, PEN / 2 - 1, fill=255)
            self.pen_at, self._stale = here, True

    def _on_key(self, event: Any) -> None:
        if event.key in ("c", "C"):
            self._clear()

    def _clear(self) -> None:
        self.paper, self._stale = Image.new("L", (SIDE, SIDE)), True


def _rgb(picture: Array) -> Array:
    return np.broadcast_to(picture, (*picture.shape[:2], 3))
