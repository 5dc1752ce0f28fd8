"""TPC-H Q1 and Q6 on a table at rest: speed, index size and the engine's memory."""

import multiprocessing
from decimal import Decimal

from bench import datasets, engine, lineitem
from bench.contest import Contest, Result
from bench.context import Bench
from bench.report import Target
from bench.timing import median

# Times DuckDB's speed.
CPU_TARGETS = {"Q1": 10, "Q6": 7}
GPU_TARGET = 10
HOST_TARGET = 1

GPU_MILLISECONDS = {"Q1": 2, "Q6": 1.5}

Q6_AT_SCALE_ONE = Decimal("123141078.2283")


def report_sizes(contest: Contest) -> None:
    session, report = contest.session, contest.bench.report
    memory = engine.memory(session)
    size = datasets.index_bytes(session)
    rows = session.value("SELECT count(*) FROM lineitem")
    report.figure("Index on Q1's seven columns", size / 1e6, "MB")
    report.figure("  for each row", size / rows, "bytes", Target("at most", 10))
    report.figure("Engine's buffers on the device", memory.device / 1e6, "MB")
    report.figure("Engine's buffers on the host", memory.host / 1e6, "MB")
    report.figure("  scratch left in either", memory.scratch, "bytes", Target("at most", 0))
    report.figure("Engine's resident memory, with the driver's", memory.resident / 1e6, "MB")
    report.note("")


def read_memory(_: int) -> float:
    """GB/s, of one core's search for a byte that is not there."""
    block = b"\0" * (256 << 20)
    return len(block) / median(lambda: [(block.find(b"\1"),)], 15)[0] / 1e6


def report_bandwidth(contest: Contest, results: dict[str, Result]) -> None:
    """Over the whole time of a query, not only its kernel's."""
    report, cores = contest.bench.report, contest.bench.options.cores
    held = contest.session.rows('SELECT "column", device_bytes FROM bwd.memory_objects')
    for name, result in results.items():
        read = sum(size for column, size in held if column in result.query)
        report.figure(f"{name} reads its columns at", read / result.bwd.warm / 1e6, "GB/s")
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        report.figure("All cores read memory at", sum(pool.map(read_memory, range(cores))), "GB/s")
    report.note("")


def run(bench: Bench) -> None:
    report = bench.report
    report.heading("tpch: Q1 and Q6")
    with datasets.opened(bench, lineitem.dataset(bench.options)) as contest:
        results = {name: contest.run(name, query) for name, query in lineitem.QUERIES.items()}
        revenue = results["Q6"].bwd.answers[-1][0][0]
        if bench.options.scale == 1 and revenue != Q6_AT_SCALE_ONE:
            report.fault(f"Q6 is {revenue}, and TPC-H's answer is {Q6_AT_SCALE_ONE}")
        on_gpu = engine.on_gpu(contest.session)
        report_sizes(contest)
        report_bandwidth(contest, results)
        with engine.configured(contest.session, "bwd.device", "none"):
            hosted = [contest.rerun(f"{name}, no device", r) for name, r in results.items()]
        contest.tabulate([*results.values(), *hosted])

    targets = [(r, GPU_TARGET if on_gpu else CPU_TARGETS[name]) for name, r in results.items()]
    for result, bound in targets + [(result, HOST_TARGET) for result in hosted]:
        target = Target("at least", bound)
        report.figure(f"{result.name} against stock", result.speed_up("stock"), "times")
        report.figure(f"{result.name} against DuckDB", result.speed_up("duckdb"), "times", target)
        report.figure(f"{result.name} against ClickHouse", result.speed_up("clickhouse"), "times")
    for name, result in results.items() if on_gpu else []:
        report.figure(name, result.bwd.warm, "ms", Target("at most", GPU_MILLISECONDS[name]))
