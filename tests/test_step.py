"""The training step does what plain Keras does."""

import copy

import numpy as np
import op_cases
import pytest
from steps import LABELS, assert_steps_agree, step

from archspec import runtime


@pytest.mark.parametrize(
    ("train", "name", "options"),
    [
        (
            {"optimizer": {"name": "sgd", "momentum": 0.9, "nesterov": True}, "clip_norm": 0.1},
            "SGD",
            {"momentum": 0.9, "nesterov": True, "global_clipnorm": 0.1},
        ),
        ({"optimizer": "adam", "clip_value": 0.01}, "Adam", {"clipvalue": 0.01}),
        ({"optimizer": "adamw", "weight_decay": 0.3}, "AdamW", {"weight_decay": 0.3}),
        (
            {"optimizer": {"name": "rmsprop", "momentum": 0.9, "epsilon": 1}},
            "RMSprop",
            {"momentum": 0.9, "epsilon": 1.0},
        ),
    ],
)
def test_optimizers(prepare, keras, train, name, options):
    optimizer = getattr(keras.optimizers, name)(0.1, **options)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    assert_steps_agree(*prepare([5], [{"dense": [4, "tanh"]}], **train), optimizer)


@pytest.mark.slow
@pytest.mark.parametrize("rank", op_cases.INPUTS)
def test_every_op_trains(prepare, keras, rank):
    noisy = {"dropout", "spatial_dropout", "drop_path"}
    steps = [[{"layer_scale": 0.1}, step] for step in op_cases.cases(rank) if not noisy & set(step)]
    learner = [op_cases.all_at_once(rank, steps)["learner"], {"rescale": 0.01}]
    assert_steps_agree(*prepare(op_cases.INPUTS[rank], learner), keras.optimizers.SGD(0.1), 2e-4)


def test_auxiliary_losses_are_weighed(prepare, keras):
    learner = [{"dense": 4}, {"aux": {"weight": 0.4, "steps": {"dense": [3, "softmax"]}}}]
    assert_steps_agree(*prepare([5], learner), keras.optimizers.SGD(0.1), loss_weights=[1.0, 0.4])


def test_dropout_can_be_turned_off_for_training(prepare):
    _, inputs, stepper = prepare([5], [{"dropout": 0.9}], dropout=0)
    assert step(stepper, inputs, 0) == step(stepper, inputs, 0)


def test_the_filling_of_a_last_batch_does_not_count(prepare, keras):
    from archspec.training.backends import Chunk

    _, inputs, stepper = prepare([5], [])
    chances = keras.ops.convert_to_numpy(keras.ops.softmax(stepper.model(inputs)))
    batch = {"inputs": inputs, "labels": LABELS, "counts": np.arange(12) < 5, "rate": np.float32(0)}
    (figures,) = stepper.run([Chunk({name: np.array([rows]) for name, rows in batch.items()}, 1)])
    assert figures[0, 0] == pytest.approx(-np.log(chances[range(5), LABELS[:5]]).mean(), rel=1e-5)


def test_several_steps_in_a_call_equal_single_ones(prepare):
    from archspec.training.backends import Chunk

    _, inputs, singly = prepare([5], [{"dense": 4}, "batch_norm"])
    *_, together = prepare([5], [{"dense": 4}, "batch_norm"])
    rates = np.float32([0.1, 0.2, 0.3, 9])
    losses = [step(singly, inputs, rate) for rate in rates[:3]]
    batch = {"inputs": inputs, "labels": LABELS, "counts": LABELS >= 0}
    batches = {name: np.array([rows] * 4) for name, rows in batch.items()} | {"rate": rates}
    (figures,) = together.run([Chunk(batches, 3)])
    np.testing.assert_allclose(figures[:, 0], losses, rtol=1e-5)
    for name, value in singly.state().items():
        np.testing.assert_allclose(together.state()[name], value, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("optimizer", [{"name": "sgd", "momentum": 0.9}, "adam", "muon"], ids=str)
def test_later_steps_leave_the_weights_that_were_read(prepare, optimizer):
    """The best epoch's are kept, and saved while the next one trains."""
    _, inputs, stepper = prepare([5, 4, 3], [{"conv_module": 8}], optimizer=optimizer)
    step(stepper, inputs, 0.1)
    read = stepper.weights(), stepper.state()
    copies = copy.deepcopy(read)
    step(stepper, inputs, 0.1)
    np.testing.assert_equal(read, copies)
    before, after = (w["classifier__dense"]["kernel"] for w in (read[0], stepper.weights()))
    assert (before != after).any()


def test_data_kept_on_the_device_gives_the_same_batches(prepare, keras):
    from archspec.training.feed import Feed

    plan, device = prepare([5], [], batch_size=5)[2].fast.plan, runtime.start_keras()
    fed = [
        np.concatenate(
            [
                keras.ops.convert_to_numpy(c.batches["inputs"])[: c.steps]
                for c in Feed(plan, d).epoch(0, [])
            ]
        )
        for d in (device, device._replace(is_gpu=True, memory=2**30))
    ]
    assert fed[0].shape == (3, 5, 5)
    np.testing.assert_array_equal(*fed)


def test_l2_adds_the_kernels_squares(prepare):
    losses = []
    for l2 in (0, 0.5):
        _, inputs, stepper = prepare([5], [], l2=l2)
        losses.append(step(stepper, np.zeros_like(inputs), 0))
    kernel = stepper.weights()["classifier__dense"]["kernel"]
    assert losses[1] - losses[0] == pytest.approx(0.5 * (kernel**2).sum(), rel=1e-5)


def test_the_saved_weights_are_the_moving_average(prepare):
    _, inputs, stepper = prepare([5], [], average=0.15)
    average = None
    for _ in range(3):
        step(stepper, inputs, 0.1)
        kernel = stepper.fast.weights()["classifier__dense"]["kernel"]
        average = kernel if average is None else 0.15 * average + 0.85 * kernel
    np.testing.assert_allclose(stepper.weights()["classifier__dense"]["kernel"], average, atol=1e-6)
