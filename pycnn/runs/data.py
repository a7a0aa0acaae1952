"""Loading a run's data in the shape that its net needs, and settling the three splits."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pycnn import datasets
from pycnn.datasets import Dataset, Part
from pycnn.datasets.catalog import known_name
from pycnn.datasets.context import LoadContext, LoadOptions, Progress, SizeRule
from pycnn.datasets.listing import expanded, in_order
from pycnn.datasets.splitting import hold_out
from pycnn.loops.prediction import image_shape
from pycnn.loops.preparing import validation_indices
from pycnn.models.pretrained import is_pretrained
from pycnn.net import Net
from pycnn.runs.defaults import size_for_resnet18
from pycnn.support import Array, InputError, PathLike, require_one_of
from pycnn.tasks import TASKS


@dataclass(frozen=True)
class DataOptions(LoadOptions):
    """All that it takes to load a run's data again: its name or path, and keywords of `load`."""

    data: str = ""
    size: int | tuple[int, int] | None = None
    gray: bool = False
    limit: int | None = None
    preparation: str = "resize"
    channels: int | None = None
    split: str = "blocks"
    draft: bool = True

    def load(self, progress: Progress, net: Net | None = None, **keywords: Any) -> Dataset:
        """The data. A `net` that was trained on it says what its pixels and mask values mean."""
        keywords |= vars(self)
        if net:
            keywords |= {
                key: getattr(net, key) for key in ("pixel_min", "pixel_max", "mask_values")
            }
        return datasets.load(keywords.pop("data"), progress=progress, **keywords)


DATA_OPTIONS = ("size", "gray", "limit", "whole", "crop", "split", *vars(LoadOptions()))


def absolute(data: PathLike) -> str:
    """A data set's name, or a path that leads to the same place from any folder."""
    return known_name(data) or str(expanded(data).resolve())


def load_data(
    data: Dataset | PathLike,
    trained: Net | None,
    progress: Progress,
    size_rule: SizeRule = LoadContext.size_rule,
    whole: bool = False,
    crop: bool = False,
    **given: Any,
) -> tuple[DataOptions, Dataset]:
    """How to load the data again, and the data. `trained` is the net of --from, if there is one."""
    options = DataOptions(**given)
    if options.task:
        require_one_of("task", options.task, TASKS)
    if isinstance(data, Dataset):
        for name, value in (given | {"crop": crop}).items():
            if value and name not in ("limit", "task"):
                raise InputError(f"{name} is for data that is loaded; give it to datasets.load")
        if options.task not in (None, data.task):
            raise InputError(f"these labels are {data.task}; give task to load or from_arrays")
        return options, data if options.limit is None else data.limit(options.limit)
    if isinstance(data, Path):
        data = str(expanded(data).absolute())  # so that Path("mnist") is a folder, not a name
    if not isinstance(data, str):
        raise InputError("data must be a name, a path, or Dataset.from_arrays(images, labels)")

    options = replace(options, data=data)
    if trained:
        options = _as_the_net_takes_it(options, trained, whole)
    if is_pretrained(trained):
        size_rule = size_for_resnet18
    if crop:
        options = replace(options, preparation="crop")
    loaded = options.load(progress, size_rule=size_rule)
    options = replace(options, size=loaded.train.images.shape[1:3])
    if trained and trained.classes == loaded.classes and trained.pixel_max > loaded.pixel_max:
        loaded = options.load(progress, trained)  # on the scale that the net was trained on
    paths: dict[str, Any] = {"data": absolute(data)}
    for name in ("labels", "val", "test"):
        if given.get(name):
            paths[name] = str(expanded(given[name]).resolve())
    return replace(options, **paths), loaded


def _as_the_net_takes_it(options: DataOptions, net: Net, whole: bool) -> DataOptions:
    """The options, with the size, the colour and the preparation of the net's own images."""
    height, width, channels = image_shape(net)
    if options.gray and channels == 3:
        raise InputError("--from sets the colour of the images; leave out --gray")
    if is_pretrained(net):  # it takes images of any size, and does better on whole ones
        return replace(options, channels=channels)
    size = options.size or (height, width)
    preparation = net.preparation
    if whole or (preparation == "digit" and any(np.resize(size, 2) != 28)):
        preparation = "resize"
    return replace(options, size=size, preparation=preparation, channels=channels)


# A net that goes on from a trained one must not be scored on what that one was trained on.
# `seen` has the hashes of those examples, and they all stay in the training split.


def with_unseen_test(data: Dataset, seen: Array) -> Dataset:
    """The data, with a new test split if the one that pycnn made has `seen` examples."""
    if not (data.held_out and data.related_to(seen, data.test).any()):
        return data
    examples = concatenate(data.train, data.test)
    is_test = _hold_out_unseen(examples, data.related_to(seen, examples), len(data.test))
    note = "the test split is taken from examples that the net of --from was not trained on"
    return replace(
        data, train=examples.take(~is_test), test=examples.take(is_test), notes=[*data.notes, note]
    )


def with_validation_split(data: Dataset, seen: Array) -> Dataset:
    """The data, with its validation examples chosen for good: a tenth, and 5,000 at most.

    None of them is `seen`.
    """
    is_validation = np.isin(range(len(data.train)), validation_indices(data)[1])
    is_seen = data.related_to(seen, data.train)
    if np.any(is_validation & is_seen):
        is_validation = _hold_out_unseen(data.train, is_seen, is_validation.sum())
    return replace(data, train=replace(data.train, is_validation=is_validation))


def _hold_out_unseen(examples: Part, is_seen: Array, count: int) -> Array:
    """Hold out `count` unseen examples, but leave a third of those for the other splits."""
    unseen = examples.take(~is_seen)
    is_held_out = ~is_seen
    if unseen:
        is_held_out[~is_seen] = hold_out(unseen, min(count, 2 * len(unseen) // 3))
    if not is_held_out.any():
        raise InputError(
            f"the net of --from was trained on all but {len(unseen):,} of these examples or on "
            "their groups, which leaves too few to score on; "
            "add new images, or give others to --val and --test"
        )
    return is_held_out


def concatenate(*splits: Part) -> Part:
    """The examples of all these splits. Files come in the order in which they are loaded."""
    names = set.intersection(*(set(split._arrays) for split in splits))
    arrays = {name: np.concatenate([split._arrays[name] for split in splits]) for name in names}
    files = [file for split in splits for file in split.files or []]
    if not files:
        return Part(**arrays, files=None)
    order = sorted(range(len(files)), key=lambda i: in_order(files[i]))
    return Part(**arrays, files=files).take(np.array(order))
