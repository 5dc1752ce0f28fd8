"""Random FROM clauses: one table, a tree of joins, semi-joins, and patterns in a graph."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from .expressions import BASIC, WORDS, Expressions, Scope
from .tables import Dimension, Graph, Table, Warehouse, listed


@dataclass
class Source:
    sql: str
    scope: Scope
    conditions: list[str] = field(default_factory=list)
    joined: bool = False


def alone(table: Table) -> Source:
    return Source(table.name, {table.name: table.columns})


def simple_condition(rng: Random, scope: Scope) -> str:
    """Most rows pass it, so that several of them leave some. One row may fail it with an error."""
    condition = Expressions(rng, scope, plain=rng.random() < 0.7).condition()
    alias = rng.choice(list(scope))
    if rng.random() < 0.06:
        number = rng.choice([f"{alias}.id", f"same_as({alias}.id)"])
        return f"100 / ({number} - {rng.choice([1, 5, 30, 200])}) <> 7"
    return rng.choice([condition, f"({condition} OR {alias}.id % 3 > 0)"])


def comparison(rng: Random, left: Scope, right: Scope) -> str:
    family = rng.choice(["int", rng.choice(BASIC)])
    first, second = (Expressions(rng, scope, plain=True).column(family) for scope in (left, right))
    return f"{first} {rng.choice(WORDS['compare'])} {second}"


def inner_side(rng: Random, table: Table) -> str:
    """The table, or a subquery with its name and columns."""
    if rng.random() < 0.7:
        return table.name
    make = Expressions(rng, alone(table).scope, plain=True)
    items = [column.name for column in (table.id, *table.keys)]
    for column in table.attributes:
        # These are not NULL where the column is, which an outer join must not forget.
        value = make.constant(column.kind.family)
        forms = [value, f"coalesce({column.name}, {value})", *[column.name] * 6]
        items.append(f"{rng.choice(forms)} AS {column.name}")
    query = f"SELECT {listed(items)} FROM {table.name}"
    subquery = rng.choice(
        [
            query,
            f"{query} WHERE {simple_condition(rng, make.scope)}",
            f"{query} OFFSET 0",
            f"{query} ORDER BY id LIMIT 20",
            f"{query} GROUP BY {listed(column.name for column in table.columns)}",
            f"{query} WHERE id % 2 = 0 UNION ALL {query} WHERE id % 3 = 0",
        ]
    )
    return f"({subquery}) {table.name}"


def key_pairs(table: Dimension) -> list[tuple[str, str]]:
    return [
        (f"{table.parent.name}.{reference.name}", f"{table.name}.{key.name}")
        for reference, key in zip(table.references, table.keys, strict=True)
    ]


def join_condition(rng: Random, table: Dimension, scope: Scope) -> str:
    equal = rng.choice(
        [*["{0} = {1}", "{1} = {0}"] * 10, "({0} = {1} OR {0} IS NULL AND {1} IS NULL)"]
    )
    conditions = [equal.format(*pair) for pair in key_pairs(table)]
    if rng.random() < 0.1:
        # Any number of rows may match, so few take part.
        loose = rng.choice(["{0} = {1}", "{0} < {1}", f"fact.id % 5 = {table.name}.id % 3"])
        loose = loose if "fact" in scope else "{0} = {1}"
        conditions = [loose.format(*key_pairs(table)[0]), f"{table.name}.id < 8"]
    if rng.random() < 0.25:
        conditions.append(simple_condition(rng, alone(table).scope))
    if rng.random() < 0.1:
        conditions.append(simple_condition(rng, scope | alone(table).scope))
    if rng.random() < 0.15:
        conditions.append(comparison(rng, alone(table).scope, scope))
    return " AND ".join(conditions)


def within_reach(rng: Random, warehouse: Warehouse, source: Source) -> Dimension | None:
    tables = [table for table in warehouse.dimensions if table.parent.name in source.scope]
    tables = [table for table in tables if table.name not in source.scope]
    return rng.choice(tables) if tables else None


def add_join(rng: Random, warehouse: Warehouse, source: Source, spellings: list[str]) -> None:
    if table := within_reach(rng, warehouse, source):
        spelling = rng.choice(spellings)
        condition = join_condition(rng, table, source.scope)
        inner = Source(inner_side(rng, table), alone(table).scope)
        if rng.random() < 0.4:
            add_join(rng, warehouse, inner, INNER_JOINS[:2] + OUTER_JOINS + PRESERVING_JOINS)
        source.sql = spelling.format(outer=source.sql, inner=inner.sql, on=condition)
        if "{on}" not in spelling:
            source.conditions.append(condition)
        source.scope |= inner.scope
        source.joined = True


def add_semi_join(rng: Random, warehouse: Warehouse, source: Source) -> None:
    table = within_reach(rng, warehouse, source)
    if table is None:
        return
    inner = Source(inner_side(rng, table), alone(table).scope)
    if rng.random() < 0.2:
        add_join(rng, warehouse, inner, INNER_JOINS + OUTER_JOINS[:1])
    if rng.random() < 0.4:
        inner.conditions.append(simple_condition(rng, inner.scope))
    if rng.random() < 0.5:
        inner.conditions.append(join_condition(rng, table, source.scope))
        test = "EXISTS (SELECT"
    else:
        outer_keys, inner_keys = zip(*key_pairs(table), strict=True)
        inner.conditions += [f"{key} IS NOT NULL" for key in inner_keys if rng.random() < 0.5]
        test = f"({listed(outer_keys)}) IN (SELECT {listed(inner_keys)}"
    test += f" FROM {inner.sql} WHERE {' AND '.join(inner.conditions) or 'true'})"
    spellings = [*[test, f"NOT {test}"] * 5, f"({test} OR fact.id % 5 = 0)", f"({test}) IS NULL"]
    source.conditions.append(rng.choice(spellings))
    source.joined = True


def add_look_up(rng: Random, warehouse: Warehouse, source: Source) -> None:
    """A cast may make several of the unique keys equal, so the subquery takes the first."""
    table = within_reach(rng, warehouse, source)
    if table is not None and "UNIQUE" in table.constraints:
        conditions = [f"{outer} = {inner}" for outer, inner in key_pairs(table)]
        if rng.random() < 0.3:
            conditions.append(comparison(rng, alone(table).scope, source.scope))
        value = simple_condition(rng, alone(table).scope)
        rows = f"FROM {table.name} WHERE {' AND '.join(conditions)} ORDER BY {table.name}.id"
        test = rng.choice(["", "IS NOT FALSE", "IS NULL"])
        source.conditions.append(f"(SELECT {value} {rows} LIMIT 1) {test}")


INNER_JOINS = [
    "({outer} JOIN {inner} ON {on})",
    "({inner} JOIN {outer} ON {on})",
    "({inner} CROSS JOIN {outer})",
]
OUTER_JOINS = ["({outer} LEFT JOIN {inner} ON {on})", "({inner} RIGHT JOIN {outer} ON {on})"]
PRESERVING_JOINS = [
    "({inner} LEFT JOIN {outer} ON {on})",
    "({outer} RIGHT JOIN {inner} ON {on})",
    "({outer} FULL JOIN {inner} ON {on})",
]
JOINS = [*INNER_JOINS * 3, *OUTER_JOINS * 3, *PRESERVING_JOINS]


def fact(rng: Random, warehouse: Warehouse) -> Source:
    return alone(warehouse.fact)


def tree(rng: Random, warehouse: Warehouse) -> Source:
    """A star or a chain, which a condition between two dimensions may close to a cycle."""
    source = alone(warehouse.fact)
    if rng.random() < 0.3:
        source.sql = inner_side(rng, warehouse.fact)
    for _ in range(rng.choice([1, 1, 2, 2, 3, 4])):
        add_join(rng, warehouse, source, JOINS)
    if len(source.scope) > 2 and rng.random() < 0.15:
        source.conditions.append("{}.id % 2 = {}.id % 2".format(*rng.sample(list(source.scope), 2)))
    return source


def semi_joined(rng: Random, warehouse: Warehouse) -> Source:
    source = alone(warehouse.fact)
    add_semi_join(rng, warehouse, source)
    for _ in range(rng.choice([0, 0, 1, 2])):
        if rng.random() < 0.5:
            add_join(rng, warehouse, source, INNER_JOINS + OUTER_JOINS)
        else:
            add_semi_join(rng, warehouse, source)
    if rng.random() < 0.4:
        add_look_up(rng, warehouse, source)
    return source


def fact_inside(rng: Random, warehouse: Warehouse) -> Source:
    """The large table is the one that the subquery reads."""
    table = rng.choice([table for table in warehouse.dimensions if table.parent is warehouse.fact])
    condition = join_condition(rng, table, alone(warehouse.fact).scope)
    test = f"{rng.choice(['', 'NOT '])}EXISTS (SELECT FROM fact WHERE {condition})"
    return Source(table.name, alone(table).scope, [test], joined=True)


# Edges between variables, in lower case, and vertices that the query names, in upper case.
PATTERNS = (
    *["ab bc ca", "ab bc ac"] * 3,  # triangles
    "ab bc cd da",
    "ab bc ca cd da",
    "ab ba",
    "Ab Bb",  # common neighbours
    "aA aB aC",  # items with all of several tags
    "ab ac db dc",
    "ab bc ca aA",
)


def edge_conditions(
    rng: Random, graph: Graph, alias: str, edge: str, ends: dict[str, list[str]]
) -> list[str]:
    """Adds the edge's own ends to those known for each variable."""
    conditions = []
    for variable, key in zip(edge, graph.keys, strict=True):
        end, known = f"{alias}.{key.name}", ends.setdefault(variable, [])
        if variable.isupper() or known:
            other = graph.vertex() if variable.isupper() else rng.choice(known)
            conditions.append(f"{end} = {other}")
        known.append(end)
    return conditions


def pattern(rng: Random, warehouse: Warehouse) -> Source:
    """The last edge may only have to exist, or not to."""
    graph, edges = warehouse.graph, rng.choice(PATTERNS).split()
    tested = edges.pop() if rng.random() < 0.35 else None
    source = Source("", {f"e{i}": graph.columns for i in range(len(edges))}, joined=True)
    ends: dict[str, list[str]] = {}
    for alias, edge in zip(source.scope, edges, strict=True):
        source.conditions += edge_conditions(rng, graph, alias, edge, ends)
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        first, second = rng.sample(list(ends.values()), 2)
        ordered = f"{rng.choice(first)} {rng.choice(WORDS['compare'])} {second[0]}"
        source.conditions.append(rng.choice([ordered, comparison(rng, source.scope, source.scope)]))
    if tested:
        scope = {"tested": graph.columns}
        conditions = edge_conditions(rng, graph, "tested", tested, ends)
        for other in (comparison(rng, scope, source.scope), simple_condition(rng, source.scope)):
            conditions += [other] if rng.random() < 0.25 else []
        test = f"EXISTS (SELECT FROM {graph.name} tested WHERE {' AND '.join(conditions)})"
        source.conditions.append(rng.choice(["", "NOT "]) + test)
    rng.shuffle(source.conditions)
    source.sql = listed(
        f"{graph.name} {alias}" for alias in rng.sample([*source.scope], len(edges))
    )
    return source


Draw = Callable[[Random, Warehouse], Source]
