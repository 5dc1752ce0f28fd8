"""Joins in which keys repeat on both sides: triangles, paths, common neighbours and tags."""

from functools import partial
from pathlib import Path

from bench import datasets, duck
from bench.contest import mean_speed_up
from bench.context import Bench
from bench.postgres import Session
from bench.report import Target, progress

FOLDER = Path(__file__).parent.parent / "graph"
TABLES = ["edges", "items", "tags"]
EDGES = 400_000


def load(edges: int, session: Session) -> None:
    progress(f"making {edges} edges")
    session.run((FOLDER / "schema.sql").read_text().format(edges=edges), "VACUUM (FREEZE, ANALYZE)")


def run(bench: Bench) -> None:
    report = bench.report
    report.heading("graph: multi-way intersection")
    edges = bench.options.rows(EDGES)
    index = datasets.decomposing(TABLES)
    dataset = datasets.Dataset(
        f"graph_{edges}", partial(load, edges), duck.mirroring(TABLES), index
    )

    with datasets.opened(bench, dataset) as contest:
        contest.stock_repeats = 1
        results = contest.run_file(FOLDER / "queries.sql")
        contest.tabulate(results)

    offloaded = sum(result.offload.ran_as("BwdAgg", joins=True) for result in results)
    report.figure("Offloaded on cost", offloaded, "", Target("at least", len(results)))
    triangles = [result for result in results if result.name == "TRIANGLES"]
    for peer, label, target in (("stock", "stock", 10), ("duckdb", "DuckDB", 1)):
        speed_up = mean_speed_up(triangles, peer)
        report.figure(f"Triangles against {label}", speed_up, "times", Target("at least", target))
        report.figure(f"Geometric mean against {label}", mean_speed_up(results, peer), "times")
