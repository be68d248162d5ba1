"""Takes tuned training steps, and holds them against plain Keras."""

import numpy as np
import pytest

from archspec import runtime
from archspec.data.samples import Samples
from archspec.data.splits import Dataset
from archspec.training.heads import read_head
from archspec.training.plan import make_plan

RANDOM = np.random.default_rng(0)
LABELS = np.arange(12) % 3
TARGETS = np.eye(3, dtype="float32")[LABELS]


@pytest.fixture
def prepare(load, keras):
    """The network, its inputs, and a stepper."""
    from archspec.training.models import FastModel
    from archspec.training.stepper import Stepper

    def prepare(shape, learner, precision="float32", **train):
        classifier = ["flatten", {"dense": [3, "softmax"]}]
        train = {"normalize": "none", "optimizer": "sgd", "learning_rate": 0.1} | train
        network = load(
            {"input": shape, "learner": learner, "classifier": classifier, "train": train}
        )
        graph, inputs = network.graph, RANDOM.normal(1, 1, (12, *shape)).astype("float32")
        data = Dataset(Samples(inputs, np.arange(12), LABELS, ("a", "b", "c"), ""), None, None)
        heads = [read_head(graph, output.node) for output in graph.outputs]
        plan = make_plan(network.compiled, network.compiled.recipe, heads, data, 0, print)
        keras.utils.set_random_seed(0)
        fast = FastModel(plan, runtime.start_keras(), precision)
        return network, inputs, Stepper(fast, precision)

    return prepare


def step(stepper, inputs, rate):
    """Returns the loss."""
    from archspec.training.backends import Chunk

    batch = {"inputs": inputs, "labels": LABELS, "counts": LABELS >= 0, "rate": np.float32(rate)}
    (figures,) = stepper.run([Chunk({name: np.array([rows]) for name, rows in batch.items()}, 1)])
    return figures[0, 0]


def assert_steps_agree(network, inputs, stepper, optimizer, tolerance=2e-5, frozen=None, **options):
    from archspec.training.models import read_weights

    plain = network.to_keras()
    if frozen:
        plain.get_layer(frozen).trainable = False
    for weight in plain.weights:
        if weight.name == "bias":
            weight.assign(RANDOM.normal(0, 0.1, weight.shape))
    stepper.fast.set_weights(read_weights(plain))
    count = len(plain.outputs)
    plain.compile(optimizer, ["categorical_crossentropy"] * count, **options)
    for _ in range(3):
        plain.reset_metrics()
        expected = plain.train_on_batch(inputs, [TARGETS] * count if count > 1 else TARGETS)
        loss = step(stepper, inputs, 0.1)
        assert loss == pytest.approx(np.ravel(expected)[0], abs=10 * tolerance)
    actual = stepper.weights()
    for layer, weights in read_weights(plain).items():
        for name, value in weights.items():
            np.testing.assert_allclose(actual[layer][name], value, atol=tolerance, err_msg=layer)
