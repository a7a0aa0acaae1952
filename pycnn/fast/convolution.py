"""Which of the two convolution algorithms a layer gets.

The choice looks at shapes alone. Timing them would be more exact, but the two round
differently, and a seed must give the same bits on every run.
"""

from pycnn.fast import fourier, unfold
from pycnn.support.arrays import Array


def convolve(x: Array, w: Array, b: Array, stride: int, pad: int) -> tuple[Array, unfold.Gradients]:
    """Slide filters w (F, k, k, C) over x (N, H, W, C) and add b.

    Returns y, and a function from (dy, needs_dx) to (dx, dw, db).
    """
    N, H, W, C = x.shape
    F, k = w.shape[:2]
    sliding = k * k * C * F / stride**2  # multiplications for each pixel of each picture
    # The pictures go to waves and back; the filters too, at a cost that N pictures share.
    transforming = (H + 2 * W) * (C + F) + 1.5 * C * F * (1 + 40 / N)
    algorithm = fourier.convolve if transforming < sliding else unfold.convolve
    return algorithm(x, w, b, stride, pad)
