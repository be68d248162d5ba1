"""The rounds of `repeat`, `each` and `branches`."""

from __future__ import annotations

from collections.abc import Iterable

from archspec.diagnostics import Diagnostic, SpecError, listing
from archspec.graph.kinds import COUNT, quote
from archspec.language import habits
from archspec.language.document import text_of
from archspec.language.scope import Scope, Value
from archspec.language.syntax import RESERVED_NAMES, Step

Row = dict[str, Value]


def rounds(step: Step, key: str, scope: Scope) -> tuple[int, Iterable[Row]]:
    """How many rounds the loop under `key` has, and the variables of each."""
    value = _unpacked(scope.evaluate(step.keys[key].value), scope)
    if value.data is None:
        return 1, [{}]
    counter = (text_of(step.keys["index"].value) if "index" in step.keys else None) or "i"
    rows: Iterable[Row]
    if key == "repeat" or (key == "branches" and not isinstance(value.data, list | dict)):
        count = scope.read(COUNT, key, value)
        rows = ({} for _ in range(count))
    else:
        rows = table = _table(key, value, scope)
        count = len(table)
        _check_variables(table[0] if table else {}, counter, value, scope)
    return count, (row | {counter: Value(i, value.origin)} for i, row in enumerate(rows))


def _error(message: str, value: Value, hint: str | None = None) -> SpecError:
    return SpecError(Diagnostic(message, value.origin, hint))


def _unpacked(value: Value, scope: Scope) -> Value:
    if isinstance(value.data, str):
        return Value(scope.text_value(value.data, value.origin), value.origin)
    return value


def _table(key: str, value: Value, scope: Scope) -> list[Row]:
    data = value.data
    if isinstance(data, dict) and data:
        return _from_columns(key, value, scope)
    if not isinstance(data, list) or not all(isinstance(row, dict) for row in data):
        hint = (
            habits.for_missing_dollar(str(data), scope.names())
            or f"as in {key}: {{filters: [64, 128]}}"
        )
        raise _error(
            f"{key} must be lists by name or a list of rows, not {quote(data)}", value, hint
        )
    rows = [value.part(i) for i in range(len(data))]
    for row in rows:
        if row.data.keys() != data[0].keys():
            message = f"every row of {key} needs the same names: {', '.join(data[0]) or 'none'}"
            raise _error(message, row)
    return [{name: row.part(name) for name in row.data} for row in rows]


def _from_columns(key: str, value: Value, scope: Scope) -> list[Row]:
    columns = {name: _unpacked(value.part(name), scope) for name in value.data}
    for name, column in columns.items():
        if not isinstance(column.data, list):
            hint = habits.for_missing_dollar(str(column.data), scope.names())
            raise _error(f"{name} in {key} must be a list, not {quote(column.data)}", column, hint)
    lengths = {len(column.data) for column in columns.values()}
    if len(lengths) > 1:
        sizes = listing(f"{name} has {len(column.data)}" for name, column in columns.items())
        raise _error(f"the lists of {key} must be equally long: {sizes}", value)
    return [
        {name: column.part(i) for name, column in columns.items()} for i in range(lengths.pop())
    ]


def _check_variables(row: Row, counter: str, value: Value, scope: Scope) -> None:
    for name in row:
        if name in (*RESERVED_NAMES, counter):
            raise _error(f"a loop variable cannot be called '{name}'", value)
        if scope.body and name in scope.body.declared:
            raise _error(f"'{name}' names both a loop variable and a step", value, "rename one")
