"""What `import archspec` offers. Keras is imported only by the methods that need it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from archspec import files
from archspec.diagnostics import ArchspecError, Diagnostic
from archspec.graph.ir import Graph
from archspec.language.compiler import Compiled, compile_spec

if TYPE_CHECKING:
    from archspec.training.run import Run
    from archspec.views.diagram import Diagram

PathLike = str | os.PathLike[str]


def load(spec: PathLike, set: Mapping[str, Any] | None = None) -> Network:
    """Check a spec, given by path or by a shipped spec's name. Raises `SpecError`.

    `set` maps paths to values, as `--set` does.
    """
    assignments = [
        f"{path}={json.dumps(value, ensure_ascii=False, default=_as_plain)}"
        for path, value in (set or {}).items()
    ]
    return Network(compile_spec(os.fspath(spec), assignments))


def _as_plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


def open_run(path: PathLike) -> Run:
    """A folder that training wrote."""
    from archspec.training.run import Run

    return Run(path)


class Network:
    """A checked network."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled = compiled

    def __repr__(self) -> str:
        return f"<Network {self.name}: {self.graph.cost.params:,} parameters>"

    @property
    def name(self) -> str:
        return self.compiled.name

    @property
    def file_stem(self) -> str:
        """The name, made safe as the name of a file."""
        return files.safe_name(self.name)

    @property
    def graph(self) -> Graph:
        return self.compiled.graph

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return self.compiled.warnings

    def to_dict(self, batch_size: int | None = None) -> dict[str, Any]:
        """Shapes and costs, as `archspec summary --json` prints them."""
        from archspec.views.summary import summary_data

        return summary_data(self.compiled, batch_size)

    def summary(self, depth: float = 0, batch_size: int | None = None) -> None:
        """Print shapes and costs, with blocks opened `depth` deep."""
        from archspec.views.summary import print_summary

        print_summary(self.compiled, depth, batch_size)

    def diagram(
        self, depth: float = 0, block: str | None = None, *, across: bool = False
    ) -> Diagram:
        """A picture that a notebook displays, and that can be saved."""
        from archspec.views.diagram import Diagram

        return Diagram(self.compiled, depth, block, across)

    def _repr_svg_(self) -> str | None:
        return self.diagram()._repr_svg_()

    def to_python(self) -> str:
        """The source of a Keras module with `build_model()`."""
        from archspec.views.program.python import python_source

        return python_source(self.compiled)

    def to_keras(self) -> Any:
        """The Keras functional model, with fresh weights."""
        from archspec import runtime
        from archspec.graph.analysis import memory
        from archspec.hardware import require_memory

        subject = f"building {self.graph.cost.params:,} parameters"
        # Initializers and saving each hold a second copy for a while.
        require_memory(
            2 * memory(self.graph, 1).weights, subject, "'archspec summary' shows where they are"
        )
        runtime.start_keras(self.graph, trains=False)
        from archspec.keras_bridge.builder import build_model

        return build_model(self.graph, self.name)

    def train(
        self,
        data: PathLike | None = None,
        *,
        out: PathLike | None = None,
        epochs: int | None = None,
        seed: int | None = None,
        recipe: str | None = None,
        precision: str | None = None,
        weights: PathLike | None = None,
        resume: bool = False,
        force: bool = False,
        tensorboard: bool = False,
        distributed: bool = False,
        quiet: bool = False,
    ) -> Run:
        """Train as `archspec train` does, by default into `runs/NAME`."""
        from archspec.cluster import Cluster
        from archspec.recipe import PRECISIONS
        from archspec.training.options import Options
        from archspec.training.trainer import train

        if precision not in (None, *PRECISIONS):
            raise ArchspecError(
                f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}"
            )
        if recipe not in (None, "fast"):
            raise ArchspecError(f"recipe must be 'fast' or None, not {recipe!r}")
        for name, value, least in (("epochs", epochs, 1), ("seed", seed, 0)):
            if value is not None and not (
                isinstance(value, Integral) and least <= int(value) < 2**32
            ):
                raise ArchspecError(
                    f"{name} must be a whole number from {least} and below 2^32, not {value!r}"
                )
        options = Options(
            out=Path("runs", self.file_stem) if out is None else Path(out),
            data=None if data is None else os.fspath(data),
            epochs=None if epochs is None else int(epochs),  # NumPy's cannot be stored as JSON
            seed=None if seed is None else int(seed),
            recipe=recipe,
            precision=precision,
            weights=None if weights is None else Path(weights),
            resume=resume,
            force=force,
            tensorboard=tensorboard,
            quiet=quiet,
            cluster=Cluster() if distributed else None,
        )
        train(self.compiled, options)
        return open_run(options.out)
