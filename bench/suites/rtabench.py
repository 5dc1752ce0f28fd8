"""RTABench's queries and schema, from a checkout, on generated rows."""

from pathlib import Path

from bench import checkout, loading, whole
from bench.context import Bench
from bench.trial import Query

GENERATE = Path(__file__).parent.parent / "rtabench" / "generate.sql"
BTREES = ["orders (customer_id)", "order_events (order_id)", "order_events (event_type)"]


def read_query(source: checkout.Checkout, file: str) -> Query:
    """A file's name starts with its query's number."""
    text, duck_text = (source.read(f"{system}/queries/{file}") for system in ("postgres", "duckdb"))
    return Query(f"Q{int(file.partition('_')[0])}", whole.bare(text), whole.bare(duck_text))


def run(bench: Bench) -> None:
    options = bench.options
    source = checkout.named(bench, "rtabench", "RTABENCH_REPO", "timescale/rtabench")
    if source is None:
        return
    bench.report.heading(f"rtabench: RTABench on about {options.scale * 1e6:,.0f} events")
    bench.report.note(whole.STAND_IN)
    queries = [read_query(source, file) for file in source.sql_files("postgres/queries")]
    # DuckDB has no serial, and the rows bring their own numbers.
    schema = source.read("postgres/create.sql").replace("serial", "integer")
    keys = [f"CREATE INDEX ON {btree}" for btree in BTREES]
    fill = loading.stand_in(GENERATE, options.scale)
    whole.run(bench, loading.dataset(options, "rtabench", schema, fill, keys), queries)
