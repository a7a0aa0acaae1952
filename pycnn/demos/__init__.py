"""Short scripts on the public interface. Each `main(out)` returns the files that it wrote."""

DEMOS = {
    "step": "one image forward and backward, and one Adam update, to redo on paper",
    "convolution": "a filter slides over a digit; padding, stride and pooling",
    "optimizers": "the paths of seven optimizers down a ravine and off a saddle",
    "overfit": "a small data set with nothing, with L2 decay and with dropout",
    "classify2d": "a net learns to separate points in the plane",
    "regression": "a net learns a curve from noisy points",
    "autoencoder": "a net encodes each digit as two numbers, and reconstructs it",
    "adversarial": "a small change to a digit, aimed by the gradient, fools a net",
}
