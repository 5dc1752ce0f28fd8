"""The benchmark's options, read from the environment, where make puts its variables."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

PEERS = ["stock", "duckdb", "clickhouse"]


@dataclass(frozen=True)
class Options:
    scale: float
    suites: list[str]
    queries: list[str]  # of the suites that name theirs; empty for all
    peers: list[str]
    repeats: int
    stock_repeats: int
    time_limit: float  # seconds for one run of a query
    seed: int
    cases: int
    busy_seconds: int
    keep_index: bool
    data_folder: Path
    output_folder: Path
    cores: int

    def rows(self, at_scale_one: int) -> int:
        """The size of a table that shrinks for a quick run, but never outgrows its target's."""
        return max(1000, round(at_scale_one * min(self.scale, 1)))

    def chooses(self, query: str) -> bool:
        return not self.queries or query.upper() in self.queries

    def scaled_name(self, stem: str) -> str:
        return f"{stem}_{self.scale:f}".rstrip("0").rstrip(".").replace(".", "_")


def positive(environment: Mapping[str, str], name: str, default: float) -> float:
    text = environment.get(name) or str(default)
    try:
        value = float(text)
    except ValueError:
        value = 0
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive number, not {text!r}")
    return value


def choices(environment: Mapping[str, str], name: str, known: list[str]) -> list[str]:
    words = environment.get(name, "").lower().replace(",", " ").split() or known
    for word in words:
        if word not in (*known, "none"):
            raise ValueError(f"{name} has {word!r}; it takes {', '.join(known)} or none")
    return [word for word in known if word in words]


def read(environment: Mapping[str, str], suites: list[str]) -> Options:
    return Options(
        scale=positive(environment, "SCALE", 1),
        suites=choices(environment, "SUITES", suites),
        queries=environment.get("QUERIES", "").upper().replace(",", " ").split(),
        peers=choices(environment, "PEERS", PEERS),
        repeats=math.ceil(positive(environment, "REPEATS", 15)),
        stock_repeats=math.ceil(positive(environment, "STOCK_REPEATS", 3)),
        time_limit=positive(environment, "TIME_LIMIT", 10),
        seed=math.ceil(positive(environment, "SEED", 1)),
        cases=math.ceil(positive(environment, "CASES", 100)),
        busy_seconds=math.ceil(positive(environment, "BUSY_SECONDS", 60)),
        keep_index=environment.get("KEEP_INDEX", "") not in ("", "0"),
        # Beside the server's data, so that it is kept or removed with it.
        data_folder=Path(environment["PGDATA"]).parent,
        output_folder=Path(environment.get("BENCH_OUT") or "build/bench"),
        cores=len(os.sched_getaffinity(0)),
    )
