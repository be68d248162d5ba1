"""Each schedule against its formula, or against Keras's schedule of the same kind."""

import math

import numpy as np
import pytest

from archspec.training.schedules import learning_rate

STEPS = 10  # in an epoch


@pytest.fixture
def rates(load):
    def rates(schedule, epochs=6, accuracies=(), **more):
        train = {"schedule": schedule, "epochs": epochs, "learning_rate": 0.5, **more}
        recipe = load({"input": [1], "learner": "relu", "train": train}).compiled.recipe
        steps = range(epochs * STEPS)
        return [learning_rate(recipe, step, STEPS, accuracies[: step // STEPS]) for step in steps]

    return rates


@pytest.mark.parametrize(
    ("schedule", "name", "arguments"),
    [
        ({"name": "polynomial", "power": 2, "end": 0.1}, "PolynomialDecay", (0.5, 60, 0.05, 2)),
        ({"name": "cosine", "end": 0.1}, "CosineDecay", (0.5, 60, 0.1)),
        ({"name": "inverse_time", "decay": 0.02}, "InverseTimeDecay", (0.5, 1, 0.02)),
        ({"name": "exponential", "factor": 0.9, "every": 2}, "ExponentialDecay", (0.5, 20, 0.9)),
        ({"name": "step", "factor": 0.9, "every": 2}, "ExponentialDecay", (0.5, 20, 0.9, True)),
        ({"name": "step", "at": [1, 4]}, "PiecewiseConstantDecay", ([9, 39], [0.5, 0.05, 0.005])),
    ],
)
def test_equals_keras(rates, keras, schedule, name, arguments):
    stock = getattr(keras.optimizers.schedules, name)(*arguments)
    np.testing.assert_allclose(rates(schedule), [float(stock(s)) for s in range(60)], rtol=1e-5)


@pytest.mark.parametrize("epochs", [3, 50])
def test_a_schedule_set_once_an_epoch_stretches_to_the_run(rates, epochs):
    expected = [0.5 * (1 - epoch / epochs) for epoch in range(epochs) for _ in range(STEPS)]
    np.testing.assert_allclose(rates({"name": "polynomial", "per": "epoch"}, epochs), expected)


def test_warm_up_rises_in_a_line_and_then_the_schedule_starts(rates):
    rising = [0.5 * step / 15 for step in range(1, 16)]
    falling = [0.25 * (1 + math.cos(math.pi * step / 45)) for step in range(45)]
    np.testing.assert_allclose(rates("cosine", warmup=0.25), rising + falling)


def test_one_cycle(rates):
    rising = [0.5 - 0.48 * (1 + math.cos(math.pi * step / 18)) / 2 for step in range(18)]
    falling = [0.25 * (1 + math.cos(math.pi * step / 42)) for step in range(42)]
    np.testing.assert_allclose(rates("one_cycle"), rising + falling)


def test_plateau(rates):
    schedule = {"name": "plateau", "patience": 2, "times": 2}
    by_epoch = rates(schedule, 10, [0.5, 0.5, 0.4, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6])[::STEPS]
    np.testing.assert_allclose(by_epoch, [0.5] * 3 + [0.05] * 3 + [0.005] * 4)
