"""All the tricks for speed. Nothing here is needed to understand a net; start with twins.py.

A twin stands in for a layer, or for a few in a row, and gives the same numbers up to rounding.
Like any layer it takes and returns (N, H, W, C) arrays, but what it returns is a transposed
view of a *grid*, (H, W, N, C): for each pixel, one unbroken run of all examples and channels.
Shifting or pooling an image then moves long runs of memory, which is what NumPy is quick at.

A *job* is the share of some work that one thread takes at a time: some rows of a grid, some of the
examples, or a slice of a parameter.
"""
