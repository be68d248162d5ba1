"""Finds picture files and decodes them, in the same way for training and for prediction."""

from __future__ import annotations

import os
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg
from PIL import Image, ImageOps, UnidentifiedImageError

from archspec.data.cache import cached, fingerprint
from archspec.data.samples import Array, Layout, Notify, Samples, label_type
from archspec.data.workers import all_cores, prefetched
from archspec.diagnostics import ArchspecError, counted
from archspec.graph.ops import Shape, show_shape

MODES = {1: "L", 3: "RGB", 4: "RGBA"}

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_CLUTTER = ("__macosx", "thumbs.db", "@eadir", "icon\r")
# Any other file counts as a picture, so that one in an unknown format is named and not lost.
_NOT_PICTURES = (
    ".txt",
    ".md",
    ".csv",
    ".tsv",
    ".json",
    ".xml",
    ".yaml",
    ".yml",
    ".ini",
    ".xmp",
    ".aae",
)
_CHUNK_BYTES, _CHUNKS_AHEAD = 2**20, 48
_JPEG_HEADER_BYTES, _EXIF_OR_XMP = 2**14, b"\xff\xe1"
# From these colours to this many channels, both decoders give the same pixels.
_JPEG_TARGETS = {("YCbCr", 3): "RGB", ("Gray", 3): "RGB", ("Gray", 1): "GRAY"}
_FROM_16_BITS = (np.arange(2**16) / 257).round().astype(np.uint8)


def is_picture_shape(shape: Shape) -> bool:
    return len(shape) == 3 and shape[-1] in MODES


def visible_entries(folder: str | Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        visible = [e for e in entries if e.name[0] != "." and e.name.lower() not in _CLUTTER]
    return sorted(visible, key=lambda entry: composed(entry.name))


def composed(name: str) -> str:
    """One spelling for accents, which macOS stores apart from their letters."""
    return unicodedata.normalize("NFC", name)


def is_picture_file(entry: os.DirEntry[str]) -> bool:
    is_file = entry.is_file() or (entry.is_symlink() and not os.path.exists(entry))
    return is_file and not entry.name.lower().endswith(_NOT_PICTURES)


def pictures_under(folder: str | Path, seen: set[str] | None = None) -> Iterator[str]:
    """At any depth, in order of name. A folder that is linked twice is read once."""
    seen = set() if seen is None else seen
    if (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield from pictures_under(entry.path, seen)
        elif is_picture_file(entry):
            yield entry.path


def read_picture(path: str, shape: Shape, resize: str) -> Array:
    """Upright, 8 bits a channel, over white where it is transparent, and fitted to `shape`."""
    ready = _ready_jpeg(path, shape)
    return _fitted(path, shape, resize) if ready is None else ready


def _ready_jpeg(path: str, shape: Shape) -> Array | None:
    """One that needs no turning or fitting. If it is small, Pillow takes five times as long."""
    height, width, channels = shape
    with open(path, "rb", buffering=0) as file:
        content = file.read(prod(shape) + _JPEG_HEADER_BYTES)
    with suppress(ValueError):  # it is no JPEG, is damaged, or is longer than what was read
        *size, colours, _ = simplejpeg.decode_jpeg_header(content)
        target = _JPEG_TARGETS.get((colours, channels))
        if target and size == [height, width] and _EXIF_OR_XMP not in content:
            return np.asarray(simplejpeg.decode_jpeg(content, target))
    return None


def _fitted(path: str, shape: Shape, resize: str) -> Array:
    height, width, channels = shape
    with Image.open(path, formats=_FORMATS) as opened:
        side = 2 * max(height, width)
        opened.draft(None, (side, side))  # a large JPEG decodes much faster at a reduced size
        ImageOps.exif_transpose(opened, in_place=True)
        image = _with_mode(opened, MODES[channels])
        size, smooth = (width, height), Image.Resampling.BILINEAR
        if image.size != size:
            if resize == "stretch":
                image = image.resize(size, smooth)
            else:
                image = (ImageOps.fit if resize == "crop" else ImageOps.pad)(image, size, smooth)
        return np.asarray(image).reshape(shape)


def _with_mode(image: Image.Image, mode: str) -> Image.Image:
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range")
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits at 255
        values = np.asarray(image)
        if values.min() < 0 or values.max() >= 2**16:
            raise ValueError("its pixels are not from 0 to 65,535")
        image = Image.fromarray(_FROM_16_BITS[values])
    if image.has_transparency_data and mode != "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def decode(
    paths: Sequence[str], shape: Shape, resize: str, unreadable: dict[str, str]
) -> Iterator[Array]:
    """The readable pictures, in chunks and in order. The others go into `unreadable`, with why."""
    size = max(1, min(256, _CHUNK_BYTES // prod(shape)))
    parts = [paths[start : start + size] for start in range(0, len(paths), size)]
    read = partial(_read_chunk, shape, resize)
    with warnings.catch_warnings():  # Pillow's remarks on odd metadata
        warnings.filterwarnings("ignore", module="PIL")
        for pictures, failures in prefetched(read, parts, all_cores(len(parts)), _CHUNKS_AHEAD):
            unreadable.update(failures)
            yield pictures


def _read_chunk(shape: Shape, resize: str, paths: Sequence[str]) -> tuple[Array, dict[str, str]]:
    pictures, failures = [], {}
    for path in paths:
        try:
            pictures.append(read_picture(path, shape, resize))
        except UnidentifiedImageError:
            failures[path] = "not a picture in a known format"
        except Image.DecompressionBombError:
            failures[path] = f"it has over {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels"
        except MemoryError:
            raise
        except Exception as error:  # decoders raise anything on a damaged file
            failures[path] = getattr(error, "strerror", None) or str(error)
    return np.array(pictures, np.uint8).reshape(-1, *shape), failures


def report_unreadable(unreadable: dict[str, str], notify: Notify) -> None:
    if unreadable:
        notify(f"skipping {counted(len(unreadable), 'unreadable file')}:")
    for path in sorted(unreadable):
        notify(f"  {path}: {unreadable[path]}")


def load_pictures(
    origin: str, paths: list[str], names: list[str], layout: Layout, notify: Notify
) -> Samples:
    """Samples from picture files and their class names, through the cache."""
    if not is_picture_shape(layout.input):
        message = (
            f"the data is pictures, and the spec's input {show_shape(layout.input)} is not a "
            "picture's shape"
        )
        raise ArchspecError(message, "it must be [height, width, channels] with 1, 3 or 4 channels")

    def decode_all(facts: dict[str, Any]) -> Iterator[Array]:
        return decode(paths, layout.input, layout.resize, facts.setdefault("unreadable", {}))

    store = cached(
        (origin, layout.resize), fingerprint(paths), len(paths), layout.input, decode_all
    )
    unreadable = store.facts["unreadable"]
    report_unreadable(unreadable, notify)
    if unreadable:
        names = [name for path, name in zip(paths, names, strict=True) if path not in unreadable]
        paths = [path for path in paths if path not in unreadable]
    if not paths:
        raise ArchspecError(f"there is no readable picture in {origin}")
    classes = {name: index for index, name in enumerate(sorted_classes(set(names)))}
    labels = np.fromiter(map(classes.__getitem__, names), label_type(len(classes)))
    return Samples(
        store, np.arange(len(paths)), labels, tuple(classes), str(store.facts["checksum"]), paths
    )


def sorted_classes(names: set[str]) -> list[str]:
    """By name, or by value if all are numbers, so that class 10 is output 10."""
    numeric = all(name.isdecimal() for name in names)
    return sorted(names, key=lambda name: (int(name) if numeric else 0, name))
