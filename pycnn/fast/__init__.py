"""All the tricks for speed. Nothing here is needed to understand a net.

A *fast kernel* is a function that stands in for a layer, or for a few in a row, and gives the same
numbers up to rounding. A *job* is the share of a kernel's work that one thread takes at a time.

    kernels.py    Which kernel stands in for which layers, and running them in a row. Start here.
    threads.py    Sharing jobs between threads, with results that do not depend on their number
    shards.py     Dividing a batch, so that each job takes some examples through several layers
    arrays.py     What all kernels build on: the HWNC memory layout, matrix products, filters
    basic.py      The kernels of Dense, ReLU, Residual, Concat, Upsample and MaxPool
    batchnorm.py  The kernel of BatchNorm, fused with the ReLU and MaxPool after it
    conv.py       The kernels of Conv, and the choice between the algorithms below
    im2col.py     Convolution as a matrix product, which suits any shape
    winograd.py   3 x 3 convolution with a quarter of the multiplications
    fourier.py    Convolution with large filters, in the frequency domain
    features.py   Storing the outputs of frozen layers, so that they run once for all epochs
    pixels.py     A loss for each pixel, in jobs
    updates.py    An optimizer's step, in jobs
"""
