"""Random tables with a bwd index, and the writes that keep changing them."""

from collections.abc import Callable
from random import Random

from .values import TYPES, ColumnType, literal

# A block of packed rows is 1024.
SIZES = (0, 1, 40, 300, 300, 1023, 1024, 1025, 2500)


class Column:
    def __init__(self, rng: Random, name: str, kind: ColumnType) -> None:
        self.rng = rng
        self.name = name
        self.kind = kind
        self.declaration = rng.choice(kind.declarations)
        self.null_share = rng.choice([0, 0, 0, 0, 0.02, 0.02, 0.3, 0.3, 0.3, 0.95, 1])
        self.redistribute()

    def redistribute(self) -> None:
        """From now on draws other values, which may lie outside the range packed so far."""
        draw = self.kind.distribution(self.rng)
        self.values = [draw() for _ in range(self.rng.choice([1, 3, 8, 30, 1000]))]
        if self.rng.random() < 0.2:
            self.values += [edge for edge in self.kind.edges if self.rng.random() < 0.6]

    def draw(self) -> str:
        is_null = self.rng.random() < self.null_share
        return literal(None if is_null else self.rng.choice(self.values))


class Table:
    """Has a column of every type, and "id", which numbers the rows and is not in the index."""

    def __init__(self, rng: Random, name: str) -> None:
        self.rng = rng
        self.name = name
        self.rows = 0
        self.columns = [Column(rng, f"{kind.family}_{i}", kind) for i, kind in enumerate(TYPES)]

    def definition(self, name: str) -> str:
        columns = self.rng.sample(self.columns, len(self.columns))
        items = ", ".join(f"{column.name} {column.declaration}" for column in columns)
        return f"CREATE TABLE {name} (id integer, {items})"

    def index(self, name: str) -> str:
        rng = self.rng
        keys = ", ".join(
            column.name + (f" bwd_ops (bits = {rng.randint(1, 20)})" if rng.random() < 0.1 else "")
            for column in rng.sample(self.columns, len(self.columns))
        )
        pages = rng.choice([1, 3, 16, 1000])
        return f"CREATE INDEX ON {name} USING bwd ({keys}) WITH (pages_per_segment = {pages})"

    def create(self) -> list[str]:
        """Partitions number their columns differently, and the last may lack the index."""
        rng = self.rng
        options = f"autovacuum_enabled = off, fillfactor = {rng.choice([100, 100, 70])}"
        count = rng.choice([1, 1, 1, 3])
        leaves = [self.name] if count == 1 else [f"{self.name}_{i}" for i in range(count)]
        tables = [f"{self.definition(leaf)} WITH ({options})" for leaf in leaves]
        if count > 1:
            tables.append(f"{self.definition(self.name)} PARTITION BY HASH (id)")
            tables += [
                f"ALTER TABLE {self.name} ATTACH PARTITION {leaf}"
                f" FOR VALUES WITH (MODULUS {count}, REMAINDER {i})"
                for i, leaf in enumerate(leaves)
            ]

        steps = self.insert_rows(rng.choice(SIZES))
        steps += [self.index(leaf) for leaf in leaves[: rng.choice([2, 3])]]
        if rng.random() < 0.2:
            steps.reverse()
        return [*tables, *steps, *self.vacuum()]

    def write(self) -> list[str]:
        return self.rng.choice(WRITES)(self)

    def some_rows(self) -> str:
        modulus, first = self.rng.choice([2, 7, 100]), self.rng.randint(0, self.rows)
        return self.rng.choice(
            [
                f"id % {modulus} = {self.rng.randrange(modulus)}",
                f"id BETWEEN {first} AND {first + self.rng.choice([0, 30, 300])}",
                f"id > {first}",
            ]
        )

    def insert_rows(self, count: int) -> list[str]:
        rows = [
            f"({self.rows + i}, {', '.join(column.draw() for column in self.columns)})"
            for i in range(count)
        ]
        self.rows += count
        names = ", ".join(column.name for column in self.columns)
        return [f"INSERT INTO {self.name} (id, {names}) VALUES {', '.join(rows)}"] if rows else []

    def insert(self) -> list[str]:
        self.rng.choice(self.columns).redistribute()
        return self.insert_rows(self.rng.choice([1, 20, 200]))

    def update(self) -> list[str]:
        column = self.rng.choice(self.columns)
        column.redistribute()
        return [f"UPDATE {self.name} SET {column.name} = {column.draw()} WHERE {self.some_rows()}"]

    def update_heap_only(self) -> list[str]:
        return [f"UPDATE {self.name} SET id = id + 1 WHERE {self.some_rows()}"]

    def delete(self) -> list[str]:
        return [f"DELETE FROM {self.name} WHERE {self.some_rows()}"]

    def roll_back(self) -> list[str]:
        return ["BEGIN", *self.insert(), *self.delete(), *self.update(), "ROLLBACK"]

    def vacuum(self) -> list[str]:
        return [f"VACUUM (INDEX_CLEANUP {self.rng.choice(['on', 'auto'])}) {self.name}"]

    def reuse_addresses(self) -> list[str]:
        return [*self.delete(), *self.vacuum(), *self.insert()]


WRITES: tuple[Callable[[Table], list[str]], ...] = (
    Table.insert,
    Table.update,
    Table.update_heap_only,
    Table.delete,
    Table.roll_back,
    Table.vacuum,
    Table.vacuum,
    Table.reuse_addresses,
)
