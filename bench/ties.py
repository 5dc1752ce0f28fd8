"""Tells a wrong answer from one that differs from stock's only in what the SQL leaves open.

That is the order of rows with equal sort keys, and which of such rows a LIMIT lets through. Only
the ORDER BY and the LIMIT that end the query are understood.
"""

import re
from collections import Counter
from dataclasses import dataclass

from psycopg import sql

from bench import answers
from bench.answers import Rows
from bench.postgres import Session

LIMIT = re.compile(r"(?is)(.*?)(\s+LIMIT\s+(\d+)(?:\s+OFFSET\s+(\d+))?)?")


@dataclass(frozen=True)
class Ending:
    body: str  # the query, up to its LIMIT
    ordered: bool
    limit: str  # the LIMIT and the OFFSET, or nothing
    reach: int  # their sum


def ending(query: str) -> Ending:
    match = LIMIT.fullmatch(query)
    assert match is not None
    *before, keys = re.split(r"(?i)\bORDER\s+BY\b", match[1])
    # The ORDER BY of a subquery or a window is followed by a bracket that it did not open.
    ordered = bool(before) and keys.count("(") == keys.count(")")
    return Ending(match[1], ordered, match[2] or "", int(match[3] or 0) + int(match[4] or 0))


def unknown_row(stock: Session, end: Ending, rows: Rows) -> str | None:
    """Describes a row that the LIMIT could not have let through, however ties fell."""
    cut = f" FETCH FIRST {end.reach} ROWS WITH TIES" if end.ordered else ""
    candidates = f"SELECT * FROM ({end.body}{cut}) answer (c1)"
    # Millions of rows may tie, so only those that begin like one of ours are fetched.
    firsts = [row[0] for row in rows if row[0] is not None]
    if not any(isinstance(value, float) for value in firsts):
        candidates += f" WHERE c1 IS NULL OR c1 = ANY ({sql.quote(firsts)})"
    allowed = Counter(map(answers.exact_part, stock.rows(candidates)))
    extra = Counter(map(answers.exact_part, rows)) - allowed
    return f"no row {next(iter(extra))} is within the LIMIT" if extra else None


def difference(stock: Session, bwd: Session, query: str, expected: Rows, rows: Rows) -> str | None:
    """Describes how `rows` differs from `expected` by more than ties. It may run more queries."""
    equal, end = answers.same_as_postgres, ending(query)
    found = answers.difference(answers.in_any_order(expected), answers.in_any_order(rows), equal)
    if found and end.limit and len(expected) == len(rows):
        found = unknown_row(stock, end, rows)
    if found or not end.ordered:
        return found
    every_column = "".join(f", {column}" for column in range(1, len(rows[0]) + 1))
    untied = end.body + every_column + end.limit
    return answers.difference(stock.rows(untied), bwd.rows(untied), equal)
