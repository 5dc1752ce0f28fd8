"""Product analytics on a multi-tenant schema with jsonb, partitions and a wide table."""

from functools import partial
from pathlib import Path

from bench import datasets, duck, loading, whole
from bench.contest import named_queries
from bench.context import Bench
from bench.options import Options
from bench.postgres import Session
from bench.report import progress
from bench.spelling import respell
from bench.trial import Query

FOLDER = Path(__file__).parent.parent / "saas"
TABLES = ["events", "orders", "users", "tenants"]

# What DuckDB spells otherwise: a pattern and its replacement.
DUCKDB_SPELLINGS = [
    (r'"public"\.', ""),
    (r"\bproperties @> ('[^']*')", r"json_contains(properties, \1)"),
    (r"\bjsonb_object_keys\((\w+)\) k\b", r"unnest(json_keys(\1)) keys (k)"),
    (r"\bjson_agg\((.*?)\)", r"to_json(list(\1))"),
    # It interpolates no intervals.
    (r"GROUP \(ORDER BY (\w+ - \w+)\)", r"GROUP (ORDER BY epoch(\1))"),
]


def load(options: Options, events: int, session: Session) -> None:
    progress(f"generating {events:,} events")
    size = f"SET app.rows = {events}"
    session.run(size, (FOLDER / "schema.sql").read_text(encoding="utf-8"))
    calls = ["CALL load_orders()", *(f"CALL load_events({w}, {w + 3})" for w in range(0, 52, 4))]
    loading.in_parallel(options, session.database, lambda each, call: each.run(size, call), calls)
    loading.finish(options, session.database, TABLES, loading.statements(FOLDER / "keys.sql"))


def run(bench: Bench) -> None:
    options = bench.options
    events = max(1000, round(options.scale * 1e6))
    bench.report.heading(f"saas: product analytics on about {events:,} events")
    queries = [
        Query(name, text, respell(text, DUCKDB_SPELLINGS))
        for name, text in named_queries(FOLDER / "queries.sql")
    ]
    index = datasets.decomposing(TABLES)
    dataset = datasets.Dataset(
        f"saas_{events}", partial(load, options, events), duck.mirroring(TABLES), index
    )
    whole.run(bench, dataset, queries)
