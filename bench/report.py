"""Prints figures, each beside its target, and keeps a copy. Progress goes to standard error."""

import operator
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

STARTED = time.monotonic()
RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "at least": operator.ge,
    "at most": operator.le,
    "over": operator.gt,
    "under": operator.lt,
}


@dataclass(frozen=True)
class Target:
    relation: str  # a key of RELATIONS
    bound: float


def progress(text: str) -> None:
    print(f"[{time.monotonic() - STARTED:5.0f} s] {text}", file=sys.stderr, flush=True)


def number(value: float | None) -> str:
    """About three significant digits, with no exponent."""
    if value is None:
        return "-"
    whole = isinstance(value, int) or abs(value) >= 100 or value == 0
    decimals = 0 if whole else 1 if abs(value) >= 10 else 2
    return f"{value:,.{decimals}f}"


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return None if numerator is None or not denominator else numerator / denominator


class Report:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.lines: list[str] = []
        self.faults: list[str] = []
        self.verdicts = {"met": 0, "MISSED": 0, "not measured": 0}

    def note(self, text: str) -> None:
        print(text, flush=True)
        self.lines.append(text)
        self.path.write_text("\n".join(self.lines) + "\n")

    def heading(self, text: str) -> None:
        self.note(f"\n== {text}")

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str | float | None]]) -> None:
        """Text is set to the left of its column and numbers to the right."""
        cells = [[c if isinstance(c, str) else number(c) for c in row] for row in [header, *rows]]
        formats = [
            ("<" if isinstance(first, str) else ">") + str(max(map(len, column)))
            for first, column in zip(rows[0], zip(*cells, strict=True), strict=True)
        ]
        for row in cells:
            self.note("  ".join(map(format, row, formats)).rstrip())
        self.note("")

    def figure(
        self, label: str, value: float | None, unit: str, target: Target | None = None
    ) -> None:
        """A value of None was not measured, as when its peer was left out."""
        line = f"{label:<62}{number(value):>10} {unit:<6}"
        if target is not None:
            verdict = "not measured"
            if value is not None:
                verdict = "met" if RELATIONS[target.relation](value, target.bound) else "MISSED"
            self.verdicts[verdict] += 1
            line += f" target {target.relation} {target.bound:.4g}: {verdict}"
        self.note(line.rstrip())

    def fault(self, text: str) -> None:
        self.faults.append(text)
        self.note(f"FAULT: {text}")

    def finish(self) -> bool:
        self.heading("Summary")
        self.note("Targets: " + ", ".join(f"{n} {v.lower()}" for v, n in self.verdicts.items()))
        self.note("\n".join(f"FAULT: {text}" for text in self.faults) or "No answers differed.")
        progress(f"the report is in {self.path}")
        return not self.faults
