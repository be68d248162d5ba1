"""Times every command and Python call on an input and on one ten times as large.

Usage: growth.py [PATTERN]. The inputs are random, and nothing is tuned to them.
"""

import contextlib
import json
import os
import random
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import ARCHSPEC, run
from PIL import Image

LAYERS, FILES, CLASSES, VARIANTS, RUNS = 100, 2000, 1000, 100, 2
# The Python calls are timed from inside, and those that need Keras once it has started.
CALL = """
import sys, time, archspec
code = sys.argv[1]
if "keras" in code or "train" in code:
    archspec.load("lab_template").to_keras()
start = time.perf_counter()
exec(code)
print(time.perf_counter() - start)
"""
NET, RUN = "archspec.load('net.yaml')", "archspec.open_run('on_files')"
SHORT = "--epochs 1 --force --out"
ONLY_ONE_BATCH = "--data synthetic --epochs 1 --set train.subset=40"


def jobs(scale):
    """By label: the command, and any Python call. Some need an earlier one's file."""
    return {
        "`check`, layers": ("check net.yaml", NET),
        "`summary`, layers": ("summary net.yaml --depth all", f"{NET}.summary(99)"),
        "`summary --json`, layers": ("summary net.yaml --json", f"{NET}.to_dict()"),
        "`diagram`, layers": ("diagram net.yaml", f"{NET}.diagram().save('a.svg')"),
        "`diagram --depth all`, layers": ("diagram net.yaml --depth all", None),
        "`diff`, layers": ("diff net.yaml other.yaml", None),
        "`new --from`, layers": ("new child --from net.yaml", None),
        "`export` as Python, layers": (
            "export net.yaml --format python -o a.py",
            f"{NET}.to_python()",
        ),
        "`build`, layers": ("build net.yaml -o net.keras", f"{NET}.to_keras()"),
        "`import`, layers": ("import net.keras -o imported.yaml", None),
        "`train`, layers": (f"train net.yaml {ONLY_ONE_BATCH} --out deep", None),
        "`export` as ONNX, layers": ("export deep --format onnx -o a.onnx", None),
        "`train`, files": (
            f"train small.yaml --data photos {SHORT} on_files",
            "archspec.load('small.yaml').train('photos', epochs=1, quiet=True)",
        ),
        "`evaluate`, files": ("evaluate on_files", f"{RUN}.evaluate()"),
        "`predict`, files": ("predict on_files photos", f"{RUN}.predict('photos')"),
        "`train`, classes": (f"train wide.yaml --data classes.npz {SHORT} wide", None),
        "`sweep --dry-run`, variants": (
            f"sweep resnet18 --vary classes=2..{VARIANTS * scale + 1} --dry-run",
            None,
        ),
        "`sweep`, trials": (
            f"sweep small.yaml {ONLY_ONE_BATCH} --vary first.filters=1..{RUNS * scale}",
            None,
        ),
        "`compare`, seeds": (
            f"compare small.yaml {ONLY_ONE_BATCH} --seeds {scale} --out compared",
            None,
        ),
    }


def write_inputs(scale):
    choose, numbers = random.Random(scale), np.random.default_rng(scale)

    def network():
        def step():
            width = choose.randrange(3, 12)
            branches = [{"conv_module": [width, 1]}, {"conv": [width, 3, 1, "same"]}]
            inner = choose.choice([{"concat": branches}, {"residual": width}, {"dense": width}])
            # Beside a shortcut and damped, or rounding would swamp what so deep a network computes.
            return {"add": ["identity", [inner, {"dense": 3}, {"rescale": 0.01}]]}

        steps = [step() | {"name": f"s{number}"} for number in range(LAYERS * scale // 8)]
        return {"input": [6, 6, 3], "learner": steps, "classifier": ["flatten", {"dense": 3}]}

    stem = {"name": "first", "conv_module": [7, 3, 2]}
    specs = {
        "net": network(),
        "other": network(),
        "small": {"input": [20, 20, 3], "learner": [stem, "global_avg_pool", {"dense": 3}]},
        "wide": {"input": [5], "learner": {"dense": CLASSES * scale}},
    }
    for name, spec in specs.items():
        Path(f"{name}.yaml").write_text(json.dumps(spec))
    labels = np.arange(20_000) % (CLASSES * scale)
    np.savez("classes.npz", x_train=numbers.normal(size=(len(labels), 5)), y_train=labels)
    for number in range(FILES * scale):
        path = Path("photos", ("train", "test")[number % 2], str(number % 3), f"{number}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(numbers.integers(0, 256, (40, 50, 3), np.uint8)).save(path)


def measure(folder, command, call):
    with contextlib.chdir(folder):
        whole = run([*ARCHSPEC, *command.split()])
        return whole, call and float(run([sys.executable, "-c", CALL, call]).output.split()[-1])


def main(only=""):
    print("| Ten times the | Command, s | Ratio | MiB | Python, s | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        os.environ["ARCHSPEC_CACHE"] = f"{small}/cache"
        for folder, scale in ((small, 1), (large, 10)):
            with contextlib.chdir(folder):
                write_inputs(scale)
        for label in (label for label in jobs(1) if re.search(only, label)):
            a, first = measure(small, *jobs(1)[label])
            b, second = measure(large, *jobs(10)[label])
            in_python = f"{first:.2f}, {second:.2f} | {second / first:.1f}x" if first else "|"
            print(
                f"| {label} | {a.seconds:.1f}, {b.seconds:.1f} | {b.seconds / a.seconds:.1f}x "
                f"| {a.mebibytes:,.0f}, {b.mebibytes:,.0f} | {in_python} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
