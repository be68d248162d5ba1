"""One training, from a compiled spec and a data source to a finished run folder."""

from __future__ import annotations

import json
import platform
from contextlib import nullcontext
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from archspec import cluster, files, runtime
from archspec.data.samples import Layout, Notify
from archspec.data.sources import locate, open_source
from archspec.data.splits import Dataset, divide
from archspec.data.synthetic import SYNTHETIC
from archspec.diagnostics import ArchspecError, counted
from archspec.graph.analysis import memory
from archspec.hardware import is_out_of_memory, require_memory
from archspec.language.compiler import Compiled
from archspec.language.resolved import resolved_files
from archspec.training.heads import read_head
from archspec.training.imagenet import imagenet_file, imagenet_spec, means_imagenet
from archspec.training.options import Options, resumed
from archspec.training.plan import Plan, make_plan
from archspec.training.progress import Progress
from archspec.training.recipes import for_fine_tuning, with_fast_recipe
from archspec.training.run_folder import (
    METRICS,
    MODEL,
    REPORT,
    SPEC,
    TENSORBOARD,
    Record,
    RunFolder,
    model_file,
    read_json,
)

_LESS_MEMORY = "lower train.batch_size with --set, or use a smaller input or network"


def train(network: Compiled, options: Options) -> bool:
    """Returns whether this process wrote the run: of several, only the first does."""
    folder = RunFolder(options.out)
    public = None  # the shipped spec whose weights it starts from
    if options.weights and means_imagenet(options.weights):
        public = imagenet_spec(str(options.weights), network)
    if options.recipe:
        network = with_fast_recipe(network, options.epochs, is_fresh=not options.weights)
    elif public:
        network = for_fine_tuning(network, public)
    if options.resume and options.force:
        raise ArchspecError("--resume continues a run and --force replaces it: give one of them")
    if options.force:
        _require_no_input(folder, network, options)
    writes = not options.cluster or cluster.join(options.cluster) == 0
    with folder.locked() if writes else nullcontext():
        earlier = folder.record() if options.resume and folder.exists else None
        if writes and not earlier and not options.force:
            _require_empty(folder, network, options.resume)
        options = resumed(options, earlier, network, folder) if earlier else options
        if options.data is None:
            raise ArchspecError(
                "training needs --data",
                "give a folder, a .csv, an .npz or a name such as cifar10; "
                "'synthetic' is for trying it out",
            )
        options = replace(options, data=locate(options.data), seed=options.seed or 0)
        progress = Progress(
            synthetic=options.data == SYNTHETIC,
            quiet=options.quiet or not writes,
            tensorboard=folder.path / TENSORBOARD if options.tensorboard and writes else None,
            on_epoch=options.on_epoch,
        )
        if public and not earlier:
            options = replace(options, weights=imagenet_file(public, network, progress.notify))
        elif options.weights and not earlier and not options.weights.exists():
            raise ArchspecError(
                f"there is no run or file '{options.weights}' to take weights from",
                "--weights takes a run, a .keras file or imagenet",
            )
        plan = _plan(network, options, progress)
        if earlier and earlier.data_digest != plan.data.digest():
            raise ArchspecError(
                f"the data has changed since {folder.path} began",
                f"restore it, or start a new run with --weights {folder.path}",
            )
        device = runtime.start_keras(network.graph, plan.batches.size)
        try:
            _run(
                network,
                plan,
                options,
                device,
                progress,
                is_resumed=earlier is not None,
                writes=writes,
            )
        except Exception as error:
            if is_out_of_memory(error):
                raise ArchspecError(
                    f"training ran out of memory at batch size {plan.recipe['batch_size']}",
                    _LESS_MEMORY,
                ) from None
            if options.cluster and cluster.is_lost_connection(error):
                raise ArchspecError(
                    "another worker has stopped", "finished epochs are kept; continue with --resume"
                ) from None
            raise
    return writes


def is_finished(network: Compiled, options: Options) -> bool:
    """Whether `options.out` holds just this run, to its end. Raises if it holds another."""
    folder = RunFolder(options.out)
    if not folder.exists:
        return False
    earlier = folder.record()
    if (epochs := earlier.recipe["epochs"]) != (options.epochs or network.recipe["epochs"]):
        raise ArchspecError(f"{folder.path} is a run of {epochs} epochs", "choose another --out")
    options = resumed(options, earlier, network, folder)
    data = read_data(network, options, lambda _: None)
    if earlier.data_digest != data.digest():
        raise ArchspecError(f"{folder.path} was trained on other data", "choose another --out")
    if not (folder.path / METRICS).exists():
        return False
    return not data.test or "test_accuracy" in read_json(folder.path / METRICS)


def read_data(network: Compiled, options: Options, notify: Notify) -> Dataset:
    graph, recipe = network.graph, network.recipe
    layout = Layout(graph.input_shape, graph.output_shapes[0], recipe["resize"])
    splits = open_source(locate(options.data or ""), layout, notify)
    if not options.tests:
        splits = {name: load for name, load in splits.items() if name != "test"}
    return divide(
        splits, subset=recipe["subset"], held_out=recipe["validation"], seed=options.seed or 0
    )


def _require_no_input(folder: RunFolder, network: Compiled, options: Options) -> None:
    if options.weights and options.weights.resolve().is_relative_to(folder.path.resolve()):
        raise ArchspecError(
            f"--force would replace {options.weights}, which this run starts from",
            "choose another --out",
        )
    specs = resolved_files(network.spec, SPEC)
    for path in folder.files():
        # A run may be repeated from its own spec, as long as that stays as it is.
        if path.name not in specs or network.texts.get(path.resolve()) != specs[path.name]:
            files.require_no_input(path, [*network.texts, Path(options.data or "")])


def _require_empty(folder: RunFolder, network: Compiled, resume: bool) -> None:
    if folder.exists:
        raise ArchspecError(
            f"{folder.path} already holds a run",
            "choose another --out, continue it with --resume, or replace it with --force",
        )
    # A run that was killed as it began has left only its spec.
    own = resolved_files(network.spec, SPEC) if resume else {}
    if any(
        path.name not in own or path.read_bytes() != own[path.name].encode()
        for path in folder.contents()
    ):
        raise ArchspecError(
            f"{folder.path} is not empty", "choose another --out, or write into it with --force"
        )


def _plan(network: Compiled, options: Options, progress: Progress) -> Plan:
    assert options.data and options.seed is not None
    graph = network.graph
    recipe = {**network.recipe, "epochs": options.epochs or network.recipe["epochs"]}
    heads = [read_head(graph, output.node) for output in graph.outputs]
    # The trained, the plain and the best weights, and their gradients.
    require_memory(
        4 * memory(graph, 1).weights,
        f"training {graph.cost.params:,} parameters",
        "use a smaller network",
    )
    data = read_data(network, options, progress.notify)
    plan = make_plan(
        network, recipe, heads, data, options.seed, progress.notify, _earlier_model(options)
    )
    sizes = ", ".join(
        f"{len(part):,} {name}"
        for name, part in zip(("training", "validation", "test"), data, strict=True)
        if part
    )
    origin = (
        "synthetic (generated; its scores say nothing about real data)"
        if options.data == SYNTHETIC
        else options.data
    )
    progress.notify(
        f"data: {origin}: {counted(len(data.train.classes), 'class', 'classes')}; {sizes}"
    )
    return plan


def _earlier_model(options: Options) -> Path | None:
    """The model that `--weights` names. Once the run has its own, that one may be gone."""
    if options.weights and options.resume and (options.out / MODEL).exists():
        return options.out / MODEL
    return model_file(options.weights) if options.weights else None


def _run(
    network: Compiled,
    plan: Plan,
    options: Options,
    device: runtime.Device,
    progress: Progress,
    *,
    is_resumed: bool,
    writes: bool,
) -> None:
    import keras

    from archspec.training.feed import Feed
    from archspec.training.loop import Loop
    from archspec.training.models import FastModel, plain_model
    from archspec.training.stepper import Stepper
    from archspec.training.transfer import start_from
    from archspec.training.whitening import whiten

    folder, precision = RunFolder(options.out), options.precision or device.precision
    if warning := runtime.unused_gpu(device):
        progress.notify(f"warning: {warning}")
    progress.notify(f"device: {device}, {device.backend}; precision: {precision}")
    if not device.is_gpu:
        batch_size = plan.batches.size
        # At best, half of the activations are kept, at half the size.
        require_memory(
            memory(plan.graph, batch_size).activations // 4,
            f"a batch of {batch_size}",
            _LESS_MEMORY,
        )
    if options.cluster:
        from archspec.training.backends.on_jax import use_every_device

        progress.notify(f"data-parallel on {counted(use_every_device(), 'device')}")
    keras.utils.set_random_seed(options.seed)
    fast = FastModel(plan, device, precision)
    plain = plain_model(
        plan, f"{network.name}_synthetic" if options.data == SYNTHETIC else network.name
    )
    stepper = Stepper(fast, precision)
    record = _record(network, plan, options, device, precision, fast.speedups)
    loop = Loop(stepper, Feed(plan, device), plain, record, folder if writes else None, progress)
    if checkpoint := folder.checkpoint() if is_resumed else None:
        loop.restore(checkpoint)
        progress.notify(f"resuming after epoch {len(loop.history)}")
    elif options.weights:
        start_from(options.weights, fast, progress.notify)
    elif plan.recipe["whiten"]:
        whiten(fast)
    if options.cluster:
        cluster.require_agreement(
            network=plan.graph.structure(),
            recipe=(plan.recipe, options.seed, precision, plan.preparation),
            data=plan.data.digest(),
            checkpoint=loop.history,
        )
        stepper.restore(cluster.from_the_first(stepper.state()))  # the same to the last bit
    if writes:
        _begin(network, folder, record, is_resumed)
    loop.run()
    from archspec.training.conclusion import conclude  # its charts take 0.4 s to import

    conclude(network, loop)


def _begin(network: Compiled, folder: RunFolder, record: Record, is_resumed: bool) -> None:
    if not is_resumed:
        folder.clear()
        for name, text in resolved_files(network.spec, SPEC).items():
            files.write(folder.path / name, text)
    for name in (METRICS, REPORT):  # they would describe a model that is about to change
        (folder.path / name).unlink(missing_ok=True)
    folder.write_record(record)


def _record(
    network: Compiled,
    plan: Plan,
    options: Options,
    device: runtime.Device,
    precision: str,
    kernels: list[str],
) -> Record:
    import keras

    assert options.data and options.seed is not None
    packages = {
        "archspec": version("archspec-keras"),
        "keras": keras.__version__,
        device.backend: __import__(device.backend).__version__,
    }
    return Record(
        name=network.name,
        input=list(plan.graph.input_shape),
        output=list(plan.graph.output_shapes[0]),
        classes=list(plan.data.train.classes),
        recipe=json.loads(json.dumps(plan.recipe)),
        normalize=plan.preparation.kind,
        takes_pixels=plan.data.train.are_pixels,
        seed=options.seed,
        data=options.data,
        data_digest=plan.data.digest(),
        synthetic=options.data == SYNTHETIC,
        weights=str(options.weights.resolve()) if options.weights else None,
        device=str(device),
        precision=precision,
        kernels=kernels,
        versions=packages | {"python": platform.python_version()},
    )
