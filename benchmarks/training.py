"""Train a spec and its hand-written peer on CIFAR-10 folders, one after the other."""

import argparse
import json
import tempfile
from pathlib import Path

from measure import ARCHSPEC, machine, peer, run


def shortened(data, target, images):
    """Links to each class's first pictures."""
    for folder in data.glob("*/*/"):
        count = images // (10 if folder.parent.name == "train" else 50)
        (target / folder.relative_to(data)).mkdir(parents=True)
        for file in sorted(folder.iterdir())[:count]:
            (target / file.relative_to(data)).symlink_to(file)
    return target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds train/CLASS/*.jpg and test/CLASS/*.jpg")
    parser.add_argument(
        "--network", default="minigooglenet", help="or lab_maxpool, lab_featurepool"
    )
    parser.add_argument("--images", type=int, help="train on only this many")
    parser.add_argument("--seed", default=0)
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        data, out = options.data.resolve(), Path(folder, "run")
        data = shortened(data, Path(folder, "data"), options.images) if options.images else data
        command = [ARCHSPEC, "train", options.network, "--data", data, "--seed", options.seed]
        epochs = 1 if options.network == "minigooglenet" else 3
        training = run([*command, "--epochs", epochs, "--out", out])
        ours = json.loads((out / "metrics.json").read_text())
        by_hand = run(peer("train.py", options.network, data, options.seed))
        theirs = json.loads(by_hand.output)
        plain = run(peer("score.py", out / "model.keras", data / "test"))
        uses = {
            "evaluate": run([ARCHSPEC, "evaluate", out]),
            "predict": run([ARCHSPEC, "predict", out, data / "test"]),
        }
    for name, figures, result in (("archspec", ours, training), ("Keras", theirs, by_hand)):
        print(
            f"{name}: {figures['images_per_second']:.1f} images/s, {result.mebibytes:.0f} MiB,"
            f" test accuracy {figures['test_accuracy']:.2%}"
        )
    print(f"ratio: {ours['images_per_second'] / theirs['images_per_second']:.2f}x")
    print(f"archspec's model in plain Keras: {float(plain.output):.2%}")
    for name, result in uses.items():
        print(f"{name}: {result.seconds:.1f} s, and that script {plain.seconds:.1f} s")


if __name__ == "__main__":
    main()
