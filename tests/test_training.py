"""From a spec and data to a run, and from a run to scores and labels."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny
from PIL import Image

import archspec
from archspec import ArchspecError, runtime
from archspec.data.pictures import read_picture
from archspec.runtime.noise import without_noise


@pytest.fixture
def train(load):
    def train(changes=None, data=None, spec=tiny.SPEC, out="run", **options):
        return load(spec, changes).train(data or tiny.photos("data"), out=out, **options)

    return train


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """One run, whose spec is gone, for the tests that only read it."""
    folder = tmp_path_factory.mktemp("finished")
    tiny.photos(folder / "data/train")
    tiny.photos(folder / "data/test", (4, 0, 3), seed=1)
    shutil.copy(folder / "data/train/green/0.png", folder / "data/test/red/wrong.png")
    (folder / "net.yaml").write_text(tiny.SPEC)
    network = archspec.load(folder / "net.yaml", {"train.resize": "pad", "train.epochs": 5})
    network.train(folder / "data", out=folder / "run", tensorboard=True)
    (folder / "net.yaml").unlink()
    return archspec.open_run((folder / "run").rename(folder / "moved"))


def history(run):
    with (run.path / "history.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_run_stands_alone(finished):
    record = json.loads((finished.path / "run.json").read_text())
    assert (record["format"], record["seed"], record["classes"]) == (1, 0, list(tiny.COLOURS))
    assert record["recipe"]["resize"] == "pad" and "keras" in record["versions"]
    assert archspec.load(finished.path / "spec.yaml").graph.cost.params == 283
    assert [row["epoch"] for row in history(finished)] == list("12345")
    assert len(list(finished.path.glob("tensorboard/events.out.tfevents.*"))) == 5


def test_plain_keras_on_raw_pixels_scores_what_was_reported(finished, keras):
    model = keras.saving.load_model(finished.path / "model.keras", safe_mode=True)
    assert {layer.dtype_policy.name for layer in model.layers} == {"float32"}
    files = sorted(finished.path.parent.glob("data/test/*/*"))
    pixels = np.stack([read_picture(file, (8, 8, 3), "pad") for file in files])
    labels = [finished.classes.index(file.parent.name) for file in files]
    chances = model.predict(pixels, verbose=0)
    assert (chances.argmax(1) == labels).mean() == finished.metrics["test_accuracy"] == 7 / 8
    loss = -np.log(chances[np.arange(8), labels]).mean()
    assert loss == pytest.approx(finished.metrics["test_loss"], rel=1e-4)


def test_evaluate(finished, cli):
    found = json.loads(cli("evaluate", finished.path, "--json").stdout)
    assert (found["accuracy"], found["split"]) == (7 / 8, "test")
    assert found["confusion"] == [[4, 0, 0], [0, 0, 0], [0, 1, 3]]
    assert found["per_class"]["red"] == {"precision": 1, "recall": 0.75, "f1": 6 / 7, "support": 4}
    other = tiny.photos("other", (0, 5), seed=2)
    assert "accuracy 100.00%" in cli("evaluate", finished.path, "--data", other).stdout


def test_predict_reads_pictures_as_training_did(finished, cli):
    Path("new").mkdir()
    Image.new("RGB", (60, 50), tiny.COLOURS["green"]).save("new/a.JPG")
    Path("new/broken.png").touch()
    Image.new("RGB", (12, 10), tiny.COLOURS["red"]).save("=b.png")
    result = cli("predict", finished.path, "new", "=b.png", "--json")
    first, second = json.loads(result.stdout)
    assert (first["file"], first["label"], second["label"]) == ("new/a.JPG", "green", "red")
    assert "broken.png" in result.stderr
    pixels = read_picture("new/a.JPG", (8, 8, 3), "pad")[None]
    assert first["probability"] == pytest.approx(finished.model.predict(pixels, verbose=0).max())
    table = cli("predict", finished.path, "=b.png", "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(table)))[1][:2] == ["'=b.png", "red"]
    assert "green" in cli("predict", finished.path, "new").stdout


def test_a_run_from_a_later_format_is_refused(finished):
    shutil.copytree(finished.path, "later")
    record = json.loads(Path("later/run.json").read_text())
    Path("later/run.json").write_text(json.dumps(record | {"format": 2}))
    with pytest.raises(ArchspecError, match="upgrade archspec"):
        archspec.open_run("later")


def test_a_run_is_not_overwritten_unasked(finished, train):
    shutil.copytree(finished.path, "run")
    Path("run/notes.txt").write_text("mine")
    with pytest.raises(ArchspecError, match="already holds a run"):
        train()
    with pytest.raises(ArchspecError, match="3 classes"):
        train({"classes": 5}, force=True)
    assert len(history(archspec.open_run("run"))) == 5
    assert len(history(train(force=True, epochs=1))) == 1
    assert Path("run/notes.txt").read_text() == "mine"


def test_two_trainings_cannot_share_a_folder(train):
    from archspec.training.run_folder import RunFolder

    with RunFolder(Path("run")).locked(), pytest.raises(ArchspecError, match="another training"):
        train()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classes": 10}, "--set classes=3"),
        ({"input": [8, 8, 2]}, "not a picture's shape"),
        ({"logits.activation": "softmax"}, "follows a softmax"),
        ({"end.replace": "sigmoid"}, "ends in 3 sigmoids"),
        ({"end.replace": "relu"}, "ends in relu"),
        ({"end.after": {"dropout": 0.5}}, "comes after the softmax"),
        ({"first.before": {"rescale": "1/255"}, "train.normalize": "scale"}, "normalised twice"),
        ({"first.before": {"rescale": 0.1}, "train.normalize": "mean_image"}, "normalised twice"),
        ({"train.class_weights": {"bleu": 2}}, "did you mean 'blue'"),
        ({"train.freeze": ["stem", "classifier"]}, "no weights to train"),
    ],
)
def test_spec_and_data_are_held_against_each_other(train, changes, message):
    with pytest.raises(ArchspecError, match=message):
        train(changes)
    assert not Path("run").exists()


def test_scaled_arrays_are_not_scaled_again(train):
    np.savez(
        "data.npz", x_train=np.random.default_rng(0).random((9, 8, 8, 3)), y_train=[0, 1, 2] * 3
    )
    with pytest.raises(ArchspecError, match="normalised twice"):
        train({"train.normalize": "scale"}, "data.npz")


def test_missing_data_never_falls_back_to_synthetic(cli):
    assert "there is no data" in cli("train", "lab_template", "--data", "gone", status=1).stderr
    assert "needs --data" in cli("train", "lab_template", status=1).stderr


def test_every_output_says_that_data_is_synthetic(cli, write):
    options = ("--data", "synthetic", "--out", "run", "--epochs", 1, "--set", "train.subset=400")
    result = cli("train", write(tiny.SPEC), *options)
    run = archspec.open_run("run")
    assert run.metrics["synthetic"] and run.metrics["test_accuracy"] > 0.9
    assert "precision: " in result.stderr and "device: " in result.stderr
    outputs = [result.stdout, result.stderr, run.model.name, cli("evaluate", "run").stderr]
    outputs += [Path("run", name).read_text() for name in ("history.csv", "report.html")]
    assert all("synthetic" in output for output in outputs)


@pytest.mark.parametrize(
    "changes",
    [
        {"end.when": False, "first.before": {"rescale": "1/255"}},
        {"classes": 1, "end.replace": "sigmoid"},
    ],
    ids=["no softmax, and a rescale of its own", "one sigmoid"],
)
def test_other_endings_train_and_give_probabilities(train, changes):
    run = train({"classes": 2} | changes, tiny.photos("data", (20, 20)), epochs=6)
    found = run.predict(["data/blue/0.png", "data/green/0.png"], top=2)
    assert [result["label"] for result in found] == ["blue", "green"]
    assert sum(guess["probability"] for guess in found[0]["top"]) == pytest.approx(1)
    scalings = ("Rescaling", "Normalization")
    assert sum(type(layer).__name__ in scalings for layer in run.model.layers) == 1


def noise_npz(**more):
    """Nothing can be learned from it, so validation accuracy wanders."""
    random = np.random.default_rng(0)
    x, y = random.normal(5, 2, (120, 8, 8, 3)), np.arange(120) % 3
    np.savez("data.npz", x_train=x[:60], y_train=y[:60], x_val=x[60:] + 1, y_val=y[60:], **more)
    return x[:60], x[60:] + 1, y[60:]


def test_the_best_epoch_is_saved_and_stalling_stops_the_run(train):
    _, x, y = noise_npz()
    run = train({"train.early_stopping": 2, "train.epochs": 30}, "data.npz")
    accuracies = [float(row["val_accuracy"]) for row in history(run)]
    assert len(accuracies) == np.argmax(accuracies) + 3
    assert (run.model.predict(x, verbose=0).argmax(1) == y).mean() == max(accuracies)


def test_statistics_come_from_the_training_part_and_do_not_lag(train, keras):
    x, _, _ = noise_npz(x_test=np.full((3, 8, 8, 3), 99.5), y_test=[0, 1, 2])
    changes = {"train.validation": 0, "train.epochs": 2, "defaults.batch_norm.momentum": 0.2}
    run = train(changes, "data.npz")
    assert run.metrics["saved_epoch"] == 2
    _, standardize, conv, norm, *_ = run.model.layers
    np.testing.assert_allclose(np.ravel(standardize.get_config()["mean"]), x.mean((0, 1, 2)), 1e-5)
    features = keras.Model(run.model.input, conv.output).predict(x, verbose=0)
    _, _, mean, variance = norm.get_weights()
    np.testing.assert_allclose(mean, features.mean((0, 1, 2)), atol=1e-4)
    np.testing.assert_allclose(variance, features.var((0, 1, 2)), rtol=1e-3)


def test_class_weights_decide_between_equal_samples(train):
    np.savez("data.npz", x_train=np.ones((40, 1)), y_train=["common"] * 30 + ["rare"] * 10)
    spec = "input: [1]\nlearner: [dense: [2, softmax]]\ntrain: {validation: 0, batch_size: 40}"
    changes = {"train.class_weights": {"rare": 12}, "train.optimizer": "sgd"}
    run = train(changes | {"train.learning_rate": 0.5}, "data.npz", spec, epochs=12)
    assert run.model.predict(np.ones((1, 1)), verbose=0)[0, 1] == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("shape", [[12, 2], [4, 4, 4, 1]], ids=["1D", "3D"])
def test_other_ranks_learn_with_the_default_recipe(train, shape):
    learner = [{"conv_module": 8}, "global_avg_pool", {"dense": 2}]
    changes = {"train.subset": 640}
    run = train(changes, "synthetic", {"input": shape, "learner": learner}, epochs=5)
    assert run.metrics["test_accuracy"] > 0.9


def test_labels_per_pixel_with_an_auxiliary_head(train):
    masks = np.random.default_rng(0).integers(0, 2, (40, 8, 8))
    np.savez("data.npz", x_train=(masks * 200).astype("uint8"), y_train=masks)
    spec = """
        input: [8, 8, 1]
        learner: [conv_module: 8, aux: {steps: {conv: [2, 1]}}, conv: [2, 1], softmax]
        train: {batch_size: 4, learning_rate: 0.03, augment: {flip: both}}
    """
    run = train(None, "data.npz", spec, epochs=4)
    assert run.metrics["val_accuracy"] > 0.98
    assert run.model.output_shape == (None, 8, 8, 2)
    assert run.evaluate()["split"] == "validation"


def test_weights_are_taken_by_place_and_frozen_parts_stay(finished, train, capsys):
    changes = {"classes": 2, "train.freeze": "first", "first.after": {"conv_module": 8}}
    run = train(changes, tiny.photos("data", (9, 9)), weights=finished.path, epochs=1)
    said = capsys.readouterr().err
    assert "took 2 layers" in said and "classifier/logits (other shapes)" in said
    for name in ("stem__first__conv", "stem__first__batch_norm"):
        before, after = (r.model.get_layer(name).get_weights() for r in (finished, run))
        np.testing.assert_equal(after, before)


@pytest.mark.parametrize(
    "kind",
    [
        "standardize",
        *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("mean_image", "scale", "none")),
    ],
)
def test_weights_bring_their_normalisation_also_when_resumed(train, keras, kind):
    def features(run):
        stem = keras.Model(run.model.input, run.model.get_layer("stem__first__activation").output)
        return stem.predict(np.full((1, 8, 8, 3), 99.0), verbose=0)

    expected = features(train({"train.normalize": kind}, out="source", epochs=1))
    changes, other = {"classes": 2, "train.freeze": "stem"}, tiny.photos("other", (8, 8))
    train(changes, other, weights="source", epochs=1)
    shutil.rmtree("source")
    resumed = train(changes | {"train.epochs": 4}, other, resume=True)
    np.testing.assert_array_equal(features(resumed), expected)


def test_weights_from_a_file_give_the_same_model(finished, train):
    changes = {"train.learning_rate": 1e-12, "train.resize": "pad"}
    shutil.copy(finished.path / "model.keras", "start.keras")
    run = train(changes, finished.path.parent / "data", weights="start.keras", epochs=1)
    assert run.metrics["test_loss"] == pytest.approx(finished.metrics["test_loss"], rel=1e-3)


def test_float16_can_be_forced(train):
    run = train(precision="float16")
    assert run.metrics["precision"] == "float16" and run.metrics["val_accuracy"] == 1
    assert {weight.dtype for weight in run.model.weights} == {"float32"}


def test_a_nan_loss_stops_the_run_with_advice(train):
    changes = {"first.replace": [{"dense": 8}] * 4, "train.optimizer": "sgd"}
    with pytest.raises(ArchspecError, match=r"NaN.*\n.*learning_rate"):
        train(changes | {"train.learning_rate": 1e12})
    assert not Path("run/model.keras").exists()


def test_running_out_of_memory_stops_the_run_with_advice(train, keras, monkeypatch):
    from archspec.training.stepper import Stepper

    monkeypatch.setattr(Stepper, "run", lambda *_: keras.ops.ones((2**20, 2**20, 2**5)) + 1)
    with pytest.raises(ArchspecError, match=r"out of memory.*\n.*batch_size"):
        train()


@pytest.mark.parametrize(
    ("script", "warning"),
    [("echo 'GPU 0: H100 (UUID: x)'", "cannot use GPU 0: H100"), ("exit 9", "does not work")],
)
def test_an_unusable_gpu_is_reported(write, tmp_path, monkeypatch, script, warning):
    Path(write(f"#!/bin/sh\n{script}\n", "nvidia-smi")).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert warning in runtime.unused_gpu(runtime.Device("tensorflow", False, "", "float32"))


def test_real_errors_pass_the_noise_filter(capfd):
    import os

    with without_noise():
        os.write(2, b"I0000 00:00:1 port.cc:153] oneDNN is on\nE0000 00:00:1 x.cc:1] no driver\n")
    assert capfd.readouterr().err == "E0000 00:00:1 x.cc:1] no driver\n"


def test_predict_labels_the_rows_of_a_table(train, cli):
    x = np.random.default_rng(0).normal(size=(40, 3))
    np.savez("table.npz", x_train=x, y_train=np.where(x[:, 0] > 0, "up", "down"))
    spec = {"input": [3], "classifier": [{"dense": [2, "softmax"]}]}
    run = train(data="table.npz", spec=spec, epochs=1)
    chances = run.model.predict(x, verbose=0)
    np.savez("named.npz", x_train=x[:2], X_test=np.asfortranarray(x))
    np.savez_compressed("bare.npz", x)
    for file in ("named.npz", "bare.npz"):
        rows = list(csv.DictReader(cli("predict", "run", file, "--format=csv").stdout.splitlines()))
        assert [(row["file"], int(row["sample"])) for row in rows] == [(file, i) for i in range(40)]
        assert [row["label"] for row in rows] == [run.classes[i] for i in chances.argmax(1)]
        assert [float(row["probability"]) for row in rows] == pytest.approx(chances.max(1))
    assert "Sample" in cli("predict", "run", "bare.npz").stdout
    with pytest.raises(ArchspecError, match="not trained on raw pixels"):
        run.predict([tiny.photos("photos")])


def test_predict_gives_pixels_in_an_array_the_labels_of_their_files(finished):
    files = sorted(Path(tiny.photos("new", (1, 1, 1))).glob("*/*"))
    np.savez("new.npz", x=[read_picture(file, (8, 8, 3), "pad").astype(float) for file in files])
    first, *rows, last = finished.predict([files[0], "new.npz", files[2]])
    assert [row["label"] for row in rows] == [file.parent.name for file in files]
    for picture, row in ((first, rows[0]), (last, rows[2])):
        assert picture["probability"] == pytest.approx(row["probability"])


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"x": np.full((2, 8, 8, 3), 0.5)}, "holds scaled values, and the training data raw"),
        ({"x": np.ones((8, 8, 3), np.uint8)}, "has samples of 8.3, and the spec's input is 8.8.3"),
        ({"x": np.ones((0, 8, 8, 3), np.uint8)}, "has no samples"),
        ({"x": np.full((2, 8, 8, 3), np.nan)}, "NaN"),
        ({"x": [None]}, "not an array of numbers"),
        ({"a": [1], "b": [2]}, "has no x or x_test"),
    ],
)
def test_predict_refuses_arrays_unlike_the_training_data(finished, arrays, message):
    np.savez("new.npz", **arrays)
    with pytest.raises(ArchspecError, match=message):
        finished.predict(["new.npz"])


def test_a_run_predicts_without_its_spec(load):
    run = load(tiny.SPEC).train(tiny.photos("photos"), epochs=1, quiet=True)
    expected = run.predict(["photos/red"])
    (run.path / "spec.yaml").unlink()
    assert archspec.open_run(run.path).predict(["photos/red"]) == expected
