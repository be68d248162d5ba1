"""Data sets by name. They are downloaded into Keras's cache, under the names that Keras uses."""

from __future__ import annotations

import gzip
import os
import pickletools
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from archspec.data.arrays import from_arrays
from archspec.data.cache import fingerprint
from archspec.data.samples import Array, Layout, Notify, Samples, Splits
from archspec.diagnostics import ArchspecError

ORIGIN = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
# By the name at the origin: the place in the cache, and the SHA-256.
FILES = {
    "cifar-10-python.tar.gz": (
        "cifar-10-batches-py-target_archive",
        "6d958be074577803d12ecdefd02955f39262c83c16fe9348329d7fe0b5c001ce",
    ),
    "cifar-100-python.tar.gz": (
        "cifar-100-python-target_archive",
        "85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7",
    ),
    "mnist.npz": ("mnist.npz", "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"),
    **{
        name: (f"fashion-mnist/{name}", checksum)
        for name, checksum in {
            "train-labels-idx1-ubyte.gz": (
                "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845"
            ),
            "train-images-idx3-ubyte.gz": (
                "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84"
            ),
            "t10k-labels-idx1-ubyte.gz": (
                "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"
            ),
            "t10k-images-idx3-ubyte.gz": (
                "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073"
            ),
        }.items()
    },
}
_GARMENTS = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot".split(",")

Fetch = Callable[[str], Path]
Arrays = tuple[Array, Array, list[str] | None]


def _fetch(name: str, notify: Notify) -> Path:
    import pooch

    place, checksum = FILES[name]
    path = Path(os.environ.get("KERAS_HOME") or "~/.keras", "datasets", place).expanduser()
    if path.exists():
        if pooch.file_hash(str(path)) != checksum:
            # It may be the user's own file, so it is not replaced.
            raise ArchspecError(
                f"{path} differs from the published {name}: move it away to download that",
                "to train on this file, give its path as --data" if path.suffix == ".npz" else None,
            )
        return path
    notify(f"downloading {ORIGIN}{name}")
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(ORIGIN + name, f"sha256:{checksum}", path.name, path.parent)
    except OSError:
        raise ArchspecError(
            f"cannot download {ORIGIN}{name}: connect to the internet, "
            f"or fetch it elsewhere and save it as {path}"
        ) from None
    except ValueError:
        raise ArchspecError(
            f"the download of {ORIGIN}{name} has a wrong checksum: try again"
        ) from None
    return path


def _mnist(fetch: Fetch, split: str) -> Arrays:
    with np.load(fetch("mnist.npz")) as archive:
        return archive[f"x_{split}"], archive[f"y_{split}"], None


def _fashion_mnist(fetch: Fetch, split: str) -> Arrays:
    def read(kind: str, header: int) -> Array:
        name = f"{'train' if split == 'train' else 't10k'}-{kind}-ubyte.gz"
        return np.frombuffer(gzip.decompress(fetch(name).read_bytes()), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8), _GARMENTS


def _cifar(archive_name: str, prefix: str, fetch: Fetch, split: str) -> Arrays:
    wanted = ("train", "data_batch") if split == "train" else ("test",)
    contents = {}
    with tarfile.open(fetch(archive_name)) as archive:
        for member in archive:
            name = member.name.rpartition("/")[2]
            if (name.startswith(wanted) or name.endswith("meta")) and (
                file := archive.extractfile(member)
            ):
                contents["meta" if name.endswith("meta") else name] = file.read()
    names = _list_under(f"{prefix}label_names", contents.pop("meta"))
    batches = [contents[name] for name in sorted(contents)]
    pixels = np.frombuffer(b"".join(map(_longest_text, batches)), np.uint8)
    labels = [label for batch in batches for label in _list_under(f"{prefix}labels", batch)]
    return (
        pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1),
        np.array(labels),
        list(map(str, names)),
    )


# CIFAR comes as Python 2 pickles. These two read its values off the opcodes, and run none of them.


def _longest_text(pickled: bytes) -> bytes:
    texts = (value for _, value, _ in pickletools.genops(pickled) if isinstance(value, str))
    return max(texts, key=len).encode("latin-1")


def _list_under(key: str, pickled: bytes) -> list[object]:
    opcodes = (
        (op.name, value) for op, value, _ in pickletools.genops(pickled) if "PUT" not in op.name
    )
    next(name for name, value in opcodes if value == key)
    items: list[object] = []
    pending: list[object] = []
    for name, value in opcodes:
        if name in ("APPEND", "APPENDS"):
            items, pending = items + pending, []
        elif name in ("INT", "BININT", "BININT1", "STRING", "SHORT_BINSTRING"):
            pending.append(value)
        elif items and (pending or name != "MARK"):  # the next key has begun
            break
    return items


DATA_SETS: dict[str, Callable[[Fetch, str], Arrays]] = {
    "cifar10": partial(_cifar, "cifar-10-python.tar.gz", ""),
    "cifar100": partial(_cifar, "cifar-100-python.tar.gz", "fine_"),
    "mnist": _mnist,
    "fashion_mnist": _fashion_mnist,
}


def open_named(name: str, layout: Layout, notify: Notify) -> Splits:
    def load(split: str) -> Samples:
        fetched = []

        def fetch(file: str) -> Path:
            fetched.append(_fetch(file, notify))
            return fetched[-1]

        x, y, class_names = DATA_SETS[name](fetch, split)
        return from_arrays(
            f"{name} ({split})",
            fingerprint(map(str, fetched)),
            x.shape,
            lambda: [x],
            y,
            class_names,
            layout,
        )

    return {split: partial(load, split) for split in ("train", "test")}
