"""The net for a run whose user named none: ResNet-18 for photos, and a preset for small images.

The net decides the size of the images, but only the loader can tell whether they are photos. So
the loader calls `NetChoice.size_for` as soon as it has looked at the files.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pycnn.datasets import Dataset
from pycnn.datasets.context import Size
from pycnn.models.pretrained import pretrained
from pycnn.net import Net
from pycnn.runs.defaults import SMALL_SIDE, look_up, size_for_resnet18
from pycnn.runs.recipe import Recipe
from pycnn.support import InputError, warn
from pycnn.tasks import TASKS, Task


class NetChoice:
    """What the user `asked` for, and the `recipe` that follows from the images seen so far."""

    def __init__(self, asked: Recipe, data_options: dict[str, Any]) -> None:
        self.asked = asked
        self.recipe = asked
        self.size = data_options.get("size") or 224  # one side, or both
        names_a_net = asked.net is not None or asked.source or asked.init
        self.is_open = not (names_a_net or data_options.get("gray"))

    def size_for(self, task: Task, own_size: Size, count: int) -> Size | None:
        """If the images are photos, choose their net, and give the size that it needs."""
        self.recipe = self.asked
        are_photos = min(max(own_size), np.max(self.size)) > SMALL_SIDE and min(own_size) >= 8
        if not (self.is_open and are_photos) or task.name == "pictures":
            return None
        if task.is_per_pixel and np.mod(self.size, 8).any():
            warn("training from scratch, as ResNet-18 in a U-Net wants a --size such as 128 or 256")
            return None
        if self.resnet18:
            self.recipe = replace(self.asked, source=self.resnet18)
            return size_for_resnet18(task, own_size, count)
        offline = look_up(task.name, "offline")
        self.recipe = replace(self.asked, net=offline["net"])
        if self.asked.augment is None:
            self.recipe = replace(self.recipe, augment=offline.get("augment"))
        return offline.get("size")

    def look_at(self, data: Dataset) -> None:
        """Choose for data that is loaded already. ResNet-18 takes bytes, or floats from 0 to 1."""
        images = data.train.images
        self.size = images.shape[1:3]
        if data.shape[2:] in [(1,), (3,)] and (
            images.dtype == np.uint8 or 0 <= images.min() <= images.max() <= 1
        ):
            self.size_for(TASKS[data.task], self.size, len(images))

    @cached_property
    def resnet18(self) -> Net | None:
        """The pretrained net; or None, with a warning, if its weights are not to be had."""
        try:
            return pretrained("resnet18")
        except InputError as error:
            if self.asked.fine_tune:
                raise
            warn(
                "training a net from scratch, which scores lower than the usual start from "
                f"ResNet-18, because pycnn {error}"
            )
            return None
