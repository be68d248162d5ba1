"""The functions that expressions may call."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from archspec.diagnostics import Refusal, counted
from archspec.graph.kinds import snapped


class Caller(Protocol):
    """The evaluation that converts a function's arguments and pays for its work."""

    def number(self, value: Any) -> Any: ...
    def integer(self, value: Any, subject: str) -> int: ...
    def items(self, value: Any) -> list[Any]: ...
    def spend(self, operations: int) -> None: ...


class Function(NamedTuple):
    fewest: int
    most: int
    compute: Callable[..., Any]

    def call(self, caller: Caller, name: str, arguments: list[Any]) -> Any:
        if not self.fewest <= len(arguments) <= self.most:
            raise Refusal(f"{name} cannot take {counted(len(arguments), 'argument')}", about=name)
        return self.compute(caller, *arguments)


def power(base: float, exponent: float) -> float:
    if base < 0 and exponent % 1:
        raise Refusal("a negative number has no fractional power")
    math.pow(base or 1, exponent)  # overflows at once, where integers would grow without end
    return base**exponent  # type: ignore[no-any-return]


def round_half_up(number: float) -> int:
    return number if isinstance(number, int) else math.floor(snapped(number + 0.5))


def round_to(number: float, multiple: float) -> float:
    if multiple <= 0:
        raise Refusal("round_to needs a multiple above 0")
    rounded = max(1, round_half_up(number / multiple)) * multiple
    return rounded + multiple if rounded < 0.9 * number else rounded


def _numbers(caller: Caller, arguments: tuple[Any, ...]) -> list[Any]:
    values = caller.items(arguments[0]) if len(arguments) == 1 else arguments
    caller.spend(len(values))
    return [caller.number(value) for value in values]


def _extreme(choose: Callable[[list[Any]], Any]) -> Function:
    def compute(caller: Caller, *arguments: Any) -> Any:
        if not (numbers := _numbers(caller, arguments)):
            raise Refusal(f"an empty list has no {choose.__name__}")
        return choose(numbers)

    return Function(1, 1000, compute)


def _of_number(compute: Callable[[Any], Any]) -> Function:
    return Function(1, 1, lambda caller, value: compute(caller.number(value)))


def _range(caller: Caller, *arguments: Any) -> list[int]:
    bounds = [caller.integer(argument, "range's argument") for argument in arguments]
    if bounds[2:] == [0]:
        raise Refusal("range cannot step by 0")
    caller.spend(len(range(*bounds)))
    return list(range(*bounds))


FUNCTIONS = {
    "min": _extreme(min),
    "max": _extreme(max),
    "abs": _of_number(abs),
    "round": _of_number(round_half_up),
    "floor": _of_number(lambda number: math.floor(snapped(number))),
    "ceil": _of_number(lambda number: math.ceil(snapped(number))),
    "int": _of_number(lambda number: int(snapped(number))),
    "len": Function(1, 1, lambda caller, value: len(caller.items(value))),
    "sum": Function(1, 1, lambda caller, value: sum(_numbers(caller, (value,)))),
    "range": Function(1, 3, _range),
    "round_to": Function(2, 2, lambda caller, x, to: round_to(caller.number(x), caller.number(to))),
}
