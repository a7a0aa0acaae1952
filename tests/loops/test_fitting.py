import signal
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pycnn import SGD, Adam, Dataset, Dense, History, InputError, Net, Regression, fit
from pycnn.loops.preparing import validation_indices
from tests.helpers import stripes, weights

DATA = Dataset.from_arrays(
    *stripes(125), split="random"
)  # 90 to train on, 10 to validate and 25 to test


def adam(**options):
    return Adam(Net(DATA.shape, [Dense(3)]), batch_size=16, **{"learning_rate": 0.02} | options)


def noting_sizes(sizes):
    """An augment function that changes nothing, and notes the size of each batch."""
    return lambda x, rng: sizes.append(len(x)) or x


def test_it_learns_and_keeps_a_history():
    trainer, steps, sizes = adam(), [], []
    history = fit(trainer, DATA, epochs=3, on_step=steps.append, augment=noting_sizes(sizes))
    assert sizes == [16, 16, 16, 16, 16, 10] * 3
    assert [(step.number, step.total) for step in steps] == [(n, 18) for n in range(1, 19)]
    assert history.curve("val_accuracy")[0].tolist() == [1, 2, 3]
    assert history.last("val_accuracy") == 1 and trainer.net.classes == ["0", "1", "2"]
    history.save("history.csv")
    assert History.load("history.csv") == history


def test_each_epoch_shuffles_the_training_examples_and_no_others():
    seen = []
    fit(adam(), DATA, epochs=2, augment=lambda x, rng: seen.extend(map(bytes, x)) or x)
    expected = sorted(map(bytes, DATA.train.images[validation_indices(DATA)[0]]))
    assert sorted(seen[:90]) == sorted(seen[90:]) == expected and seen[:90] != seen[90:]


def test_the_seed_decides_the_weights():
    trainers = [adam() for _ in range(3)]
    for trainer, seed in zip(trainers, [1, 1, 2], strict=True):
        fit(trainer, DATA, epochs=1, seed=seed)
    first, same, other = (weights(trainer.net).tobytes() for trainer in trainers)
    assert first == same != other


def test_validation_is_a_tenth_and_5000_at_most(mnist):
    assert [len(validation_indices(data)[1]) for data in (DATA, mnist)] == [10, 5000]


def test_ctrl_c_waits_for_the_update_to_end():
    class Pressed(SGD):
        def update(self, i, j, gij, p):
            if (self.t, i) == (3, 0):
                signal.raise_signal(signal.SIGINT)
            super().update(i, j, gij, p)

    stopped, plain = (kind(Net(DATA.shape, [Dense(3)]), batch_size=16) for kind in (Pressed, SGD))
    with pytest.raises(KeyboardInterrupt):
        fit(stopped, DATA, epochs=1, history=(history := History()))
    assert len(history) == 3
    assert fit(stopped, DATA, epochs=1, history=history) == fit(plain, DATA, epochs=1)
    assert_array_equal(weights(stopped.net), weights(plain.net))


def test_gradient_and_update_sizes_of_plain_descent():
    net = Net(DATA.shape, [Dense(3)])
    size = np.sqrt(np.mean(net.params[0].value ** 2))
    row = fit(SGD(net, learning_rate=0.1), DATA, epochs=1).rows[0]
    assert row["dense1.update"] == pytest.approx(0.1 * row["dense1.gradient"] / size, rel=1e-4)


def test_the_sources_own_validation_split_is_used_and_nothing_more_is_held_out():
    data, sizes = replace(DATA, val=DATA.test), []
    history = fit(trainer := adam(), data, epochs=1, augment=noting_sizes(sizes))
    assert sum(sizes) == len(DATA.train) == 100
    assert history.last("val_loss") == trainer.net.cost(DATA.test.images, DATA.test.labels)


def test_each_step_has_its_own_draws_and_its_place_in_the_schedule_when_resumed():
    seen, trainer, history = [], adam(), History()

    def augment(x, rng):
        seen.append(rng.random())
        return x

    def press(step):
        seen.append(trainer.progress)
        if step.number == 8:
            raise KeyboardInterrupt

    options = {"epochs": 2, "seed": 5, "augment": augment, "history": history, "on_step": press}
    with pytest.raises(KeyboardInterrupt):
        fit(trainer, DATA, **options)
    fit(trainer, DATA, **options)
    assert seen[::2] == [np.random.default_rng([5, 2, step]).random() for step in range(12)]
    assert seen[1::2] == [(step + 0.5) / 12 for step in range(12)]


def test_ctrl_c_during_validation_loses_no_epoch(monkeypatch):
    trainer, history = adam(), History()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Net, "scores", lambda *_: signal.raise_signal(signal.SIGINT))
        fit(trainer, DATA, epochs=1, history=history)
    assert fit(trainer, DATA, epochs=1, history=history) == fit(adam(), DATA, epochs=1)


def test_float_targets(rng):
    x, net = rng.normal(size=(200, 2)), Net((2,), [Dense(1)], loss=Regression())
    history = fit(SGD(net, batch_size=8), Dataset.from_arrays(x, x @ [2, -3] + 1), epochs=10)
    assert weights(net) == pytest.approx([2, -3, 1], abs=0.01)
    assert history.last("val_accuracy") is None


def test_a_net_with_too_few_outputs_is_refused():
    with pytest.raises(InputError, match=r"Dense\(3\)"):
        fit(Adam(Net(DATA.shape, [Dense(2)])), DATA, epochs=1)


def test_a_history_with_no_step_left_says_so():
    history = fit(trainer := adam(), DATA, epochs=1)
    with pytest.warns(UserWarning, match="no step left"):
        assert len(fit(trainer, DATA, epochs=1, history=history)) == trainer.t == 6


def test_slips_name_the_fix():
    with pytest.raises(InputError, match=r"datasets\.augment"):
        fit(adam(), DATA, epochs=1, augment=True)
    with pytest.raises(InputError, match="val_accuracy"):
        fit(adam(), DATA, epochs=1).curve("val_acc")


def test_patience_that_begins_late_keeps_the_best_of_the_epochs_that_it_saw():
    history = fit(trainer := adam(), DATA, epochs=4)
    trainer.net.params[0].value *= -1  # so that no later epoch is as good
    trainer.learning_rate = 1e-4
    fit(trainer, DATA, epochs=7, history=history, patience=1)
    losses, held_out = history.curve("val_loss")[1], DATA.train.take(validation_indices(DATA)[1])
    assert len(losses) > 5 and losses[3] < losses[4:].min()
    assert trainer.net.cost(held_out.images, held_out.labels) == pytest.approx(losses[4:].min())
