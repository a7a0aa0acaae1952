"""A U-Net around a trained classifier, so that segmentation too can start from trained weights.

The classifier's layers are the *encoder*. They fall into stages, and each stage halves the image.
The *decoder* is new. At each level it joins the stage's own features to the coarser ones that come
up from the level below, mixes the two with a convolution, and doubles the size:

    image                                                             output layer
      stage 1 (1/2 of the size) ------------------------------> join, mix, double
        stage 2 (1/4) ----------------------------------> join, mix, double
          ...                                        ...
            stage 5 (1/32) -------------------> mix, double
"""

from collections.abc import Sequence

from pycnn.layers import BatchNorm, Concat, Conv, Frozen, Layer, ReLU, Upsample
from pycnn.layers.chain import params_of
from pycnn.net.tracing import survey
from pycnn.support import InputError, Shape, warn

# The filters and the kernel size with which each level mixes, from the finest to the coarsest.
DECODER = [(16, 1), (32, 3), (48, 3), (64, 3), (64, 1)]
ENCODER_RATE = 0.005  # times the learning rate: a new decoder needs far larger steps


def unet(classifier: Sequence[Layer], shape: Shape, frozen: bool) -> list[Layer]:
    """The hidden layers of a U-Net for images of this shape, from a classifier's hidden layers."""
    levels = list(zip(_stages(classifier, shape), DECODER, strict=False))
    deeper: list[Layer] = []
    for stage, (filters, size) in reversed(levels):
        if frozen:
            stage = [Frozen(stage)]
        else:
            for param in params_of(stage):
                param.rate_mul = ENCODER_RATE
        join = [Concat([[], deeper])] if deeper else []
        mix = [Conv(filters, size, pad=size // 2, bias=False), BatchNorm(), ReLU()]
        deeper = [*stage, *join, *mix, Upsample()]
    return deeper


def _stages(classifier: Sequence[Layer], shape: Shape) -> list[list[Layer]]:
    """The layers in runs that each halve the image, as far as Upsample can undo that."""
    stages: list[list[Layer]] = [[]]
    for visit in survey(classifier, shape):
        if visit.depth > 0:
            continue
        if visit.y.ndim < 4:  # it is no longer an image
            break
        _, height, width, _ = visit.y.shape
        if visit.input_shape[:2] == (2 * height, 2 * width):
            stages.append([])
        elif visit.input_shape[:2] != (height, width):
            warn(
                f"the U-Net has only {len(stages) - 1} levels, as the trained net does not halve "
                f"{visit.input_shape} exactly; ResNet-18 wants sides that are multiples of 32"
            )
            break
        stages[-1].append(visit.layer)
    if len(stages) == 1:
        raise InputError(f"this net does not halve images of {shape}, so it cannot be in a U-Net")
    stem, first, *others = stages  # the stem keeps the image's size
    return [stem + first, *others]
