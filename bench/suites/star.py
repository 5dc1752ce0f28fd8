"""The Star Schema Benchmark's 13 shapes, on a star made in SQL from TPC-H."""

from functools import partial
from pathlib import Path

from bench import datasets, duck, warehouse
from bench.contest import mean_speed_up
from bench.context import Bench
from bench.options import Options
from bench.postgres import Session
from bench.report import Target, progress

FOLDER = Path(__file__).parent.parent / "star"
TABLES = ["lineorder", "customers", "suppliers", "parts", "dates"]


def load(options: Options, session: Session) -> None:
    sources = [table for table in warehouse.TABLES if table != "partsupp"]
    warehouse.load(options, session, sources)
    progress("making the star")
    session.run(
        (FOLDER / "schema.sql").read_text(),
        f"DROP TABLE {', '.join(sources)}",
        "VACUUM (FREEZE, ANALYZE)",
    )


def run(bench: Bench) -> None:
    options, report = bench.options, bench.report
    report.heading("star: the Star Schema Benchmark's shapes")
    index = datasets.decomposing(TABLES)
    name = options.scaled_name("star")
    dataset = datasets.Dataset(name, partial(load, options), duck.mirroring(TABLES), index)

    with datasets.opened(bench, dataset) as contest:
        contest.stock_repeats = 1
        results = contest.run_file(FOLDER / "queries.sql")
        contest.tabulate(results)

    offloaded = sum(result.offload.ran_as("BwdAgg", joins=True) for result in results)
    report.figure("Offloaded on cost", offloaded, "", Target("at least", len(results)))
    report.figure("Geometric mean against stock", mean_speed_up(results, "stock"), "times")
    mean = mean_speed_up(results, "duckdb")
    report.figure("Geometric mean against DuckDB", mean, "times", Target("at least", 3))
