"""The fast recipe, and the parts that it is made of."""

import numpy as np
import pytest
import tiny

import archspec
from archspec.training.recipes import for_fine_tuning, with_fast_recipe


def fast(name, epochs, changes=None):
    return with_fast_recipe(archspec.load(name, changes).compiled, epochs, is_fresh=True)


@pytest.mark.parametrize("epochs", [1, 30])
def test_it_adds_no_flips_and_keeps_the_network(epochs):
    for name, flip in (("inception_naive", "none"), ("minigooglenet", "horizontal")):
        network = fast(name, epochs)
        assert network.recipe["augment"]["flip"] == flip
        assert bool(network.recipe["augment"]["shift"]) == (epochs > 1)
        assert network.recipe["dropout"] == (epochs > 1)
        assert network.graph.cost == archspec.load(name).graph.cost


def test_it_shrinks_pictures_only_where_the_weights_fit():
    assert fast("lab_maxpool", 1).recipe["progressive"]["until"]
    assert not fast("custom_vgg", 1).recipe["progressive"]["until"]
    with pytest.raises(archspec.SpecError, match="cannot take pictures of 16x16"):
        archspec.load("custom_vgg", {"train.progressive.until": 0.5})


def test_what_the_user_sets_wins(load):
    assert fast("lab_maxpool", 1, {"train.batch_size": 7}).recipe["batch_size"] == 7
    own = load({"extends": "resnet18", "train": {"optimizer": "adam", "epochs": 3}}).compiled
    recipe = for_fine_tuning(own, "resnet18").recipe
    assert (recipe["optimizer"]["name"], recipe["epochs"], recipe["batch_size"]) == ("adam", 3, 32)


def test_it_trains_and_resumes_to_the_same_plain_model(load, keras):
    network = load(tiny.SPEC, {"input": [32, 32, 3], "train.batch_size": 8})
    run = network.train(tiny.photos("photos"), recipe="fast", epochs=5, quiet=True)
    assert run.record.recipe["progressive"] == {"until": 0.5, "scale": 0.5}
    assert run.metrics["val_accuracy"] == 1
    assert run.model.count_params() == network.graph.cost.params
    again = archspec.load(run.path / "spec.yaml").train(
        out=run.path, resume=True, epochs=6, quiet=True
    )
    assert again.metrics["epochs"] == 6


def test_orthogonalising_evens_out_singular_values(keras):
    from archspec.training.optimizers import orthogonalised

    matrix = np.random.default_rng(0).normal(size=(40, 6)).astype("float32") * np.arange(
        1, 7, dtype="float32"
    )
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    result = keras.ops.convert_to_numpy(orthogonalised(keras.ops.convert_to_tensor(matrix)))
    in_its_axes = left.T @ result @ right.T
    np.testing.assert_allclose(in_its_axes, np.eye(6), atol=0.35)
    np.testing.assert_allclose(in_its_axes, np.diag(in_its_axes.diagonal()), atol=1e-4)


def test_whitening_decorrelates_the_first_features(load, keras):
    spec = {"input": [8, 8, 1], "stem": {"conv": [8, 2]}, "classifier": ["flatten", {"dense": 2}]}
    x = np.random.default_rng(0).normal(size=(60, 8, 8, 1)).cumsum(2).astype("float32")
    np.savez("data.npz", x_train=x, y_train=np.arange(60) % 2)
    changes = {"whiten": True, "learning_rate": 1e-12, "epochs": 1, "validation": 0}
    model = load(spec | {"train": changes}).train("data.npz", quiet=True).model
    features = keras.Model(model.input, model.get_layer("stem__conv").output).predict(x, verbose=0)
    rows = features.reshape(-1, 8)
    np.testing.assert_allclose(rows[:, ::2].T @ rows[:, ::2] / len(rows), np.eye(4), atol=0.02)
    np.testing.assert_allclose(rows[:, ::2], -rows[:, 1::2], atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_folding_batch_norm_away_changes_no_output(load, keras, seed):
    from archspec.training.inference import Folded, Predictor

    random = np.random.default_rng(seed)
    steps = [
        {"conv_module": 5},
        {"residual": [6, 2]},
        {"inverted_residual": 4},
        [
            {"depthwise_conv": {"kernel_size": 1, "depth_multiplier": 2}},
            {"batch_norm": {"scale": False}},
        ],
        [{"dense": [4, "relu"]}, "batch_norm"],
        [{"dense": 3, "name": "shared"}, {"add": ["identity", ["batch_norm", "tanh"]]}],
    ]
    learner = [steps[i] for i in random.permutation(len(steps))]
    model = load({"input": [7, 6, 2], "learner": learner}).to_keras()
    model.set_weights(
        [
            random.uniform(0.1, 0.5, w.shape)
            * (1 if w.ndim == 1 else random.choice([-1, 1], w.shape))
            for w in model.get_weights()
        ]
    )
    inputs = random.normal(size=(5, 7, 6, 2)).astype("float32")
    np.testing.assert_allclose(
        Predictor(model, 4)(inputs), model.predict(inputs, verbose=0), atol=1e-5
    )
    norms = [
        layer for layer in Folded(model).model.layers if "Normalization" in type(layer).__name__
    ]
    assert len(norms) == 2


def test_shrinking_sees_arguments_from_lists_and_defaults(load):
    spec = """
        input: [32, 32, 3]
        defaults: {conv: {filters: 4, padding: same}}
        learner: [conv: {kernel_size: [1, 7]}, {conv: {kernel_size: "9"}, repeat: 2}]
        classifier: [global_avg_pool, dense: 2]
        train: {progressive: {until: 0.5}}
    """
    assert load(spec).compiled.recipe["progressive"]["until"] == 0.5
