"""What differs between Keras's backends: gradients, compiling, and moving values off the device."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

import keras

from archspec.data.samples import Array


class Chunk(NamedTuple):
    """Steps that are run in one call."""

    batches: Mapping[str, Any]  # each with a row for each step; `rate` is the learning rate
    steps: int  # the rows after these only keep the shape
    size: tuple[int, ...] | None = None  # pictures are shrunk to this


# From one step's row and the chunk's size, to the model's input and what the objective needs.
Prepare = Callable[[Mapping[str, Any], tuple[int, ...] | None], tuple[Any, Any]]
# From the model's output, that, and the layers' own losses, to the loss and the accuracy.
Objective = Callable[[Any, Any, list[Any]], tuple[Any, Any]]


class BaseSteps(ABC):
    def __init__(
        self, model: keras.Model, optimizer: Any, prepare: Prepare, objective: Objective
    ) -> None:
        self._model, self._optimizer = model, optimizer
        self._prepare, self._objective = prepare, objective

    @abstractmethod
    def run(self, chunks: Iterable[Chunk]) -> Iterator[Array]:
        """The variables hold the new weights once the iterator has ended."""


class Backend(Protocol):
    Steps: type[BaseSteps]

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A function of tensors that needs no gradients. Its last argument is a batch."""

    def tensors(self, variables: Iterable[Any]) -> list[Any]:
        """The values of variables or arrays, where compiled functions read them."""

    def fetch(self, variables: Iterable[Any]) -> list[Array]:
        """The values of variables, tensors or arrays: read-only, and untouched by later steps."""


def backend() -> Backend:
    return cast(Backend, import_module(f"{__name__}.on_{keras.backend.backend()}"))


def rate_variable(optimizer: Any) -> Any:
    return getattr(optimizer, "inner_optimizer", optimizer).learning_rate


def value_of(variable: Any) -> Any:
    return variable.value if isinstance(variable, keras.Variable) else variable
