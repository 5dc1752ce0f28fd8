"""Random tables, writes and queries give the same answers with the offload forced as with it off.

BWD_SEED picks other ones. BWD_QUERIES and BWD_DEVICE_QUERIES say how many run on the host and on
a device, where each new shape takes a second to compile. A difference leaves a psql script that
reproduces it in build/generated.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import psycopg
import pytest
from generator.answers import Answer, Judge, run
from generator.queries import Latitude, Output, Query, draw_query
from generator.tables import Table
from generator.values import SCHEMA

SEED = os.environ.get("BWD_SEED", "1")
HOST_QUERIES = int(os.environ.get("BWD_QUERIES", "1200"))
DEVICE_QUERIES = int(os.environ.get("BWD_DEVICE_QUERIES", "30"))

QUERIES_BETWEEN_WRITES = 5
MAX_DIFFERENCES = 10
SCRIPTS = Path("build/generated")

# Besides class 22, bad data: a pattern or a comparison that the collation doesn't allow.
EXPECTED_ERRORS = ("22", "0A000", "42P22")


class Trial:
    def __init__(self, connection: psycopg.Connection, name: str) -> None:
        self.connection = connection
        self.name = name
        self.history: list[str] = []  # of the current table
        self.queries = 0
        self.offloaded = 0
        self.refusals: Counter[str] = Counter()
        self.differences: list[str] = []

    def execute(self, statements: list[str]) -> None:
        self.history += statements
        for statement in statements:
            self.connection.execute(statement.encode())

    def record_difference(self, query: Query, bits: int, difference: str) -> None:
        script = SCRIPTS / f"{self.name}-{self.queries}.sql"
        steps = ["CREATE EXTENSION bwd", *SCHEMA, *self.history, "BEGIN", *query.before]
        steps += [f"SET bwd.max_device_bits = {bits}"]
        steps += ["SET bwd.offload = off", query.sql, "SET bwd.offload = force", query.sql]
        SCRIPTS.mkdir(parents=True, exist_ok=True)
        script.write_text("".join(f"{step};\n" for step in steps), encoding="utf-8")
        self.differences.append(f"{script}: {difference:.500}\n    {query.sql:.2000}")

    def check(self, query: Query, widths: list[int]) -> None:
        self.queries += 1
        judge = Judge(self.connection, query)
        error = judge.stock.sqlstate
        assert not error or error.startswith(EXPECTED_ERRORS), f"{judge.stock} in {query.sql}"

        for bits in widths:
            if difference := judge.difference(run(self.connection, query, "force", bits)):
                self.record_difference(query, bits, difference)
                break
        self.count(query, judge.stock, widths[0])

    def engine_queries(self) -> object:
        return self.connection.execute("SELECT queries FROM bwd.stats").fetchone()

    def count(self, query: Query, stock: Answer, bits: int) -> None:
        before = self.engine_queries()
        required = run(self.connection, query, "require", bits)
        if stock.sqlstate:
            self.refusals["PostgreSQL raises an error"] += 1
        elif required.sqlstate:
            self.refusals[required.message] += 1
        elif self.engine_queries() == before:
            self.refusals["the table is never read"] += 1
        else:
            self.offloaded += 1

    def try_table(self, rng: Random, queries: int, widths: int) -> None:
        table = Table(rng, "generated")
        self.history = []
        self.execute(table.create())
        for number in range(1, queries + 1):
            choices = [64, rng.randint(0, 4), rng.randint(5, 40)]
            self.check(draw_query(rng, table), rng.sample(choices, widths))
            if number % QUERIES_BETWEEN_WRITES == 0:
                self.execute(table.write())
        self.execute(["DROP TABLE generated"])


def test_judge_allows_only_the_latitude(connection: psycopg.Connection) -> None:
    source = "FROM (VALUES (1.0, 0.1::float8), (1.00, 0.2)) AS v (n, f)"
    outputs = [
        Output("min(n)", Latitude.SPELLING, f"SELECT n {source}"),
        Output("sum(n)"),
        Output("sum(f)", Latitude.ROUNDING, f"SELECT f {source}"),
    ]
    judge = Judge(connection, Query(f"SELECT min(n), sum(n), sum(f) {source}", outputs))

    def accepts(*row: str | None) -> bool:
        return judge.difference(Answer(judge.stock.types, [row])) is None

    assert accepts("1.0", "2.00", "0.3")
    assert accepts("1.00", "2.00", "0.30000000000000004")
    assert not accepts("1.000", "2.00", "0.3")
    assert not accepts("1.0", "2.0", "0.3")
    assert not accepts("1.0", "2.00", "0.3000001")
    assert not accepts("1.0", "2.00", "NaN")
    assert not accepts(None, "2.00", "0.3")
    assert judge.difference(Answer(judge.stock.types[::-1], judge.stock.rows))
    assert judge.difference(Answer(sqlstate="22012"))


@pytest.fixture
def schema(connection: psycopg.Connection) -> Iterator[None]:
    connection.execute("CREATE SCHEMA generated; SET search_path = generated")
    for statement in SCHEMA:
        connection.execute(statement.encode())
    yield
    connection.execute("DROP SCHEMA generated CASCADE")


@pytest.mark.usefixtures("schema")
@pytest.mark.parametrize(
    ("device", "queries", "queries_per_table", "widths"),
    [("none", HOST_QUERIES, 40, 3), ("auto", DEVICE_QUERIES, 10, 1)],
    ids=["host", "device"],
)
def test_same_answers(
    connection: psycopg.Connection,
    use_device: Callable[[str], None],
    capsys: pytest.CaptureFixture[str],
    device: str,
    queries: int,
    queries_per_table: int,
    widths: int,
) -> None:
    if queries == 0:
        pytest.skip("no queries were asked for")
    use_device(device)
    trial = Trial(connection, f"{device}-{SEED}")
    while trial.queries < queries and len(trial.differences) < MAX_DIFFERENCES:
        rng = Random(f"{trial.name}-{trial.queries}")
        trial.try_table(rng, min(queries_per_table, queries - trial.queries), widths)

    share = trial.offloaded / trial.queries
    with capsys.disabled():
        print(f"\nbwd.device = {device}, seed {SEED}: {share:.0%} of {trial.queries} offloaded")
        for reason, count in trial.refusals.most_common(8):
            print(f"{count:8} {reason}")
    assert not trial.differences, "\n".join(trial.differences)
    assert share > 0.5
