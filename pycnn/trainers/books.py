"""A trainer's bookkeeping, which is no part of the algorithm in base.py."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from pycnn.fast.threads import computing
from pycnn.fast.updates import clear_tiny, in_jobs
from pycnn.net.building import count_steps
from pycnn.support import DivergedError, InputError, uninterrupted
from pycnn.trainers.settings import resolve

if TYPE_CHECKING:
    from pycnn.trainers import Trainer


def pieces(trainer: "Trainer", count: int) -> Iterator[slice]:
    """Cut `count` examples where a batch ends, and where they would take too much memory."""
    start = 0
    while start < count:
        if trainer.accumulated == 0:  # a new batch, with its own values of the settings
            trainer.settings = resolve(trainer)
        wanted = min(count - start, trainer.settings[0].batch_size - trainer.accumulated)
        size = trainer.net.footprint.piece_size(wanted, training=True)
        yield slice(start, start + size)
        start += size


@contextmanager
def recovering(trainer: "Trainer") -> Iterator[None]:
    """If training is cut short, drop the unfinished batch, so that it can go on later."""
    try:
        with computing():
            yield
    except (KeyboardInterrupt, DivergedError) as error:
        trainer.net.zero_grad()
        trainer.accumulated = 0
        if isinstance(error, DivergedError):
            error.step = trainer.t + 1  # the net may have had other trainers before
            trainer.states.clear()  # the momentum that caused it would cause it again
        raise


def begin_own_batch(trainer: "Trainer") -> None:
    """Take as a batch whatever the net has gathered, in a loop that is not `train`."""
    if not trainer.net._examples:
        raise InputError("no gradient is waiting for a step; call net.backward before each")
    trainer.settings, trainer.accumulated = resolve(trainer), trainer.net._examples


@contextmanager
def one_step(trainer: "Trainer") -> Iterator[None]:
    """Around a step: tell those who watch before it, and start a new batch after it."""
    net = trainer.net
    if not trainer.accumulated:
        begin_own_batch(trainer)
    with computing(), uninterrupted():  # Ctrl-C must not leave half of the weights a step ahead
        for observer in trainer._observers:
            observer()
        yield
        if net.fast:
            learned = (param.value for param in net.params if not param.frozen)
            clear_tiny([*trainer.states.values(), *learned], trainer.t)
        trainer.accumulated = net._examples = 0
        count_steps(net, 1)


def for_each_parameter(trainer: "Trainer", move: Callable[[int, slice], None]) -> None:
    """Call `move(i, j)` for each parameter i outside Frozen, with j a slice of all of it."""
    params = {i: param for i, param in enumerate(trainer.net.params) if not param.frozen}
    for param in params.values():  # a user may have put any array there; it needs a flat view
        if not (param.value.flags.carray and param.grad.flags.carray):
            param.value, param.grad = (np.array(a, order="C") for a in (param.value, param.grad))
    sizes = {i: param.value.size for i, param in params.items()}
    if trainer.net.fast:
        return in_jobs(move, sizes, type(trainer), threads=trainer.accumulated > 1)
    for i, size in sizes.items():
        move(i, slice(0, size))
