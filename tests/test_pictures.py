"""Pictures and folders as they really are."""

import os
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tiny import photos

from archspec import ArchspecError
from archspec.data import pictures
from archspec.data.pictures import read_picture
from archspec.data.samples import Layout
from archspec.data.sources import open_source
from archspec.data.splits import divide

LAYOUT = Layout((8, 8, 3), (3,), "crop")
ORANGE = (240, 120, 30)


def dataset(source, notes=None, held_out=0):
    splits = open_source(str(source), LAYOUT, (notes if notes is not None else []).append)
    return divide(splits, subset=None, held_out=held_out, seed=0)


def named_labels(samples):
    return [samples.classes[label] for label in samples.labels]


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("a.JPG", Image.new("RGB", (300, 200), ORANGE), ORANGE),
        ("a.webp", Image.new("RGB", (5, 9), ORANGE), ORANGE),
        ("a.bmp", Image.new("L", (8, 8), 90), (90, 90, 90)),
        ("a.gif", Image.new("RGB", (9, 9), ORANGE).quantize(), ORANGE),
        ("clear.png", Image.new("RGBA", (9, 9), (0, 0, 0, 0)), (255, 255, 255)),
        ("half.png", Image.new("LA", (9, 9), (0, 128)), (127, 127, 127)),
        ("cmyk.jpg", Image.new("RGB", (9, 9), ORANGE).convert("CMYK"), ORANGE),
        ("deep.png", Image.new("I;16", (9, 9), 100 * 257), (100, 100, 100)),
        ("deep.tiff", Image.new("I;16", (9, 9), 100 * 257), (100, 100, 100)),
        ("bits.png", Image.new("1", (9, 9), 1), (255, 255, 255)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_mode_gives_its_colour(name, image, colour):
    image.save(name)
    pixels = read_picture(name, (8, 8, 3), "crop")
    np.testing.assert_allclose(pixels, np.broadcast_to(colour, (8, 8, 3)), atol=3)


def test_32_bit_pixels_are_not_clipped_silently():
    Image.new("I", (9, 9), 100_000).save("a.tiff")
    with pytest.raises(ValueError, match="65,535"):
        read_picture("a.tiff", (8, 8, 3), "crop")


def test_exif_rotation_is_applied():
    upright = np.zeros((8, 8, 3), "uint8")
    upright[:4] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # "turn it clockwise to view it"
    Image.fromarray(np.rot90(upright)).save("a.png", exif=exif)
    np.testing.assert_array_equal(read_picture("a.png", (8, 8, 3), "crop"), upright)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("channels", pictures.MODES)
@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"progressive": True}], ids=str)
def test_a_jpeg_of_the_right_size_has_pillows_pixels(mode, channels, options):
    noise = np.random.default_rng(0).integers(0, 256, (19, 13, 3), "uint8")
    Image.fromarray(noise).convert(mode).save("a.jpg", **options)
    expected = np.atleast_3d(Image.open("a.jpg").convert(pictures.MODES[channels]))
    np.testing.assert_array_equal(read_picture("a.jpg", expected.shape, "crop"), expected)


def test_a_jpeg_of_the_right_size_is_still_turned_or_refused():
    image, exif = Image.linear_gradient("L").resize((16, 16)), Image.Exif()
    exif[0x0112] = 3  # "it is upside down"
    for turn in ({"exif": exif}, {"xmp": b'<x tiff:Orientation="3"/>'}):
        image.rotate(180).save("a.jpg", **turn)
        np.testing.assert_allclose(
            read_picture("a.jpg", (16, 16, 1), "crop")[..., 0], image, atol=4
        )
    image.save("a.jpg")
    os.truncate("a.jpg", os.path.getsize("a.jpg") - 8)
    with pytest.raises(OSError, match="truncated"):
        read_picture("a.jpg", (16, 16, 1), "crop")


def test_resize_modes():
    wide = np.full((8, 32), 200, "uint8")
    wide[:, :8] = 100
    Image.fromarray(wide).save("a.png")
    crop, pad, stretch = (
        read_picture("a.png", (8, 8, 1), mode)[..., 0] for mode in ("crop", "pad", "stretch")
    )
    assert (crop == 200).all()
    assert (pad[0, 0], pad[4, 0], pad[4, 7]) == (0, 100, 200)
    assert (stretch[0, 0], stretch[7, 7]) == (100, 200)


def test_clutter_is_ignored_and_unreadable_files_are_named():
    photos("data/train", (2, 2))
    photos("data/train/blue/more photos", (1,), ["été"])
    photos("data/train", (1, 1), [".ipynb_checkpoints", "__MACOSX"])
    photos("data/__MACOSX", (1,))
    for name in ("Thumbs.db", ".DS_Store", "._0.png", "notes.txt"):
        Path("data/train/blue", name).write_bytes(b"x")
    Path("data/train/green/empty.jpg").touch()
    Path("data/train/green/cut.png").write_bytes(Path("data/train/green/0.png").read_bytes()[:99])
    for _ in ("decoded", "cached"):
        notes = []
        train = dataset("data", notes).train
        assert named_labels(train) == ["blue"] * 3 + ["green"] * 2
        assert train.inputs(slice(None)).mean((1, 2)).argmax(1).tolist() == [2, 2, 2, 1, 1]
        assert notes[0] == "skipping 2 unreadable files:"
        assert "cut.png" in notes[1] and "empty.jpg" in notes[2] and len(notes) == 3


@pytest.mark.parametrize("name", ["val", "valid", "Validation"])
def test_a_validation_folder_replaces_the_held_out_share(name):
    photos("data/train", (5, 5))
    photos(f"data/{name}", (1, 2))
    data = dataset("data", held_out=0.5)
    assert (len(data.train), len(data.validation), data.test) == (10, 3, None)


def test_a_class_missing_from_the_test_folder_shifts_no_label():
    photos("data/train", (1, 1, 1))
    photos("data/test", (0, 1, 1))
    assert dataset("data").test.labels.tolist() == [1, 2]


def test_an_unknown_test_class_is_an_error():
    photos("data/train", (1, 1))
    photos("data/test", (1,), ["bleu"])
    with pytest.raises(ArchspecError, match=r"class 'bleu'.*\n.*'blue'"):
        dataset("data")


def test_accents_match_however_they_are_stored():
    photos("data/train", (1, 1), ["café", "thé"])
    photos("data/test", (1,), [unicodedata.normalize("NFD", "thé")])
    assert named_labels(dataset("data").test) == ["thé"]


def test_a_class_called_train_is_a_class():
    photos("data", (1, 1, 1), ["car", "plane", "train"])
    assert dataset("data").train.classes == ("car", "plane", "train")


def test_the_cache_is_used_until_a_file_changes(monkeypatch):
    photos("data", (1, 1))
    dataset("data")
    with monkeypatch.context() as patch:
        patch.delattr(pictures, "decode")
        assert len(dataset("data").train) == 2
    before = os.stat("data/blue/0.png")
    Image.new("RGB", (8, 8), ORANGE).save("data/blue/0.png")
    os.utime("data/blue/0.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tuple(dataset("data").train.inputs(slice(1))[0, 0, 0]) == ORANGE


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nblue/0.png,a b\ngreen/0.png,é\n",
        "\ufeffLabel;File Name\r\na b;blue\\0.png\r\n;\r\n\r\né;green\\0.png\r\n",
        'id\tpath\tlabel\n1\t"blue/0.png"\t a b \n2\t./green/0.png\té',
        "blue/0.png,a b\ngreen/0.png,é\n",
        "sep=|\nPATH|CLASS\nblue/0.png|a b\ngreen/0.png|é\n\n\n",
    ],
    ids=["plain", "spreadsheet", "tabs", "no header", "bars"],
)
def test_a_csv_as_people_save_it(text):
    photos("data", (1, 1))
    Path("data/labels.csv").write_bytes(text.encode())
    train = dataset("data/labels.csv").train
    assert named_labels(train) == ["a b", "é"]
    assert train.inputs(slice(None)).mean((1, 2)).argmax(1).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,label\nblue/0.png,é\n".encode("cp1252"), "not UTF-8"),
        (b"a,b,c\n1,2,3\n", "no columns called path and label"),
        (b"path,label\nblue/0.png,\n", "csv:2: this row has no label"),
        (b"path,label\nblue/0.png,cat\ngreen/0.png,Cat\n", "one class or two"),
        (b"path,label\nblue/0.png,1\ngreen/0.png,1.0\n", "one class or two"),
        ("path,label\nblue/0.png,a\ngreen/0.png,a\u200b\n".encode(), "one class or two"),
        (b'path,label,note\nblue/0.png,a,"big\ngreen/0.png,b,\n', "never closed"),
        (b'path,label\nblue/0.png,"a\ngreen/0.png,b"\n', "stray quote"),
        (b"path,label\nblue/\x000.png,a\n", "no readable picture"),
        (b"path,label,split\nblue/0.png,a,train\nblue/0.png,a,test\n", "another label or split"),
    ],
)
def test_a_bad_csv(content, message):
    photos("data", (1, 1))
    Path("data/labels.csv").write_bytes(content)
    with pytest.raises(ArchspecError, match=message):
        dataset("data/labels.csv")
