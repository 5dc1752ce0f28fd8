"""Runs a query, and tells whether two answers to it differ by more than its latitude.

Values are compared as the server's own text, so a numeric's scale and a float's sign count.
"""

import math
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

import psycopg
from psycopg.postgres import types

from .queries import Latitude, Output, Query

Value = str | None
Row = tuple[Value, ...]

NUMBER_TYPES = {types[name].oid for name in ("numeric", "float4", "float8")}
STRING_TYPES = {types[name].oid for name in ("text", "varchar", "bpchar")}

# Adding n floats in any order errs by at most n of these, times the sum of their magnitudes.
EPSILON = {types["float4"].oid: 2.0**-23, types["float8"].oid: 2.0**-52}


@dataclass
class Answer:
    types: list[tuple[int, int]] = field(default_factory=list)  # OID and modifier
    rows: list[Row] = field(default_factory=list)
    sqlstate: str | None = None
    message: str = ""

    def __str__(self) -> str:
        return f"{self.sqlstate} {self.message}" if self.sqlstate else f"{len(self.rows)} rows"


def run(connection: psycopg.Connection, query: Query, offload: str, bits: int = 64) -> Answer:
    """Leaves the database as it was. A lost connection is raised, not returned."""
    settings = [f"SET LOCAL bwd.offload = {offload}", f"SET LOCAL bwd.max_device_bits = {bits}"]
    try:
        with connection.transaction(force_rollback=True):
            connection.execute("; ".join([*query.before, *settings]).encode())
            result = connection.execute(query.sql.encode()).pgresult
    except psycopg.Error as error:
        if connection.broken:
            raise
        return Answer(sqlstate=error.sqlstate, message=error.diag.message_primary or "")

    assert result is not None
    columns = range(result.nfields)
    rows = ((result.get_value(row, i) for i in columns) for row in range(result.ntuples))
    return Answer(
        [(result.ftype(i), result.fmod(i)) for i in columns],
        [tuple(None if value is None else value.decode() for value in row) for row in rows],
    )


def meaning(value: Value, type_oid: int) -> str:
    """Is the same for values that some equality takes as equal."""
    if value is None:
        return "\0"
    if type_oid in NUMBER_TYPES and Decimal(value).is_finite():
        return str(Decimal(value).as_integer_ratio())
    if type_oid in STRING_TYPES:
        unpadded = value.rstrip(" ") if type_oid == types["bpchar"].oid else value
        return unicodedata.normalize("NFD", unpadded.casefold())
    return value


class Judge:
    """Holds PostgreSQL's answer to one query."""

    def __init__(self, connection: psycopg.Connection, query: Query) -> None:
        self.connection = connection
        self.query = query
        self.stock = run(connection, query, "off")
        self.inputs: dict[Output, list[Value]] = {}

    def inputs_of(self, output: Output) -> list[Value]:
        if output not in self.inputs:
            answer = run(self.connection, Query(output.inputs, [], self.query.before), "off")
            self.inputs[output] = [row[0] for row in answer.rows]
        return self.inputs[output]

    def agree(self, column: int, expected: Value, found: Value) -> bool:
        output, type_oid = self.query.outputs[column], self.stock.types[column][0]
        if expected == found or expected is None or found is None:
            return expected == found
        if output.latitude is Latitude.SPELLING:
            equal = meaning(expected, type_oid) == meaning(found, type_oid)
            return equal and found in self.inputs_of(output)
        if output.latitude is Latitude.ROUNDING:
            sizes = [abs(float(value)) for value in self.inputs_of(output) if value is not None]
            error = EPSILON[type_oid] * len(sizes) * sum(filter(math.isfinite, sizes))
            return 0 < abs(float(expected) - float(found)) <= error
        return False

    def identity(self, row: Row) -> tuple[str, ...]:
        """What no latitude changes. Several rows may share it."""
        return tuple(
            meaning(row[i], self.stock.types[i][0])
            for i, output in enumerate(self.query.outputs)
            if output.latitude is not Latitude.ROUNDING
        )

    def unmatched_row(self, rows: list[Row]) -> str | None:
        unmatched = defaultdict(list)
        for row in rows:
            unmatched[self.identity(row)].append(row)
        for expected in self.stock.rows:
            candidates = unmatched[self.identity(expected)]
            for found in candidates:
                if all(self.agree(i, expected[i], found[i]) for i in range(len(expected))):
                    candidates.remove(found)
                    break
            else:
                return f"expected row {expected}, found {candidates or 'none like it'}"
        return None

    def difference(self, answer: Answer) -> str | None:
        stock = self.stock
        if (answer.sqlstate, len(answer.rows)) != (stock.sqlstate, len(stock.rows)):
            return f"expected {stock}, found {answer}"
        if answer.types != stock.types:
            return f"expected types {stock.types}, found {answer.types}"
        return self.unmatched_row(answer.rows)
