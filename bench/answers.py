"""Decides whether two answers agree. Rows are compared in order."""

import math
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

Rows = list[tuple[Any, ...]]
Equality = Callable[[Any, Any], bool]


def same_as_postgres(a: Any, b: Any) -> bool:
    """Type, value and scale. Only the order in which floats were added may show."""
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12)
    return repr(a) == repr(b)


def plain(value: Any) -> Any:
    """Takes away the differences in type that come from the system and not from the data."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    if isinstance(value, date):
        return datetime.combine(value, time())
    if isinstance(value, str | UUID):
        return str(value).rstrip(" ")
    return value


def same_as_peer(a: Any, b: Any) -> bool:
    """The value alone. Other systems average and divide in floating point, and widen a real."""
    numbers = int | float | Decimal
    if isinstance(a, numbers) and isinstance(b, numbers) and float in (type(a), type(b)):
        return math.isclose(a, b, rel_tol=1e-7)
    return bool(plain(a) == plain(b))


def exact_part(row: tuple[Any, ...]) -> str:
    """What two runs in PostgreSQL must give alike to the last digit: all but the floats."""
    return repr([value for value in row if not isinstance(value, float)])


def in_any_order(rows: Rows) -> Rows:
    """Sorts an answer of PostgreSQL's, so that two with the same rows can be compared in order."""
    return sorted(rows, key=lambda row: (exact_part(row), [v for v in row if isinstance(v, float)]))


def difference(expected: Rows, actual: Rows, equal: Equality) -> str | None:
    if len(expected) != len(actual):
        return f"{len(actual)} rows for {len(expected)}"
    for position, (a, b) in enumerate(zip(expected, actual, strict=True), 1):
        if len(a) != len(b) or not all(map(equal, a, b)):
            return f"row {position} is {b} for {a}"
    return None
