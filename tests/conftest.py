import hypothesis
import numpy as np
import pytest

import pycnn
from pycnn.cli import main
from tests.helpers import Outcome

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    """Each test works in an empty folder, with no display and no download cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYCNN_DATA", str(tmp_path / ".cache"))
    monkeypatch.setattr("pycnn.runs.outputs.WRITTEN", tmp_path / ".cache/written.txt")
    monkeypatch.setenv("MPLBACKEND", "agg")
    yield
    pycnn.set_threads(None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def mnist():
    return pycnn.datasets.load("mnist")


@pytest.fixture(scope="session")
def reader(mnist):
    """A net that has had one look at a third of MNIST."""
    layers = [pycnn.Conv(8, 5), pycnn.ReLU(), pycnn.MaxPool(2), pycnn.Conv(16, 5), pycnn.ReLU()]
    net = pycnn.Net(mnist.shape, [*layers, pycnn.MaxPool(2), pycnn.Dense(10)])
    trainer = pycnn.Adam(net, batch_size=64, learning_rate=pycnn.schedules.linear(0.01))
    pycnn.fit(trainer, mnist.limit(20_000), epochs=1)
    return net


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def run(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(arg) for arg in args])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def blank_curves(monkeypatch):
    """Drawing loss.png takes most of a tiny run's time, and other tests look at it."""
    monkeypatch.setattr("pycnn.plots.loss_curves", lambda *_, **__: pycnn.plots.figure(1, 1))
