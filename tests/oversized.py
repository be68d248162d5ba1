"""An input past each stated limit."""

import io
import json
import struct
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np

ALIAS_BOMB = "params:\n  a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)


def _check(text):
    Path("net.yaml").write_text(f"input: [1]\n{text}")
    return ["check", "net.yaml"]


def _units(expression):
    return _check(f'params: {{n: 1}}\nlearner: [dense: "{expression}"]')


def _chain():
    for number in range(70):
        Path(f"{number}.yaml").write_text(f"extends: {number + 1}.yaml")
    return ["check", "0.yaml"]


def _train(data, text="input: [8, 8, 3]\nlearner: [flatten, dense: [2, softmax]]"):
    Path("net.yaml").write_text(text)
    return ["train", "net.yaml", "--data", data]


def _png(side):
    """Its header alone."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = chunk(b"IHDR" + struct.pack(">2I5B", side, side, 8, 2, 0, 0, 0))
    for name in ("a", "b"):
        Path("data", name).mkdir(parents=True)
        Path("data", name, "0.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    return _train("data")


def _zip(name, members, claimed=None):
    """Its index claims these sizes, as that of a far larger archive would."""
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
        for member, size in (claimed or {}).items():
            archive.getinfo(member).file_size = size
    return name


def _npz(x, y, claimed=(), text=None):
    def npy(shape):
        file = io.BytesIO()
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        return file.getvalue() + bytes([0, 1] * 5000)

    members = {"x_train.npy": npy(x), "y_train.npy": npy(y)}
    name = _zip("data.npz", members, {f"{member}_train.npy": 2**60 for member in claimed})
    return _train(name, *filter(None, [text]))


def _keras(layers, claimed=None):
    config = {"class_name": "Sequential", "config": {"layers": layers}}
    members = {"config.json": json.dumps(config), "metadata.json": '{"keras_version": "3.0.0"}'}
    return ["import", _zip("m.keras", members | {"model.weights.h5": ""}, claimed), "-o", "m.yaml"]


def _h5():
    with h5py.File("m.h5", "w") as file:
        file.create_dataset("kernel", (10**6, 10**7), "f4", chunks=(10, 10))
    return ["import", "m.h5", "-o", "m.yaml"]


def _diagram():
    _check("learner: {repeat: 1600, steps: [relu, tanh]}")
    return ["diagram", "net.yaml", "--depth", "all"]


_HUGE = "input: [10000000]\nlearner: [dense: 10000000, dense: [2, softmax]]"
_NEST = "blocks: {{a: {{steps: {}}}}}\nlearner: a"
_GIANT = "input: [100000, 100000, 3]\nlearner: [global_avg_pool, dense: [2, softmax]]"
# By what the message says: a function that writes the input, and gives the command.
CASES = {
    "larger than 1 MB": lambda: _check("#" * 2**20 + "\nlearner: relu"),
    "nests more than 100 deep": lambda: _check("learner: " + "[" * 50_000 + "]" * 50_000),
    "over 100,000 nodes": lambda: _check("learner: [" + "relu," * 150_000 + "]"),
    "with aliases expanded": lambda: _check(ALIAS_BOMB),
    "inside itself": lambda: _check("learner: &a [relu, *a]"),
    "over 64 files deep": _chain,
    "1,000 characters": lambda: _units("$n" + " + 1" * 300),
    "below 2^63": lambda: _units("9 ** 9 ** 9 * $n"),
    "over 100,000 operations": lambda: _units("len(range(10 ** 12)) * $n"),
    "100,000 operations": lambda: _units("len([[a for a in range(999)] for b in range(999)]) * $n"),
    "2,000,000 operations in all": lambda: _check(
        'learner: {dense: "len([a + $i for a in range(9000)])", repeat: 999}'
    ),
    "runs over 100,000 steps": lambda: _check("learner: {identity: {}, repeat: 1000000000}"),
    "over 100,000 steps": lambda: _check(
        "learner: {repeat: 999, steps: {identity: {}, repeat: 999}}"
    ),
    "network has over 20,000 layers": lambda: _check("learner: {dense: 1, repeat: 20001}"),
    "more than 64 deep": lambda: _check(_NEST.format("[a, a]")),
    "nest over 1,000 deep": lambda: _check(
        _NEST.format("{repeat: 1, steps: " * 40 + "a" + "}" * 40)
    ),
    "over 10,000 characters": lambda: _check(f"learner: {{name: {'a' * 10**5}, relu: {{}}}}"),
    "has no meaning in a spec": lambda: _check("learner: !!python/object/apply:os.getpid []"),
    "at most 3,000 are laid out": _diagram,
    "points, over 100,000": lambda: ["sweep", "vgg16", "--vary", "classes=1..999999", "--dry-run"],
    "building 100,000,030,000,002 parameters": lambda: ["build", _train("", _HUGE)[1]],
    "training 100,000,030,000,002 parameters": lambda: _train("synthetic", _HUGE),
    "it has over 178,956,970 pixels": lambda: _png(50_000),
    "fewer values than its shape says": lambda: _npz((10**12, 8, 8, 3), (4,)),
    "y_train.npy needs at least": lambda: _npz((4, 8, 8, 3), (10**15,), "y"),
    "has samples of 999999999999": lambda: _npz((4, 10**12 - 1), (4,), "x"),
    "the decoded data needs": lambda: _npz((10**4, 10**5, 10**5, 3), (10**4,), "x", _GIANT),
    "loading m.keras needs": lambda: _keras([], {"model.weights.h5": 2**50}),
    "loading m.h5 needs": _h5,
    "its layers in over 64 MiB": lambda: _keras([], {"config.json": 2**27}),
    "model has over 20,000 layers": lambda: _keras([{"class_name": "ReLU", "config": {}}] * 20_001),
}
