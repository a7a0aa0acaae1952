"""What every twin is."""

from pycnn.layers import Layer
from pycnn.layers.chain import params_of


class Twin(Layer):
    """Stands in for the `plain` layers, and uses their Params. It lives for one pass."""

    def __init__(self, *plain: Layer) -> None:
        self.plain, self.params = plain, params_of(plain)
