"""The training step: loss, optimizer, and the state that a checkpoint must hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from archspec.data.samples import Array
from archspec.recipe import Recipe
from archspec.training.kernels import step_function
from archspec.training.models import FastModel, Weights

_OPTIMIZERS = {"sgd": "SGD", "adam": "Adam", "adamw": "Adam", "rmsprop": "RMSprop"}


class _WarmAverage:
    """Lets the average's decay rise from 0.1, so that a short run forgets its first weights."""

    iterations: Any

    @property
    def ema_momentum(self) -> Any:
        steps = ops.cast(self.iterations, "float32")
        return ops.minimum(self._final_decay, (1 + steps) / (10 + steps))

    @ema_momentum.setter
    def ema_momentum(self, decay: float) -> None:
        self._final_decay = decay


def _optimizer(recipe: Recipe) -> Any:
    options = dict(recipe["optimizer"])
    stock = getattr(keras.optimizers, _OPTIMIZERS[options.pop("name")])
    options = {
        key: value if isinstance(value, bool) else float(value) for key, value in options.items()
    }
    if recipe["average"]:
        stock = type(stock.__name__, (_WarmAverage, stock), {})
        options |= {"use_ema": True, "ema_momentum": recipe["average"]}
    return stock(
        learning_rate=float(recipe["learning_rate"]),
        weight_decay=recipe["weight_decay"] or None,
        global_clipnorm=recipe["clip_norm"],
        clipvalue=recipe["clip_value"],
        **options,
    )


def _cross_entropy(targets: Any, scores: Any) -> Any:
    """Targets carry their class's weight, so they need not sum to 1."""
    return -ops.sum(targets * ops.log_softmax(scores, axis=-1), axis=-1)


class Stepper:
    def __init__(self, fast: FastModel, precision: str) -> None:
        self.fast, self.model = fast, fast.model
        recipe, outputs = fast.plan.recipe, fast.plan.graph.outputs
        self.optimizer = _optimizer(recipe)
        kernels = {
            id(weight)
            for layer in fast.decayed
            for weight in layer.weights
            if weight.name != "bias"
        }
        self.optimizer.exclude_from_weight_decay(
            [w for w in self.model.trainable_weights if id(w) not in kernels]
        )
        aux_weight = recipe["aux_weight"]
        loss_weights = [
            1.0,
            *(float(o.loss_weight if aux_weight is None else aux_weight) for o in outputs[1:]),
        ]
        self._outputs = len(outputs)
        self.model.compile(
            keras.optimizers.LossScaleOptimizer(self.optimizer)
            if precision == "float16"
            else self.optimizer,
            self._per_output([_cross_entropy] * len(outputs)),
            loss_weights=self._per_output(loss_weights),
            metrics=self._per_output(
                [[keras.metrics.CategoricalAccuracy("accuracy")], *([] for _ in outputs[1:])]
            ),
        )
        self.model.optimizer.build(self.model.trainable_variables)
        self._step = step_function(self.model, self.optimizer)

    def _per_output(self, values: list[Any]) -> Any:
        return values if self._outputs > 1 else values[0]

    def step(self, inputs: Array, targets: Array, rate: float) -> tuple[float, float]:
        """Train on one batch. Returns its loss and accuracy."""
        logs = self._step(inputs, self._per_output([targets] * self._outputs), rate)
        return float(logs["loss"]), float(
            logs["scores0_accuracy" if self._outputs > 1 else "accuracy"]
        )

    def weights(self) -> Weights:
        """Those to score and save: the averages, if the recipe keeps them."""
        if not self.optimizer.use_ema:
            return self.fast.weights()
        pairs = zip(
            self.model.trainable_variables,
            self.optimizer._model_variables_moving_average,
            strict=True,
        )
        averages = {id(variable): average for variable, average in pairs}
        return self.fast.weights(lambda variable: averages.get(id(variable), variable))

    def _variables(self) -> dict[str, Any]:
        """Weights, dropout seeds and optimizer slots, named alike on every backend."""
        named = {
            f"model/{layer.name}/{v.name}": v
            for layer in self.model.layers
            for v in layer.variables
        }
        return named | {f"optimizer/{i}": v for i, v in enumerate(self.model.optimizer.variables)}

    def state(self) -> dict[str, Array]:
        state = {
            name: ops.convert_to_numpy(variable) for name, variable in self._variables().items()
        }
        return state | {f"bias/{name}": bias for name, bias in self.fast.biases.items()}

    def restore(self, state: Mapping[str, Array]) -> None:
        for name, variable in self._variables().items():
            variable.assign(np.asarray(state[name]))
        self.fast.biases = {name: state[f"bias/{name}"] for name in self.fast.biases}
