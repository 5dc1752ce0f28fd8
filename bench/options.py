"""The benchmark's options, read from the environment, where make puts its variables."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

PEERS = ["stock", "duckdb", "clickhouse"]
# The variables that name checkouts of other projects' repositories.
CHECKOUTS = ["CLICKBENCH_REPO", "RTABENCH_REPO", "DUCKDB_REPO"]


@dataclass(frozen=True)
class Options:
    scale: float
    suites: list[tuple[str, float]]  # each with its scale
    queries: list[str]  # of the suites that name theirs; empty for all
    peers: list[str]
    repeats: int
    stock_repeats: int
    time_limit: float  # seconds for one run of a query
    seed: int
    cases: int
    busy_seconds: int
    keep_index: bool
    checkouts: dict[str, Path]  # by variable, those that are set
    data_folder: Path
    output_folder: Path
    cores: int

    def rows(self, at_scale_one: int) -> int:
        """The size of a table that shrinks for a quick run, but never outgrows its target's."""
        return max(1000, round(at_scale_one * min(self.scale, 1)))

    def chooses(self, query: str) -> bool:
        return not self.queries or query.lower() in self.queries

    def scaled_name(self, stem: str) -> str:
        return f"{stem}_{self.scale:f}".rstrip("0").rstrip(".").replace(".", "_")


def positive(environment: Mapping[str, str], name: str, default: float) -> float:
    return positive_number(name, environment.get(name) or str(default))


def positive_number(name: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = 0
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive number, not {text!r}")
    return value


def words(environment: Mapping[str, str], name: str) -> list[str]:
    return environment.get(name, "").lower().replace(",", " ").split()


def choices(name: str, chosen: list[str], known: list[str]) -> list[str]:
    for word in chosen:
        if word not in (*known, "none"):
            raise ValueError(f"{name} has {word!r}; it takes {', '.join(known)} or none")
    return [word for word in known if word in chosen or not chosen]


def scaled_suites(chosen: list[str], known: list[str], scale: float) -> list[tuple[str, float]]:
    """A suite may have a scale of its own, as in tpcds:3."""
    scales = {name: own for name, _, own in (word.partition(":") for word in chosen)}
    return [
        (name, positive_number(f"{name}'s scale", scales.get(name) or str(scale)))
        for name in choices("SUITES", list(scales), known)
    ]


def query_names(chosen: list[str]) -> list[str]:
    """Spells out ranges, as in q1-20."""
    names = []
    for word in chosen:
        if match := re.fullmatch(r"(q?)(\d+)-q?(\d+)", word):
            names += [f"{match[1]}{n}" for n in range(int(match[2]), int(match[3]) + 1)] or [word]
        else:
            names.append(word)
    return names


def read(environment: Mapping[str, str], suites: list[str]) -> Options:
    scale = positive(environment, "SCALE", 1)
    return Options(
        scale=scale,
        suites=scaled_suites(words(environment, "SUITES"), suites, scale),
        queries=query_names(words(environment, "QUERIES")),
        peers=choices("PEERS", words(environment, "PEERS"), PEERS),
        repeats=math.ceil(positive(environment, "REPEATS", 15)),
        stock_repeats=math.ceil(positive(environment, "STOCK_REPEATS", 3)),
        time_limit=positive(environment, "TIME_LIMIT", 10),
        seed=math.ceil(positive(environment, "SEED", 1)),
        cases=math.ceil(positive(environment, "CASES", 100)),
        busy_seconds=math.ceil(positive(environment, "BUSY_SECONDS", 60)),
        keep_index=environment.get("KEEP_INDEX", "") not in ("", "0"),
        checkouts={name: Path(environment[name]) for name in CHECKOUTS if environment.get(name)},
        # Beside the server's data, so that it is kept or removed with it.
        data_folder=Path(environment["PGDATA"]).parent,
        output_folder=Path(environment.get("BENCH_OUT") or "build/bench"),
        cores=len(os.sched_getaffinity(0)),
    )
