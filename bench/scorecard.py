"""Reports a series of trials: a line for each as it ends, and then what they come to."""

import statistics
from collections import Counter
from collections.abc import Callable
from operator import attrgetter

from bench.context import Bench
from bench.report import Target, number
from bench.trial import FACTOR, SLACK_MS, TIMEOUT, Outcome, Runs, over_the_bar

TITLES = {"stock": "stock", "duckdb": "DuckDB", "bwd": "bwd"}
WARM: Callable[[Runs], float] = attrgetter("warm")
FIRST: Callable[[Runs], float] = attrgetter("first")


def shown(runs: Runs, time: Callable[[Runs], float]) -> str:
    if runs.erred:
        return "error"
    return (">" if time(runs) == runs.limit_ms else "") + number(time(runs))


def is_slower(outcome: Outcome, time: Callable[[Runs], float] = WARM) -> bool:
    """Is bwd over the never-slower bar?"""
    stock = outcome.runs.get("stock")
    return stock is not None and over_the_bar(time(outcome.runs["bwd"]), time(stock))


class Scorecard:
    def __init__(self, bench: Bench, peers: list[str], width: int) -> None:
        """Prints the table's header. `width` is that of the longest name of a query."""
        self.report = bench.report
        self.systems = [*peers, "bwd"]
        self.width = width
        self.outcomes: list[Outcome] = []
        titles = [title for system in self.systems for title in (TITLES[system], "(first)")]
        self.print_line("ms", titles, "answer", "bwd ran on")

    def print_line(self, name: str, times: list[str], verdict: str, place: str) -> None:
        cells = "".join(f"{time:>9}" for time in times)
        self.report.note(f"{name:<{self.width}}{cells}  {verdict:<9}  {place}")

    def add(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        times = [shown(outcome.runs[s], time) for s in self.systems for time in (WARM, FIRST)]
        remark = "; SLOWER than stock" if is_slower(outcome) else ""
        self.print_line(outcome.name, times, outcome.verdict, outcome.place + remark)

    def comparable(self, peer: str) -> list[Outcome]:
        """The queries on which neither bwd nor the peer raised an error."""
        return [o for o in self.outcomes if not (o.runs[peer].erred or o.runs["bwd"].erred)]

    def list_losses(self, losses: list[Outcome], peer: str, time: Callable[[Runs], float]) -> None:
        for outcome in sorted(losses, key=lambda o: time(o.runs[peer]) / time(o.runs["bwd"])):
            ours, theirs = (shown(outcome.runs[system], time) for system in ("bwd", peer))
            self.report.note(f"    {outcome.name}: {ours} ms against {theirs}")

    def compare_speed(self, peer: str) -> None:
        """Above 1, bwd is the faster."""
        outcomes, title = self.comparable(peer), TITLES[peer]
        if not outcomes:
            return
        self.report.note(f"\nAgainst {title}, on {len(outcomes)} of {len(self.outcomes)} queries:")
        for label, time in [("warm", WARM), ("first", FIRST)]:
            ours, theirs = ([time(o.runs[system]) for o in outcomes] for system in ("bwd", peer))
            mean = statistics.geometric_mean(theirs) / statistics.geometric_mean(ours)
            totals = f"{number(sum(ours) / 1000)} s against {number(sum(theirs) / 1000)}"
            self.report.figure(f"  Speed of {label} runs, geometric mean", mean, "times")
            label = f"  Speed of {label} runs, in total: {totals}"
            self.report.figure(label, sum(theirs) / sum(ours), "times")

    def judge_against_duckdb(self) -> None:
        losses = [
            o for o in self.comparable("duckdb") if o.runs["bwd"].warm > o.runs["duckdb"].warm
        ]
        self.report.figure("  Lost to DuckDB", len(losses), "")
        self.list_losses(losses, "duckdb", WARM)

    def judge_against_stock(self) -> None:
        """First runs have no target: each is a single time, and includes loading the columns."""
        bar = f"over {FACTOR} times stock's time plus {SLACK_MS} ms"
        for label, time, target in [("Warm", WARM, Target("at most", 0)), ("First", FIRST, None)]:
            losses = [o for o in self.comparable("stock") if is_slower(o, time)]
            self.report.figure(f"  {label} runs {bar}", len(losses), "", target)
            self.list_losses(losses, "stock", time)

    def account(self) -> None:
        """Says what the times don't: fallbacks, timeouts, errors and how answers were checked."""
        note, outcomes = self.report.note, self.outcomes

        def name_all(label: str, test: Callable[[Outcome], bool], always: bool = False) -> None:
            if (names := [outcome.name for outcome in outcomes if test(outcome)]) or always:
                note(f"{label}: {', '.join(names) or 'none'}")

        note("")
        name_all("Fell back in some run", attrgetter("fell_back"), always=True)
        for system in self.systems:
            if names := [o.name for o in outcomes if o.runs[system].failure == TIMEOUT]:
                note(f"Timed out in {TITLES[system]}, and counted as the limit: {', '.join(names)}")
            for outcome in outcomes:
                if (runs := outcome.runs[system]).erred:
                    note(f"Failed in {TITLES[system]}: {outcome.name}: {runs.failure}")
        name_all("DuckDB gave another number of rows", attrgetter("duck_disagrees"))
        verdicts = Counter(outcome.verdict for outcome in outcomes)
        note("Answers: " + ", ".join(f"{n} {verdict}" for verdict, n in verdicts.most_common()))
        name_all("Unchecked", lambda outcome: outcome.verdict == "unchecked")
