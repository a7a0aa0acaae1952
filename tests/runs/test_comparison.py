import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from pycnn import SGD, compare
from tests.helpers import stripes_data

DATA = stripes_data(120)
SMALL = {"nets": ["Dense(8), ReLU, Dense(8), ReLU, Dropout(0.1)"], "epochs": 2, "seeds": 2}


def test_candidates_share_weights_and_batches_within_a_seed():
    comparison = compare(DATA, trainers=["adam", SGD], rates=[0], **SMALL)
    adam, sgd = (
        [h.curve("loss")[1].tolist() for h in one.histories] for one in comparison.candidates
    )
    assert adam == sgd and adam[0] != adam[1]


def test_the_ranking_goes_by_validation_and_the_diverged_come_last():
    comparison = compare(DATA, trainers=["sgd"], rates=[1e30, 1e-6, 0.05], **SMALL)
    rows = comparison.ranking()
    assert [(row["learning_rate"], row["diverged"]) for row in rows] == [
        (0.05, 0),
        (1e-6, 0),
        (1e30, 2),
    ]
    finals = [history.last("val_accuracy") for history in comparison.candidates[2].histories]
    assert rows[0]["val_accuracy"] == pytest.approx(np.mean(finals))
    assert "diverged 2/2" in comparison.table()


@pytest.mark.parametrize("processes", [False, True])
def test_an_executor_changes_no_result(processes):
    spawn, options = multiprocessing.get_context("spawn"), {"trainers": ["adam", "sgd"], **SMALL}
    with ProcessPoolExecutor(2, spawn) if processes else ThreadPoolExecutor(2) as executor:
        parallel = compare(DATA, executor=executor, **options)
    for there, here in zip(parallel.candidates, compare(DATA, **options).candidates, strict=True):
        assert there.histories == here.histories


def test_muon_trains_on_the_same_batches_though_its_own_recipe_differs():
    options = {"nets": SMALL["nets"], "seeds": 1, "augment": "flip", "batch_size": 64}
    comparison = compare(DATA, trainers=["adam", "muon"], rates=[0], **options)
    adam, muon = (one.histories[0].curve("loss")[1].tolist() for one in comparison.candidates)
    assert adam == muon


def test_a_students_trainer_is_told_apart_from_ours_of_that_name():
    comparison = compare(DATA, trainers=["sgd", type("SGD", (SGD,), {})], **SMALL)
    assert [one.name for one in comparison.candidates] == ["SGD", "own SGD"]
