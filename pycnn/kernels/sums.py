from pycnn.arrays import Array


def add_gradients(pairs: list[tuple[Array, Array]]) -> None:
    for total, part in pairs:
        total += part
