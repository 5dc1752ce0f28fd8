"""Watches and steers bwd's engine, through the views and settings that any user has."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.postgres import Session

DEADLINE_SECONDS = 30
# Time for a reload to reach the supervisor and the engine, which report it nowhere.
RELOAD_SECONDS = 0.5
# An engine that has done nothing for this long has nothing left to compile.
IDLE_SECONDS = 0.02


@dataclass(frozen=True)
class Offload:
    """What EXPLAIN ANALYZE says of a query's bwd nodes."""

    nodes: list[dict[str, Any]]

    @property
    def ran(self) -> bool:
        return any("Device" in node and "Fallback" not in node for node in self.nodes)

    def ran_as(self, provider: str, joins: bool) -> bool:
        """Did such a node answer and, if asked for, join tables?"""
        return Offload(
            [
                n
                for n in self.nodes
                if n["Custom Plan Provider"] == provider and joins <= ("Joins" in n)
            ]
        ).ran

    @property
    def device(self) -> str:
        places = [node["Device"] for node in self.nodes if "Device" in node]
        places += [f"fell back: {node['Fallback']}" for node in self.nodes if "Fallback" in node]
        if any("PostgreSQL Loops" in node and "Fallback" not in node for node in self.nodes):
            places.append("PostgreSQL's plan, by choice")
        if self.nodes and not places:
            places.append("unused")
        return ", ".join(sorted(set(places))) or "not offloaded"

    @property
    def refined_percent(self) -> float | None:
        packed = sum(node.get("Packed Rows", 0) for node in self.nodes)
        refined = sum(node.get("Refined Rows", 0) for node in self.nodes)
        return 100 * refined / packed if packed else None


@dataclass(frozen=True)
class Memory:
    """Bytes. The first three are from bwd.memory_objects."""

    device: int
    host: int
    scratch: int
    resident: int


@dataclass(frozen=True)
class Counters:
    """From bwd.stats."""

    queries: int
    fallbacks: int


def bwd_nodes(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if plan.get("Custom Plan Provider", "").startswith("Bwd"):
        yield plan
    for child in plan.get("Plans", []):
        yield from bwd_nodes(child)


def offload(session: Session, query: str) -> Offload:
    """Runs the query only if its plan has a bwd node."""
    if not any(bwd_nodes(session.value(f"EXPLAIN (FORMAT JSON) {query}")[0]["Plan"])):
        return Offload([])
    analyzed = session.value(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {query}")
    return Offload(list(bwd_nodes(analyzed[0]["Plan"])))


def pid(session: Session) -> int | None:
    return session.value("SELECT engine_pid FROM bwd.stats") or None


def memory(session: Session) -> Memory:
    device, host, scratch = session.rows("""
        SELECT sum(device_bytes), sum(host_bytes),
               sum(greatest(device_bytes, host_bytes)) FILTER (WHERE NOT persistent)
        FROM bwd.memory_objects""")[0]
    status = Path(f"/proc/{pid(session)}/status").read_text()
    resident = int(status.split("VmRSS:")[1].split()[0]) * 1024
    return Memory(int(device or 0), int(host or 0), int(scratch or 0), resident)


def counters(session: Session) -> Counters:
    return Counters(*session.rows("SELECT queries, fallbacks FROM bwd.stats")[0])


def is_working(engine: int) -> bool:
    """Has the process a thread that can run, or a child? PoCL's compiler starts a linker."""
    try:
        threads = Path(f"/proc/{engine}/task")
        states = [path.read_text().rpartition(") ")[2][0] for path in threads.glob("*/stat")]
        children = [path.read_text() for path in threads.glob("*/children")]
    except (FileNotFoundError, ProcessLookupError):  # A thread has just ended.
        return True
    return "R" in states or "D" in states or any(children)


def wait_until_idle(session: Session) -> bool:
    """Lets kernels finish compiling in the background. Returns whether there was a wait."""
    engine, started = pid(session), time.monotonic()
    last_work = started
    while engine and (now := time.monotonic()) < min(
        last_work + IDLE_SECONDS, started + DEADLINE_SECONDS
    ):
        if is_working(engine):
            last_work = now
        time.sleep(IDLE_SECONDS / 4)
    return last_work > started + IDLE_SECONDS


def on_gpu(session: Session) -> bool:
    return bool(session.value("SELECT bool_or(in_use AND lower(type) = 'gpu') FROM bwd.devices"))


def reconfigure(session: Session, name: str, value: str) -> None:
    """Sets a server-wide setting and waits for its effect. A new bwd.device means a new engine."""
    old_engine, old_device = pid(session), session.value("SHOW bwd.device")
    session.run(f"ALTER SYSTEM SET {name} = {value}", "SELECT pg_reload_conf()")
    time.sleep(RELOAD_SECONDS)
    if old_engine is None or session.value("SHOW bwd.device") == old_device:
        return
    deadline = time.monotonic() + DEADLINE_SECONDS
    while pid(session) == old_engine:
        if time.monotonic() > deadline:
            raise TimeoutError("the engine did not restart when bwd.device changed")
        time.sleep(0.05)


@contextmanager
def configured(session: Session, name: str, value: str) -> Iterator[None]:
    reconfigure(session, name, f"'{value}'")
    try:
        yield
    finally:
        reconfigure(session, name, "DEFAULT")


def restart(session: Session) -> None:
    """Empties the engine, so that it next holds just what one query needs."""
    if pid(session) is not None:
        other = "cpu" if session.value("SHOW bwd.device") == "none" else "none"
        with configured(session, "bwd.device", other):
            pass
