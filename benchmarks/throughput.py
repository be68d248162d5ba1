"""Training images a second: archspec's command beside default Keras and PyTorch at its best."""

import json
import random
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import ARCHSPEC, PEERS, peer, run
from turns import Training

import archspec
from archspec.runtime.onednn import overhangs

SHOWN = ("archspec", "keras", "torch")
RECIPE = {
    "epochs": 1000,
    "optimizer": {"name": "sgd", "momentum": 0.9},
    "learning_rate": 1e-3,
    "normalize": "scale",
    "validation": 0,
}


class Case(NamedTuple):
    network: str
    size: int
    batch: int
    stages: tuple = ()  # of a random chain: width, kernel size and stride

    def __str__(self):
        widths = "-".join(str(stage[0]) for stage in self.stages)
        return f"{widths or self.network}, {self.size} px"


def cases(seed):
    choose = random.Random(seed)
    for network, large in [
        ("minigooglenet", 64),
        ("custom_vgg", 64),
        ("lab_maxpool", 128),
        ("resnet18", 224),
        ("mobilenet_v2", 224),
    ]:
        yield Case(network, 32, 128 if network == "custom_vgg" else 64)
        yield Case(network, large, 32)
    for _ in range(2):
        kernels = [(choose.choice([1, 3, 3, 5]), choose.choice([1, 1, 2, 3])) for _ in range(5)]
        stages = tuple((choose.randrange(9, 150, 2), *kernel) for kernel in kernels)
        yield Case("chain", choose.randrange(33, 80, 2), 64, stages)


def write_spec(case, path):
    """The network with ten classes, and with the one recipe that all contenders follow."""
    spec = {"input": [case.size, case.size, 3]}
    if case.stages:
        keys = ("filters", "kernel_size", "strides")
        spec["learner"] = [{"conv_module": dict(zip(keys, s, strict=True))} for s in case.stages]
        spec["classifier"] = ["global_avg_pool", {"dense": [10, "softmax"]}]
    else:
        spec |= {"extends": case.network, "params": {"classes": 10}}
    unset = ["schedule", "augment", "weight_decay", "l2", "optimizer"]
    spec["set"] = {f"train.{key}": None for key in unset}
    path.write_text(json.dumps(spec))
    changes = RECIPE | {"batch_size": case.batch}
    return [f"--set=train.{key}={json.dumps(value)}" for key, value in changes.items()]


class Contest:
    def __init__(self, case, folder, options):
        self.case, self.options = case, options
        folder.mkdir()
        spec, data, out = folder / "net.yaml", folder / "data.npz", folder / "run"
        changes = write_spec(case, spec)
        graph = archspec.load(spec).graph
        self.macs = graph.cost.macs
        # An epoch begins while archspec still saves the last one, so it must be several steps long.
        macs, most_steps = (4e13, 192) if options.gpu else (2e11, 48)
        steps = min(
            macs // (self.macs * case.batch), 2**26 // (case.size**2 * case.batch), most_steps
        )
        self.count = max(1, int(steps)) * case.batch
        pixels = np.random.randint(0, 256, (self.count, case.size, case.size, 3), np.uint8)
        np.savez(data, x_train=pixels, y_train=np.arange(self.count) % 10)
        arguments = [case.network, json.dumps(case.stages), data, case.batch]
        self.commands = {
            "archspec": (
                [*ARCHSPEC, "train", spec, *changes, "--data", data, "--out", out],
                out / "history.csv",
            ),
            "keras": (peer("keras_epochs.py", *arguments),),
            "torch": ([options.torch, PEERS / "torch_epochs.py", *arguments],),
        }
        # Keras gets the faster setting, and oneDNN can be slow on a kernel larger than its input.
        if not options.gpu and any(overhangs(graph, node) for node in graph.nodes[1:]):
            self.commands["plain"] = (peer("keras_epochs.py", *arguments)[2:],)
        self.trainings = {}

    def warm_up(self, name, cleanup):
        self.trainings[name] = Training(*self.commands[name])
        cleanup.callback(self.trainings[name].end)
        self.trainings[name].warm_up()

    def measure(self):
        """Images a second, and peak memory, by contender."""
        for _ in range(self.options.repeats):
            for training in self.trainings.values():
                training.take_turn()
        seconds = {name: np.median(t.seconds, 0) for name, t in self.trainings.items()}
        seconds["compiled"], seconds["eager"] = seconds.pop("torch")[:, None]
        memory = {name: t.peak_mebibytes(self.options.gpu) for name, t in self.trainings.items()}
        for training in self.trainings.values():
            training.end()
        if "plain" in seconds and seconds["plain"] < seconds["keras"]:
            seconds["keras"], memory["keras"] = seconds["plain"], memory["plain"]
        return {name: self.count / value[0] for name, value in seconds.items()}, memory


def report(folder, options):
    peak = float(run([options.torch, PEERS / "torch_epochs.py"]).output)
    print(f"\nThe peak of a matrix product is {peak / 1e9:,.0f} GFLOP/s.\n")
    print(
        "| Images/s | archspec | Keras | PyTorch eager, compiled | Against Keras "
        "| Against PyTorch | Of the peak | MiB: archspec, Keras, PyTorch |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    chosen = [case for case in cases(options.seed) if re.search(options.only, str(case))]
    ratios = []
    # A GPU's minutes are dear, so there all compile at once, before any is timed.
    for group in [chosen] if options.gpu else [[case] for case in chosen]:
        contests = [Contest(case, Path(folder, str(case)), options) for case in group]
        with ExitStack() as cleanup, ThreadPoolExecutor(options.compilers) as pool:
            jobs = [(contest.warm_up, name) for contest in contests for name in contest.commands]
            for future in [pool.submit(*job, cleanup) for job in jobs]:
                future.result()
            for contest in contests:
                rates, memory = contest.measure()
                ours, theirs = rates["archspec"], max(rates["eager"], rates["compiled"])
                ratios.append((ours / rates["keras"], ours / theirs))
                print(
                    f"| {contest.case} | {ours:,.1f} | {rates['keras']:,.1f} "
                    f"| {rates['eager']:,.1f}, {rates['compiled']:,.1f} "
                    f"| {ratios[-1][0]:.2f}x | {ratios[-1][1]:.2f}x "
                    f"| {6 * contest.macs * ours / peak:.0%} "
                    f"| {', '.join(f'{memory[name]:,.0f}' for name in SHOWN)} |",
                    flush=True,
                )
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    print(f"| Geometric mean | | | | {means[0]:.2f}x | {means[1]:.2f}x | | |")
