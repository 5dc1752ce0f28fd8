"""psycopg 3's bound parameters, prepared statements and binary results are offloaded, and equal."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest

TABLE = """
CREATE TABLE orders AS
SELECT i::bigint AS id,
       (i % 7)::smallint AS quantity,
       (i * 37 % 5000 / 100.0)::numeric(12, 2) AS amount,
       nullif(i % 40, 0) / 4.0::float8 AS weight,
       timestamptz '2024-01-01 00:00+00' + i * interval '97 minutes' AS placed_at,
       date '2024-01-01' + nullif(i % 300, 7) AS shipped_on,
       i % 3 = 0 AS is_gift,
       (ARRAY['web', 'store', 'téléphone', NULL])[1 + i % 4] AS channel,
       md5((i % 5)::text)::uuid AS shop
FROM generate_series(1, 5000) i;
CREATE INDEX ON orders USING bwd
    (id, quantity, amount, weight, placed_at, shipped_on, is_gift, channel, shop)
    WITH (pages_per_segment = 16)
"""

# The weights are quarters, so their sum is the same in any order.
TOTALS = """
SELECT channel, count(*), sum(quantity), sum(id), sum(amount), avg(amount), sum(weight),
       min(placed_at), max(shipped_on)
FROM orders WHERE {} GROUP BY channel ORDER BY channel
"""

# psycopg sends each Python value as the narrowest type that holds it, and a str as unknown.
FILTERS = [
    ("quantity < %s", [3]),
    ("id BETWEEN %s AND %s", [400, 2**40]),
    ("quantity < %s", [10**25]),
    ("amount >= %s", [Decimal("12.345")]),
    ("amount * %s > %s", [2, Decimal("1E+1")]),
    ("amount < %s", [24.99]),
    ("weight <= %s", [2.25]),
    ("placed_at >= %s", [datetime(2024, 3, 1, 12, tzinfo=UTC)]),
    ("placed_at < %s", [datetime(2024, 3, 1, 12)]),
    ("placed_at >= now() - %s", [timedelta(days=40000)]),
    ("shipped_on > %s", [date(2024, 6, 1)]),
    ("is_gift = %s", [True]),
    ("channel <> %s", ["téléphone"]),
    ("channel LIKE %s", ["%e"]),
    ("shop <> %s", [UUID("c4ca4238-a0b9-2382-0dcc-509a6f75849b")]),
    ("id = ANY (%s)", [list(range(0, 9000, 3))]),
    ("channel = ANY (%s)", [["web", "fax", None]]),
    ("(%s::text IS NULL OR channel = %s)", [None, None]),
]


@pytest.fixture(scope="module", autouse=True)
def orders(database: str) -> Iterator[None]:
    with psycopg.connect(dbname=database, autocommit=True) as connection:
        connection.execute(TABLE)
        connection.execute("VACUUM orders")
        yield
        connection.execute("DROP TABLE orders")


def answer(
    cursor: psycopg.Cursor, offload: str, query: str, parameters: Sequence[object], **options: bool
) -> str:
    """As text, since Decimal("1.0") == Decimal("1.00")."""
    cursor.connection.execute(f"SET bwd.offload = {offload}")
    cursor.execute(query, parameters, **options)
    rows = cursor.fetchall()
    assert rows
    return repr((cursor.description, rows))


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
@pytest.mark.parametrize(("condition", "parameters"), FILTERS, ids=[each[0] for each in FILTERS])
def test_bound_parameters(connection, host_only, condition, parameters, binary):
    cursor = connection.cursor(binary=binary)
    query = TOTALS.format(condition.replace("%s", "%b" if binary else "%t"))
    assert answer(cursor, "require", query, parameters) == answer(cursor, "off", query, parameters)


def test_prepared_statement_compiles_once(connection):
    connection.prepare_threshold = 0
    connection.execute("SET plan_cache_mode = force_generic_plan")
    cursor = connection.cursor(binary=True)
    query = "SELECT count(*), sum(amount) FROM orders WHERE shipped_on < %s"
    days = [[date(2024, month, 1)] for month in range(2, 10)]

    def compilations():
        return connection.execute("SELECT compilations FROM bwd.stats").fetchone()

    found = [answer(cursor, "require", query, days[0])]
    before = compilations()
    found += [answer(cursor, "require", query, day) for day in days[1:]]
    assert compilations() == before
    assert found == [answer(cursor, "off", query, day) for day in days]


def test_server_side_cursors_interleave(connection, host_only):
    query = "SELECT shipped_on, sum(amount) FROM orders WHERE quantity = %s GROUP BY 1 ORDER BY 1"

    def read_both(offload):
        connection.execute(f"SET bwd.offload = {offload}")
        with connection.transaction(), connection.cursor("a") as a, connection.cursor("b") as b:
            a.execute(query, [1])
            b.execute(query, [2])
            return [cursor.fetchmany(100) for _ in range(3) for cursor in (a, b)]

    assert repr(read_both("require")) == repr(read_both("off"))


def test_pipeline(connection, host_only):
    def totals(offload):
        connection.execute(f"SET bwd.offload = {offload}")
        with connection.pipeline():
            cursors = [connection.execute(TOTALS.format("id > %s"), [i * 999]) for i in range(5)]
        return [cursor.fetchall() for cursor in cursors]

    assert repr(totals("require")) == repr(totals("off"))
