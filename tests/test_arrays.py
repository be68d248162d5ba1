"""`.npz` files, named data sets, splits and batches."""

import functools
import gzip
import hashlib
import http.server
import io
import os
import struct
import tarfile
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from archspec import ArchspecError
from archspec.data import named
from archspec.data.samples import Layout, Samples
from archspec.data.sources import open_source
from archspec.data.splits import divide
from archspec.data.statistics import measure

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 5, 5), "uint8")


def npz(shape, output=(2,), **arrays):
    np.savez("data.npz", **arrays)
    return open_source("data.npz", Layout(shape, output, "crop"), print)["train"]()


@pytest.mark.parametrize(
    "labels", [[3, 7, 7, 3], [[3], [7], [7], [3]], [3.0, 7, 7, 3], ["3", "7", "7", "3"]], ids=str
)
def test_labels_in_any_form(labels):
    samples = npz((5, 5, 1), x_train=PIXELS, y_train=labels)
    assert (samples.classes, samples.labels.tolist()) == (("3", "7"), [0, 1, 1, 0])
    np.testing.assert_array_equal(samples.inputs(slice(None))[..., 0], PIXELS)


def test_one_hot_labels_with_names():
    one_hot = np.eye(2)[[0, 1, 1, 0]]
    samples = npz((5, 5, 1), x_train=PIXELS, y_train=one_hot, class_names=["no", "yes"])
    assert (samples.classes, samples.labels.tolist()) == (("no", "yes"), [0, 1, 1, 0])


@pytest.mark.parametrize("shape", [(3,), (6, 2), (4, 4, 3), (2, 3, 4, 1)], ids=str)
@pytest.mark.parametrize("order", "CF")
def test_values_that_are_not_pixels_are_kept(shape, order):
    values = np.random.default_rng(0).normal(size=(4, *shape)).copy(order)
    samples = npz(shape, x_train=values, y_train=[0, 1, 0, 1])
    np.testing.assert_array_equal(samples.inputs(slice(None)), values.astype("float32"))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x_train": PIXELS[:, :4]}, r"samples of 4x5.*\n.*input=\[4, 5, 1\]"),
        ({"x_train": PIXELS[:, None]}, "channels come last"),
        ({"x_train": PIXELS * np.nan}, "NaN"),
        ({"y_train": [0, 1]}, "has 4 samples"),
        ({"y_train": [0.5, 1, 0, 1]}, "not whole numbers"),
        ({"y_train": np.array([{}, 1, 0, 1], object)}, "never unpickled"),
        ({"y_train": np.zeros(4, complex)}, "not an array of numbers or text"),
        ({"x_test": PIXELS}, "both x_test and y_test"),
    ],
)
def test_a_bad_npz(arrays, message):
    with pytest.raises(ArchspecError, match=message):
        npz((5, 5, 1), **{"x_train": PIXELS, "y_train": [0, 1, 0, 1]} | arrays)


def test_memory_does_not_hold_the_data():
    np.savez("data.npz", x_train=np.ones((3000, 100, 100, 3), "uint8"), y_train=np.arange(3000) % 2)
    tracemalloc.start()
    samples = open_source("data.npz", Layout((100, 100, 3), (2,), "crop"), print)["train"]()
    measure(samples)
    assert sum(len(samples.inputs(slice(i, i + 10))) for i in range(0, 3000, 10)) == 3000
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < os.path.getsize("data.npz") / 2


def in_memory(inputs, labels):
    classes = tuple(map(str, range(np.max(labels) + 1)))
    return Samples(inputs, np.arange(len(labels)), np.array(labels), classes, "")


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_statistics_are_exact(dtype):
    """The largest deviations there are, in many small samples."""
    values = np.random.default_rng(0).choice([0, 255], (5000, 2, 3)).astype(dtype)
    found = measure(in_memory(values, [0] * len(values)))
    np.testing.assert_allclose(found.mean, values.mean((0, 1), np.float64), rtol=1e-12)
    np.testing.assert_allclose(found.std, values.std((0, 1), np.float64), rtol=1e-12)


def split(labels, share=0.1, seed=0, subset=None):
    samples = in_memory(np.zeros((len(labels), 1)), labels)
    return divide({"train": lambda: samples}, subset=subset, held_out=share, seed=seed)


def test_the_split_is_stratified_and_seeded_on_sorted_data():
    labels = [0] * 100 + [1] * 50 + [2] * 10
    data = split(labels)
    assert np.bincount(data.validation.labels).tolist() == [10, 5, 1]
    assert sorted([*data.train.rows, *data.validation.rows]) == list(range(160))
    assert data.digest() == split(labels).digest() != split(labels, seed=1).digest()


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_a_tiny_class_keeps_a_training_sample(share):
    data = split([0, 1, 1, 2, 2, 2, 2, 2], share)
    assert set(data.train.labels) == {0, 1, 2} and len(data.validation) > 0


def test_a_subset_is_the_first_samples_unless_they_are_sorted():
    assert split([0, 1, 1, 0] * 5, 0, subset=3).train.rows.tolist() == [0, 1, 2]
    assert split([0] * 10 + [1] * 10, 0, subset=4).train.rows.tolist() == [0, 1, 10, 11]


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """Stands in for the data sets' host, on this machine. Returns a function that adds a file."""
    folder = tmp_path / "origin"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(named, "ORIGIN", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")

        def publish(name, content):
            (folder / name).write_bytes(content)
            place, _ = named.FILES[name]
            monkeypatch.setitem(named.FILES, name, (place, hashlib.sha256(content).hexdigest()))
            return folder / name

        yield publish
        server.shutdown()


def by_name(name, shape, split="train"):
    return open_source(name, Layout(shape, (10,), "crop"), print)[split]()


def mnist_file():
    content = io.BytesIO()
    np.savez(content, x_train=PIXELS, y_train=[0, 1, 0, 1])
    return content.getvalue()


def test_a_download_is_kept_where_keras_keeps_it(origin):
    published = origin("mnist.npz", mnist_file())
    by_name("mnist", (5, 5, 1))
    published.unlink()
    assert len(by_name("mnist", (5, 5, 1))) == 4
    assert Path("keras/datasets/mnist.npz").exists()


def test_a_wrong_download_is_not_kept(origin):
    origin("mnist.npz", mnist_file()).write_bytes(b"other")
    with pytest.raises(ArchspecError, match="wrong checksum"):
        by_name("mnist", (5, 5, 1))
    assert not list(Path("keras/datasets").iterdir())


def test_without_a_download_one_line_says_what_to_do(origin, cli):
    (line,) = cli("train", "inception_naive", "--data", "mnist", status=1).stderr.splitlines()[-1:]
    assert line.startswith("error: cannot download") and line.endswith("datasets/mnist.npz")
    assert not Path("runs/inception_naive").exists()


def test_fashion_mnist(origin):
    images = np.random.default_rng(0).integers(0, 256, (2, 28, 28), "uint8")
    header = struct.pack(">4i", 2051, 2, 28, 28)
    origin("t10k-images-idx3-ubyte.gz", gzip.compress(header + images.tobytes()))
    origin("t10k-labels-idx1-ubyte.gz", gzip.compress(struct.pack(">2i2B", 2049, 2, 9, 1)))
    samples = by_name("fashion_mnist", (28, 28, 1), "test")
    assert [samples.classes[label] for label in samples.labels] == ["Ankle boot", "Trouser"]
    np.testing.assert_array_equal(samples.inputs(slice(None))[..., 0], images)


def python_2_pickle(value):
    """As Python 2 wrote the CIFAR files: byte strings, and lists in batches of 1,000."""

    def opcodes(value):
        if isinstance(value, int):
            return b"K" + bytes([value])
        if isinstance(value, bytes):
            size = len(value)
            start = b"U" + bytes([size]) if size < 256 else b"T" + struct.pack("<i", size)
            return start + value + b"q\x01"
        if isinstance(value, list):
            parts = (
                b"".join(map(opcodes, value[i : i + 1000])) for i in range(0, len(value), 1000)
            )
            return b"]q\x02" + b"".join(b"(" + part + b"e" for part in parts)
        return b"}(" + b"".join(opcodes(key) + opcodes(item) for key, item in value.items()) + b"u"

    return b"\x80\x02" + opcodes(value) + b"."


@pytest.mark.parametrize(
    ("name", "prefix", "members"),
    [
        ("cifar-10", b"", ("data_batch_1", "batches.meta")),
        ("cifar-100", b"fine_", ("train", "meta")),
    ],
)
def test_cifar(origin, name, prefix, members):
    images = np.random.default_rng(0).integers(0, 256, (1002, 32, 32, 3), "uint8")
    labels = [1, 0, 0] * 334
    batch = {
        b"coarse_labels": [5] * 1002,
        prefix + b"labels": labels,
        b"data": images.transpose(0, 3, 1, 2).tobytes(),
        b"filenames": [b"a.png"] * 1002,
    }
    meta = {prefix + b"label_names": [b"cat", b"dog"], b"coarse_label_names": [b"pet"]}
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as archive:
        for member, pickled in zip(members, map(python_2_pickle, (batch, meta)), strict=True):
            info = tarfile.TarInfo(f"{name}/{member}")
            info.size = len(pickled)
            archive.addfile(info, io.BytesIO(pickled))
    origin(f"{name}-python.tar.gz", content.getvalue())
    samples = by_name(name.replace("-", ""), (32, 32, 3))
    assert (samples.classes, samples.labels.tolist()) == (("cat", "dog"), labels)
    np.testing.assert_array_equal(samples.inputs(slice(None)), images)
