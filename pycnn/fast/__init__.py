"""The array routines behind the layers. They know no Layer, and hold the tricks for speed.

Each takes and returns (N, H, W, C) arrays, but what it returns is a transposed view of
memory in which the batch comes last. With the batch innermost, every copy and every
element-wise pass runs over long unbroken stretches, and NumPy's element-wise operations
keep that order without being told. Any order is accepted; it is only slower.
"""
