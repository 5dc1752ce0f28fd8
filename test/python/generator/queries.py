"""Random queries, each with what may differ in its answer between two of PostgreSQL's own plans."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from random import Random

from .expressions import (
    ALL,
    BASIC,
    EXACT,
    FORMS,
    MOMENTS,
    NUMBERS,
    PLAIN_FORMS,
    STRINGS,
    Expressions,
)
from .tables import Table


class Latitude(Enum):
    NONE = auto()
    SPELLING = auto()  # any of several equal values, such as 1.0 and 1.00, may stand for all
    ROUNDING = auto()  # floats may be added in any order


@dataclass(frozen=True)
class Output:
    sql: str
    latitude: Latitude = Latitude.NONE
    inputs: str = ""  # a query for the values that go into it, where it has latitude


@dataclass(frozen=True)
class Query:
    sql: str
    outputs: list[Output]
    before: list[str] = field(default_factory=list)  # run first, in the same transaction


@dataclass(frozen=True)
class Aggregate:
    name: str
    families: tuple[str, ...]
    latitude: Latitude = Latitude.NONE


ORDERED = (*NUMBERS, *MOMENTS, *STRINGS)

PLAIN_AGGREGATES = [
    Aggregate("count", BASIC),
    *(Aggregate(name, EXACT) for name in ("sum", "sum", "avg")),
    *(Aggregate(name, ("float",), Latitude.ROUNDING) for name in ("sum", "avg")),
    *(Aggregate(name, ORDERED, Latitude.SPELLING) for name in ("min", "max")),
]

AGGREGATES = [
    *PLAIN_AGGREGATES,
    *PLAIN_AGGREGATES,
    Aggregate("count", ALL),
    Aggregate("sum", ("money",)),
    *(Aggregate(name, ("time", "mood", "money", "oid")) for name in ("min", "max")),
    *(Aggregate(name, ("bool",)) for name in ("bool_and", "bool_or")),
    *(Aggregate(name, EXACT) for name in ("stddev_samp", "stddev_pop", "var_samp", "var_pop")),
]


class Select:
    """One grouped SELECT over a table. A plain one keeps to what TPC-H Q1 and Q6 are made of."""

    def __init__(self, rng: Random, table: Table, plain: bool, prepared: bool = False) -> None:
        self.rng = rng
        self.plain = plain
        self.table = table.name
        self.make = Expressions(rng, table, PLAIN_FORMS if plain else FORMS)
        self.parameters: list[tuple[str, str]] = []

        self.make.parameters = self.parameters if prepared else None
        depths = rng.choices([1, 1, 2], k=rng.choice([0, 1, 1, 1, 2]))
        self.where = " AND ".join(self.make.expression("bool", d) for d in depths) or "true"
        self.make.parameters = None

        self.keys = [self.key() for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 2, 3]))]
        self.aggregates = [self.aggregate() for _ in range(rng.randint(1, 3))]
        self.having = f"count(*) > {rng.randint(0, 5)}" if rng.random() < 0.15 else ""

    def inputs(self, argument: str, condition: str = "true") -> str:
        where = self.where
        for number, (type_name, value) in reversed(list(enumerate(self.parameters, 1))):
            where = where.replace(f"${number}", f"{value}::{type_name}")
        return f"SELECT {argument} FROM {self.table} WHERE CASE WHEN {where} THEN {condition} END"

    def key(self) -> Output:
        family = self.rng.choice(BASIC if self.plain else ALL)
        sql = self.make.expression(family, 0 if self.plain else self.rng.choice([0, 1, 1, 2]))
        return Output(sql, Latitude.SPELLING, self.inputs(sql))

    def aggregate(self) -> Output:
        if self.rng.random() < 0.15:
            return Output("count(*)")
        aggregate = self.rng.choice(PLAIN_AGGREGATES if self.plain else AGGREGATES)
        family = self.rng.choice(aggregate.families)
        argument = self.make.expression(family, self.rng.choice([0, 0, 1, 1, 2]))
        sql, condition = f"{aggregate.name}({argument})", "true"
        if not self.plain and self.rng.random() < 0.2:
            condition = self.make.expression("bool", 1)
            sql += f" FILTER (WHERE {condition})"
        return Output(sql, aggregate.latitude, self.inputs(argument, condition))

    def query(self, *extra: Output) -> Query:
        outputs = [*self.keys, *self.aggregates, *extra]
        items = ", ".join(f"{output.sql} AS c{i}" for i, output in enumerate(outputs))
        sql = f"SELECT {items} FROM {self.table} WHERE {self.where}"
        if self.keys:
            sql += " GROUP BY " + ", ".join(str(i + 1) for i in range(len(self.keys)))
        if self.having:
            sql += f" HAVING {self.having}"
        return Query(sql, outputs)


def plain(rng: Random, table: Table) -> Query:
    return Select(rng, table, plain=True).query()


def dashboard(rng: Random, table: Table) -> Query:
    return Select(rng, table, plain=False).query()


def distinct(rng: Random, table: Table) -> Query:
    select = Select(rng, table, plain=False)
    keys = select.keys or [select.key()]
    items = ", ".join(key.sql for key in keys)
    return Query(f"SELECT DISTINCT {items} FROM {table.name} WHERE {select.where}", keys)


def generic_plan(rng: Random, table: Table) -> Query:
    select = Select(rng, table, plain=rng.random() < 0.5, prepared=True)
    query = select.query()
    types, values = zip(*select.parameters, ("integer", "0"), strict=True)
    before = [
        "DEALLOCATE ALL",
        "SET LOCAL plan_cache_mode = force_generic_plan",
        f"PREPARE generated ({', '.join(types)}) AS {query.sql}",
    ]
    return Query(f"EXECUTE generated ({', '.join(values)})", query.outputs, before)


def wrapped(rng: Random, table: Table) -> Query:
    query = dashboard(rng, table)
    wrapper = rng.choice(
        [
            "SELECT * FROM (@) AS source",
            "WITH source AS MATERIALIZED (@) SELECT * FROM source",
            f"WITH {table.name} AS (SELECT * FROM {table.name}) @",
            "(@) UNION ALL (@)",
        ]
    )
    return replace(query, sql=wrapper.replace("@", query.sql))


def windowed(rng: Random, table: Table) -> Query:
    return Select(rng, table, plain=False).query(Output("sum(count(*)) OVER ()"))


def correlated(rng: Random, table: Table) -> Query:
    """The same node runs several times, each with another parameter."""
    make = Expressions(rng, table, FORMS)
    family = rng.choice(ALL)
    condition = make.fill(f"{{{family}}} {{compare}} given.x", 1)
    total = make.fill(rng.choice(["count(*)", "sum({int})", "avg({numeric})"]), 1)
    rows = ", ".join(f"({make.constant(family)})" for _ in range(4))
    inner = f"SELECT {total} FROM {table.name} WHERE {condition}"
    return Query(
        f"SELECT x, ({inner}) FROM (VALUES {rows}) given (x)", [Output("x"), Output(total)]
    )


def after_own_writes(rng: Random, table: Table) -> Query:
    before = [*table.update(), *table.delete(), *table.insert_rows(5)]
    return replace(plain(rng, table), before=before)


# Each kind of query, and how often it is drawn.
KINDS: dict[Callable[[Random, Table], Query], int] = {
    plain: 12,
    dashboard: 14,
    distinct: 2,
    generic_plan: 3,
    wrapped: 3,
    windowed: 1,
    correlated: 2,
    after_own_writes: 1,
}

TIME_ZONES = ("UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu")


def draw_query(rng: Random, table: Table) -> Query:
    query = rng.choices(list(KINDS), list(KINDS.values()))[0](rng, table)
    zone = f"SET LOCAL TimeZone = '{rng.choice(TIME_ZONES)}'"
    return replace(query, before=[zone, *query.before])
