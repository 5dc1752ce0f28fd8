"""What it costs to keep fewer bits on the device, and what the bits alone can tell."""

from itertools import pairwise

from bench import datasets, engine, lineitem, plot, positions
from bench.contest import Contest, Result
from bench.context import Bench
from bench.report import Target, ratio

CAPS = [2, 4, 6, 8, 10, 12, 16, 64]

Measured = tuple[Result, engine.Memory]


def alone(contest: Contest, name: str, earlier: Result) -> Measured:
    """On an empty engine, so that what it then holds is this query's."""
    engine.restart(contest.session)
    return contest.rerun(name, earlier), engine.memory(contest.session)


def sweep(contest: Contest, earlier: Result) -> list[Measured]:
    points = []
    for cap in CAPS:
        with contest.session.setting("bwd.max_device_bits", cap):
            points.append(alone(contest, f"{earlier.name}, {cap} bits", earlier))
    return points


def report_sweeps(bench: Bench, sweeps: dict[str, list[Measured]]) -> None:
    titles = ["Time, ms", "On the device, MB", "Rows refined, %"]
    values = {
        name: [(r.bwd.warm, m.device / 1e6, r.offload.refined_percent) for r, m in points]
        for name, points in sweeps.items()
    }
    bench.report.table(
        ["", *titles, "bwd ran on"],
        [
            (result.name, *figures, result.offload.device)
            for name, points in sweeps.items()
            for (result, _), figures in zip(points, values[name], strict=True)
        ],
    )
    charts = {
        title: {name: [figures[i] for figures in rows] for name, rows in values.items()}
        for i, title in enumerate(titles)
    }
    title = f"TPC-H at scale {bench.options.scale:g} on {sweeps['Q6'][-1][0].offload.device}"
    path = bench.options.output_folder / "bits.svg"
    path.write_text(plot.draw(title, "bwd.max_device_bits", CAPS, charts), encoding="utf-8")
    bench.report.note(f"The plot is in {path}\n")


def report_budget(bench: Bench, name: str, result: Result, held: int, budget_kb: int) -> None:
    """A query that PostgreSQL answered would keep any budget."""
    used = 100 * held / (budget_kb * 1024) if result.offload.ran else None
    bench.report.figure(f"  {name} budget used", used, "%", Target("at most", 100))


def measure_budgets(contest: Contest, name: str, full: Measured, on_gpu: bool) -> None:
    """A quarter of what the query took on the device, then also a quarter of all that it took."""
    session, report = contest.session, contest.bench.report
    unlimited, wanted = full
    device_kb = max(1, wanted.device // 4096)
    host_kb = max(1, max(wanted.host, wanted.device) // 4096)
    with engine.configured(session, "bwd.device_memory", f"{device_kb}kB"):
        cut, cut_memory = alone(contest, f"{name}, 1/4 of device memory", unlimited)
        with engine.configured(session, "bwd.host_memory", f"{host_kb}kB"):
            both, both_memory = alone(contest, f"{name}, 1/4 of host memory too", unlimited)
    with engine.configured(session, "bwd.device", "none"):
        hosted = contest.rerun(f"{name}, no device", unlimited)
    contest.tabulate([unlimited, cut, both, hosted])

    # These two targets are Q6's alone: a selective filter is where cutting pays.
    slower = Target("at most", 4) if name == "Q6" else None
    faster = Target("over", 1) if name == "Q6" and on_gpu else None
    report.figure(f"{cut.name}: time", cut.bwd.warm / unlimited.bwd.warm, "times", slower)
    report.figure("  speed against no device", hosted.bwd.warm / cut.bwd.warm, "times", faster)
    report_budget(contest.bench, "device", cut, cut_memory.device, device_kb)
    label = f"{both.name}: against stock"
    report.figure(label, both.speed_up("stock"), "times", Target("at least", 5))
    report_budget(contest.bench, "host", both, both_memory.host, host_kb)
    report.note("")


def bounds_width(contest: Contest, q6: Result, cap: int) -> float | None:
    """In percent of the exact answer."""
    session = contest.session
    with session.setting("bwd.max_device_bits", cap):
        bounds = f"SELECT low::numeric, high::numeric FROM bwd.approximate($${q6.query}$$)"
        [(low, high)] = session.rows(bounds)
    [(exact,)] = q6.bwd.answers[-1]
    # A sum over rows that may all fail has no lower bound to give.
    if low is None or high is None:
        return None
    if not low <= exact <= high:
        contest.bench.report.fault(f"Q6 at {cap} bits: {exact} is not within {low} and {high}")
    return ratio(100 * float(high - low), float(exact))


def measure_bounds(contest: Contest, q6: Result) -> None:
    report = contest.bench.report
    targets = {10: Target("under", 10), 64: Target("at most", 0)}
    if not contest.session.value("SELECT to_regproc('bwd.approximate')"):
        report.figure("bwd.approximate, which this build lacks", None, "%", targets[10])
        return
    widths = {cap: bounds_width(contest, q6, cap) for cap in CAPS}
    for cap, width in widths.items():
        report.figure(f"Width of Q6's bounds at {cap} bits", width, "%", targets.get(cap))
    widened = sum(b > a for a, b in pairwise(w for w in widths.values() if w is not None))
    report.figure("Steps at which more bits widened them", widened, "", Target("at most", 0))


def measure_box(bench: Bench) -> None:
    report = bench.report
    report.heading(f"bits: {bench.options.rows(positions.ROWS):,} positions at 12 bits")
    with datasets.opened(bench, positions.dataset(bench.options)) as contest:
        box = contest.run("Count in a box", positions.BOX)
        contest.tabulate([box])
    report.figure("Rows in the box", box.bwd.answers[-1][0][0], "rows")
    report.figure("Rows refined", box.offload.refined_percent, "%", Target("under", 1))
    report.figure("Against DuckDB", box.speed_up("duckdb"), "times", Target("at least", 3))


def run(bench: Bench) -> None:
    bench.report.heading("bits: Q1 and Q6 with less memory")
    with datasets.opened(bench, lineitem.dataset(bench.options)) as contest:
        results = {name: contest.run(name, query) for name, query in lineitem.QUERIES.items()}
        on_gpu = engine.on_gpu(contest.session)
        sweeps = {name: sweep(contest, result) for name, result in results.items()}
        report_sweeps(bench, sweeps)
        for name, points in sweeps.items():
            measure_budgets(contest, name, points[-1], on_gpu)
        measure_bounds(contest, results["Q6"])
    measure_box(bench)
