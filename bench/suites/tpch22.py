"""All 22 TPC-H queries, with the btrees that favour stock PostgreSQL."""

from functools import partial
from pathlib import Path

from bench import datasets, warehouse
from bench.contest import mean_speed_up, worst_slowdown
from bench.context import Bench
from bench.options import Options
from bench.postgres import Session
from bench.report import Target, progress

FOLDER = Path(__file__).parent.parent / "tpch"


def load(options: Options, session: Session) -> None:
    warehouse.load(options, session, warehouse.TABLES)
    progress("building btrees and vacuuming")
    session.run((FOLDER / "keys.sql").read_text(), "VACUUM (FREEZE, ANALYZE)")


def run(bench: Bench) -> None:
    options, report = bench.options, bench.report
    report.heading("tpch22: all of TPC-H")
    index = datasets.decomposing(warehouse.TABLES)
    dataset = datasets.Dataset(options.scaled_name("tpch22"), partial(load, options), None, index)

    with datasets.opened(bench, dataset) as contest:
        contest.stock_repeats = 1
        results = contest.run_file(FOLDER / "queries.sql")
        contest.tabulate(results)

    speed_ups = [s for result in results if (s := result.speed_up("stock"))]
    faster = sum(s >= 5 for s in speed_ups) if speed_ups else None
    report.figure("Offloaded on cost", sum(result.offload.ran for result in results), "")
    report.figure("Five times faster than stock", faster, "", Target("at least", 12))
    report.figure("Geometric mean against stock", mean_speed_up(results, "stock"), "times")
    worst = worst_slowdown(results)
    report.figure("Worst time against stock's", worst, "times", Target("at most", 1.2))
