from pycnn.fast.kernels import kernel_for as twin_of  # MOVED  # noqa
