"""Whole commands on CIFAR-10 folders, beside hand-written Keras scripts."""

import json
import os
import re
import shutil
import statistics
import sys
from importlib.util import find_spec

import numpy as np
from measure import ARCHSPEC, medians, peer, run
from PIL import Image

# Epochs of its own recipe in Keras, and of the fast one in archspec.
EPOCHS = {"lab_maxpool": (3, 1), "lab_featurepool": (3, 1), "custom_vgg": (5, 1)}
PREDICTING = ("lab_maxpool", "custom_vgg", "minigooglenet")
GPU_EPOCHS = {"minigooglenet": (8, 3)}
# archspec's own command, ended after its first step as the peer is.
FIRST_STEP = """
import os
from archspec.cli.main import main
from archspec.training.progress import Progress
Progress.steps_done = lambda *_: os._exit(0)
main()
"""


def accuracy(folder, options):
    print(
        "\n| Time to accuracy | Keras, own recipe | `--recipe fast` | Sooner |\n|---|--:|--:|--:|"
    )
    for name, (own, fast) in (EPOCHS | GPU_EPOCHS if options.gpu else EPOCHS).items():
        if not re.search(options.only, name):
            continue
        rows, out = [], folder / "fast"
        for seed in range(options.seeds):
            shutil.rmtree(os.environ["ARCHSPEC_CACHE"], ignore_errors=True)
            theirs = run(peer("train.py", name, options.data, own, seed))
            command = [*ARCHSPEC, "train", name, "--recipe", "fast", "--epochs", fast, "--force"]
            ours = run([*command, "--data", options.data, "--seed", seed, "--out", out])
            reached = json.loads((out / "metrics.json").read_text())["test_accuracy"]
            rows.append((float(theirs.output), theirs.seconds, reached, ours.seconds))
            print(name, seed, *(f"{figure:.4g}" for figure in rows[-1]), file=sys.stderr)
        target, slow, reached, quick = map(statistics.mean, zip(*rows, strict=True))
        ratio = f"{slow / quick:.1f}x" if reached >= target else "not reached"
        print(
            f"| `{name}` | {target:.1%} in {slow:.0f} s ({own} epochs) "
            f"| {reached:.1%} in {quick:.0f} s ({fast}) | {ratio} |",
            flush=True,
        )


def _compare(commands, repeats):
    for label, (ours, theirs) in commands.items():
        found = medians({"ours": ours, "theirs": theirs}, repeats)
        quick, slow = found["ours"].seconds, found["theirs"].seconds
        print(
            f"| {label} | {quick:.1f} s | {slow:.1f} s | {slow / quick:.2f}x |",
            flush=True,
        )


def prediction(folder, options):
    print("\n| Whole commands | archspec | Keras | Sooner |\n|---|--:|--:|--:|")
    test = options.data / "test"
    for name in ["lab_maxpool"] if options.gpu else PREDICTING:
        if not re.search(options.only, name):
            continue
        out, short = folder / name, ["--epochs", 1, "--set", "train.subset=200"]
        run([*ARCHSPEC, "train", name, *short, "--data", options.data, "--out", out])
        one, model = next(test.glob("*/*.jpg")), out / "model.keras"
        theirs = peer("predict.py", model, test)
        commands = {
            f"`{name}`: `predict`, the test files": ([*ARCHSPEC, "predict", out, test], theirs),
            f"`{name}`: `evaluate`, the same": ([*ARCHSPEC, "evaluate", out], theirs),
            # Left to TensorFlow's default, as oneDNN can be very slow on one picture.
            f"`{name}`: `predict`, one file": (
                [*ARCHSPEC, "predict", out, one],
                peer("predict.py", model, one)[2:],
            ),
        }
        _compare(commands, 1 if options.gpu else options.repeats)


def start(folder, options):
    print("\n| To the first step | archspec | Keras | Sooner |\n|---|--:|--:|--:|")
    files = sorted(options.data.glob("train/*/*.jpg"))
    labels = np.unique([file.parent.name for file in files], return_inverse=True)[1]
    np.savez(
        arrays := folder / "arrays.npz",
        x_train=[np.asarray(Image.open(f)) for f in files],
        y_train=labels,
    )
    ours = [sys.executable, "-c", FIRST_STEP, "train", "lab_maxpool", "--data", options.data]
    ours += ["--out", folder / "starting", "--force"]
    new_cache = 'ARCHSPEC_CACHE=$(mktemp -d "$ARCHSPEC_CACHE/XXXXXX") exec "$@"'
    uncached = ["sh", "-c", new_cache, "-", *ours]
    run(ours)
    commands = {"Again, against arrays": (ours, peer("first_step.py", arrays))}
    if find_spec("tensorflow"):  # which image_dataset_from_directory needs
        commands = {
            "The first time": (uncached, peer("first_step.py", options.data / "train"))
        } | commands
    _compare(commands, 1 if options.gpu else options.repeats)
