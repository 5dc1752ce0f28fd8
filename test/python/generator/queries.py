"""The families of random queries, and the circumstances in which any of them may run."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from . import sources
from .expressions import ALL, Expressions
from .selects import DISTINCT_AGGREGATES, PERCENTILES, Latitude, Output, Query, Select
from .sources import Source
from .tables import Warehouse, listed

# Keys with about as many groups as rows, dense or far apart.
MANY_VALUES = ("@", "@ / 3", "@ % 701", "@::bigint * @ * 1000003", "(@ % 997) * 1e20 - @ / 900")

# What groups are sorted by, besides their outputs.
RANKINGS = (
    *["count(*)", "sum({numeric})", "max({int})", "avg({numeric})", "avg({int})", "min({text})"],
    *["sum({numeric}) / count(*)", "max({date}) - min({date})", "coalesce(sum({int}), 0)"],
)

# Conditions that only PostgreSQL can check.
OTHER_CONDITIONS = (
    "note LIKE '%3%'",
    "hashint4(fact.id) > 0",
    "random() < 2",
    "(fact.id % 2 = 0 OR note > 'note 4')",
    "fact.id > (SELECT count(*) FROM generate_series(1, fact.id % 3))",
)


def grouped(rng: Random, source: Source, plain: bool = False, keys: int | None = None) -> Select:
    """Often its keys are of one table, and then the first ones may determine the others."""
    select = Select(rng, source, plain or (source.joined and rng.random() < 0.6))
    count = rng.choice([0, 0, 1, 1, 1, 2, 2, 3]) if keys is None else keys
    alias = rng.choice([*source.scope])
    table = Select(rng, Source(alias, {alias: source.scope[alias]}), select.plain)
    names = [rng.choice([select, table, table]).value() for _ in range(count)]
    if names and rng.random() < 0.2:
        number, *others = (f"{alias}.{column.name}" for column in source.scope[alias])
        names[:1] = rng.choice([[number], [name for name in others if ".key_" in name] or [number]])
    select.group(names)
    select.add_aggregates(rng.randint(1, 3))
    if rng.random() < 0.15:
        select.add_having()
    return select


def many_grouped(rng: Random, source: Source) -> Select:
    select = Select(rng, source, plain=rng.random() < 0.7)
    select.conditions = select.conditions[: len(source.conditions) + rng.choice([0, 0, 1])]
    keys = [select.value() for _ in range(rng.choice([0, 0, 1, 2, 4, 9]))]
    if len(keys) < 2 or rng.random() < 0.3:
        number = f"{rng.choice(list(source.scope))}.id"
        keys.insert(rng.randint(0, len(keys)), f"({rng.choice(MANY_VALUES).replace('@', number)})")
    select.group(keys)
    select.add_aggregates(rng.randint(1, 4))
    if rng.random() < 0.3:
        select.add_having()
    return select


def plain(rng: Random, source: Source) -> Query:
    return grouped(rng, source, plain=True).query()


def dashboard(rng: Random, source: Source) -> Query:
    select = grouped(rng, source)
    if rng.random() < 0.05:
        select.outputs.append(Output("sum(count(*)) OVER ()"))
    return select.query()


def select_distinct(rng: Random, source: Source) -> Query:
    select = Select(rng, source, plain=False)
    select.group([select.value() for _ in range(rng.randint(1, 3))])
    select.group_by = ""
    return replace(select.query(), sql=select.sql().replace("SELECT", "SELECT DISTINCT", 1))


def correlated(rng: Random, source: Source) -> Query:
    """The same node runs several times, each with another parameter."""
    select, family = Select(rng, source, plain=False), rng.choice(ALL)
    make = select.make
    condition = make.fill(f"{{{family}}} {rng.choice(['=', '{compare}'])} given.x", 1)
    total = make.fill(rng.choice(["count(*)", "sum({int})", "avg({numeric})"]), 1)
    rows = listed(f"({make.constant(family)})" for _ in range(6))
    sql = f"SELECT x, (SELECT {total} {select.rows(condition)}) FROM (VALUES {rows}) given (x)"
    return Query(sql, [Output("x"), Output(total)], skips_rows=source.joined)


def many_groups(rng: Random, source: Source) -> Query:
    select = many_grouped(rng, source)
    order = [key.sql for key in select.keys[: rng.choice([0, 0, 1, 9, 9])]]
    if not order:
        return select.query()
    return select.sorted_by(f"ORDER BY {listed(order)} {rng.choice(['', '', 'NULLS FIRST'])}")


def top_groups(rng: Random, source: Source) -> Query:
    select = many_grouped(rng, source) if rng.random() < 0.8 else grouped(rng, source, keys=1)
    sortable = [output for output in select.outputs if output.latitude is not Latitude.ROUNDING]
    order = [output.sql for output in rng.sample(sortable, min(len(sortable), rng.randint(1, 3)))]
    if rng.random() < 0.4:
        order.insert(0, select.make.fill(rng.choice(RANKINGS), 0))
    return select.first_rows(order)


def with_picks(rng: Random, source: Source, aggregates: list) -> Query:
    select = many_grouped(rng, source) if rng.random() < 0.2 else grouped(rng, source)
    del select.outputs[len(select.keys) + rng.randint(0, 2) :]
    select.outputs += [select.aggregate(aggregates) for _ in range(rng.choice([1, 1, 2, 3]))]
    if select.keys and rng.random() < 0.15:
        return select.first_rows([f"count(DISTINCT {select.value()})"])
    return select.query()


def distinct_aggregates(rng: Random, source: Source) -> Query:
    return with_picks(rng, source, DISTINCT_AGGREGATES)


def percentiles(rng: Random, source: Source) -> Query:
    return with_picks(rng, source, PERCENTILES)


def grouping_sets(rng: Random, source: Source) -> Query:
    select = grouped(rng, source, plain=rng.random() < 0.6, keys=rng.randint(1, 4))
    numbers = select.group_by.split(", ")
    subsets = [rng.sample(numbers, rng.randint(0, len(numbers))) for _ in range(rng.randint(1, 3))]
    sets = listed(f"({listed(subset)})" for subset in [*subsets, *([n] for n in numbers)])
    select.group_by = rng.choice(["", "", "", "DISTINCT "]) + rng.choice(
        [
            f"ROLLUP ({listed(numbers)})",
            f"CUBE ({listed(numbers)})",
            f"GROUPING SETS ({sets})",
            f"1, ROLLUP ({listed(numbers[::-1])})",
            f"ROLLUP (({listed(numbers)})), CUBE (1)",
        ]
    )
    if rng.random() < 0.3:
        select.outputs.append(select.aggregate(DISTINCT_AGGREGATES + PERCENTILES))
    level = f"GROUPING({listed(key.sql for key in rng.sample(select.keys, len(numbers)))})"
    if rng.random() < 0.7:
        select.outputs.append(Output(level))
    if rng.random() < 0.1:
        select.having = f"{level} <> 1"
    if rng.random() < 0.15:
        return select.first_rows([rng.choice([level, select.keys[0].sql]), "count(*)"])
    return select.query()


def listing(rng: Random, source: Source) -> Select:
    select = Select(rng, source, plain=rng.random() < 0.5)
    select.conditions = select.conditions or [select.make.condition()]
    items = [select.value() for _ in range(rng.choice([0, 1, 2, 2, 5]))]
    items += rng.choice(
        [["fact.id"], ["fact.id"], ["fact.id", "note"], ["fact.tableoid > 0"], ["1"]]
    )
    select.outputs = [Output(item) for item in items]
    if rng.random() < 0.25:
        select.conditions.append(rng.choice(OTHER_CONDITIONS))
    return select


def rows(rng: Random, source: Source) -> Query:
    select = listing(rng, source)
    if rng.random() < 0.15:
        return select.first_rows([])
    return replace(select.query(), skips_rows=len(select.conditions) > 1)


def top_rows(rng: Random, source: Source) -> Query:
    select = listing(rng, source)
    order = [select.value() for _ in range(rng.choice([1, 1, 2, 3]))]
    return select.first_rows(order + rng.choice([[], [], ["fact.id"], ["note"]]))


def rows_consumed(rng: Random, source: Source) -> Query:
    """PostgreSQL's own aggregates, joins and subplans read the scan, some of them many times."""
    select, family = listing(rng, source), rng.choice(ALL)
    given = f"(VALUES {listed(f'({select.make.constant(family)})' for _ in range(4))}) given (x)"
    matches = select.rows(select.make.fill(f"{{{family}}} {{compare}} given.x", 0))
    ids = f"SELECT id {select.rows()}"
    sql = rng.choice(
        [
            f"SELECT md5(string_agg(fact::text, '' ORDER BY id)), 0 {select.rows()}",
            f"SELECT x, ARRAY(SELECT id {matches} ORDER BY id LIMIT 3) FROM {given}",
            f"SELECT x, EXISTS (SELECT {matches}) FROM {given}",
            f"SELECT x, id FROM {given} LEFT JOIN LATERAL (SELECT id {matches} OFFSET 0) l ON true",
            f"SELECT id, 0 FROM generate_series(1, 90) id NATURAL JOIN ({ids}) s",
            f"SELECT id, count(*) OVER (ORDER BY id) {select.rows()}",
        ]
    )
    return Query(sql, [Output("first"), Output("second")], skips_rows=True)


def rows_joined(rng: Random, source: Source) -> Query:
    select = Select(rng, source, plain=True)
    select.conditions.append(sources.simple_condition(rng, {"fact": source.scope["fact"]}))
    select.outputs = [Output(f"{alias}.id") for alias in source.scope] + [Output(select.value())]
    return select.query() if rng.random() < 0.7 else select.first_rows([select.value()])


def rows_changed(rng: Random, source: Source) -> Query:
    """These need be right, but not offloaded."""
    select = listing(rng, source)
    items, where = listed(output.sql for output in select.outputs), " AND ".join(select.conditions)
    cursor = f"DECLARE listed SCROLL CURSOR FOR {select.sql()}"
    sql = rng.choice(
        [
            f"{select.sql()} FOR {rng.choice(['UPDATE', 'KEY SHARE'])}",
            f"UPDATE fact SET int_3 = int_3 / 2 WHERE {where} RETURNING {items}",
            f"DELETE FROM fact WHERE {where} RETURNING {items}",
            f"{cursor}; MOVE 7 IN listed; MOVE BACKWARD ALL IN listed; FETCH ALL IN listed",
            f"{cursor}; MOVE ALL IN listed; FETCH BACKWARD ALL IN listed",
            f"{cursor}; FETCH 3 IN listed; DELETE FROM fact WHERE id % 2 = 0; FETCH ALL IN listed",
        ]
    )
    return Query(sql, select.outputs, skips_rows=True)


def any_grouping(rng: Random, source: Source) -> Query:
    shapes = [many_groups, top_groups, distinct_aggregates, percentiles, grouping_sets, correlated]
    return rng.choice([*shapes, select_distinct, *[dashboard] * 10])(rng, source)


@dataclass(frozen=True)
class Family:
    name: str
    weight: int
    source: sources.Draw
    shape: Callable[[Random, Source], Query]
    node: str  # which is to read the tables
    share: float  # of the queries, at least


FAMILIES = (
    Family("plain", 8, sources.fact, plain, "BwdAgg", 0.7),
    Family("dashboard", 14, sources.fact, dashboard, "BwdAgg", 0.6),
    Family("select distinct", 2, sources.fact, select_distinct, "BwdAgg", 0.6),
    Family("correlated", 2, sources.fact, correlated, "BwdAgg", 0.6),
    Family("many groups", 6, sources.fact, many_groups, "BwdAgg", 0.6),
    Family("top groups", 7, sources.fact, top_groups, "BwdAgg", 0.6),
    Family("distinct aggregates", 6, sources.fact, distinct_aggregates, "BwdAgg", 0.6),
    Family("percentiles", 5, sources.fact, percentiles, "BwdAgg", 0.6),
    Family("grouping sets", 6, sources.fact, grouping_sets, "BwdAgg", 0.6),
    Family("rows", 6, sources.fact, rows, "BwdScan", 0.8),
    Family("top rows", 7, sources.fact, top_rows, "BwdScan", 0.8),
    Family("rows consumed", 3, sources.fact, rows_consumed, "BwdScan", 0.8),
    Family("rows joined", 2, sources.tree, rows_joined, "BwdScan", 0.1),
    Family("rows changed", 2, sources.fact, rows_changed, "BwdScan", 0.4),
    Family("joins", 16, sources.tree, any_grouping, "BwdAgg", 0.7),
    Family("semi-joins", 8, sources.semi_joined, any_grouping, "BwdAgg", 0.7),
    Family("fact inside", 2, sources.fact_inside, any_grouping, "BwdAgg", 0.7),
    Family("patterns", 6, sources.pattern, any_grouping, "BwdAgg", 0.7),
)

CONSTANT = re.compile(r"('[^']*'|NULL)::(double precision|\w+)")


def generic_plan(rng: Random, warehouse: Warehouse, query: Query) -> Query:
    """Equal constants become one parameter, so that equal expressions stay equal."""
    constants = list(dict.fromkeys(CONSTANT.findall(query.sql)))
    sql = CONSTANT.sub(lambda match: f"${constants.index(match.groups()) + 1}", query.sql)
    values, types = zip(*constants, ("0", "integer"), strict=True)
    before = [
        "DEALLOCATE ALL",
        "SET LOCAL plan_cache_mode = force_generic_plan",
        f"PREPARE generated ({listed(types)}) AS {sql}",
    ]
    return replace(query, sql=f"EXECUTE generated ({listed(values)})", before=before)


def wrapped(rng: Random, warehouse: Warehouse, query: Query) -> Query:
    wrappers = [
        "SELECT * FROM (@) AS source",
        "WITH source AS MATERIALIZED (@) SELECT * FROM source",
    ]
    wrappers += [] if query.ranked else ["(@) UNION ALL (@)"]
    wrappers += [] if "fact.tableoid" in query.sql else ["WITH fact AS (SELECT * FROM fact) @"]
    return replace(query, sql=rng.choice(wrappers).replace("@", query.sql))


def after_own_writes(rng: Random, warehouse: Warehouse, query: Query) -> Query:
    table = rng.choice([warehouse.fact, rng.choice(warehouse.tables)])
    return replace(query, before=[*table.update(), *table.delete(), *table.insert_rows(5)])


def under_row_security(rng: Random, warehouse: Warehouse, query: Query) -> Query:
    before = []
    for table in rng.sample(warehouse.tables, 3):
        policy = Expressions(rng, sources.alone(table).scope, plain=True).condition()
        before += [
            f"ALTER TABLE {table.name} ENABLE ROW LEVEL SECURITY",
            f"CREATE POLICY generated ON {table.name} USING ({policy} OR id % 3 = 0)",
        ]
    return replace(query, before=[*before, "SET LOCAL ROLE pg_read_all_data"], skips_rows=True)


def planned_otherwise(rng: Random, warehouse: Warehouse, query: Query) -> Query:
    settings = rng.choice(
        [
            ["enable_hashjoin = off", "enable_hashagg = off"],
            ["join_collapse_limit = 1", "from_collapse_limit = 1"],
            ["enable_partitionwise_aggregate = on", "enable_partitionwise_join = on"],
            ["work_mem = 64"],
            ["geqo_threshold = 2"],
            [
                "parallel_setup_cost = 0",
                "parallel_tuple_cost = 0",
                "min_parallel_table_scan_size = 0",
            ],
        ]
    )
    return replace(query, before=[f"SET LOCAL {item}" for item in settings], skips_rows=True)


CIRCUMSTANCES = {
    generic_plan: 7,
    wrapped: 6,
    after_own_writes: 2,
    under_row_security: 2,
    planned_otherwise: 5,
    None: 78,
}

TIME_ZONES = ("UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu")


def draw_query(rng: Random, warehouse: Warehouse, family: Family) -> Query:
    query = family.shape(rng, family.source(rng, warehouse))
    circumstance = rng.choices(list(CIRCUMSTANCES), list(CIRCUMSTANCES.values()))[0]
    if circumstance and family.shape is not rows_changed:
        query = circumstance(rng, warehouse, query)
    zone = f"SET LOCAL TimeZone = '{rng.choice(TIME_ZONES)}'"
    return replace(query, before=[zone, *query.before])
