"""Tells a wrong answer from one that differs from stock's only in what the SQL leaves open.

That is the order of rows with equal sort keys, and which of such rows a LIMIT lets through. So an
answer is right if each of its rows is in the whole result, is used once, and has the sort keys that
stock has at that position. Only the ORDER BY and the LIMIT that end a query are understood.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from psycopg import sql

from bench import answers
from bench.answers import Rows
from bench.postgres import Session

# Matches a query's outline.
ENDING = re.compile(
    r"(?is)\s*(?:SELECT|WITH)\b(?:(?!\bLIMIT\b).)*?"
    r"(?:\bORDER\s+BY\b(?P<keys>(?:(?!\bLIMIT\b).)*?))?"
    r"(?P<cut>\bLIMIT\s+(?P<limit>\d+)(?:\s+OFFSET\s+(?P<offset>\d+))?)?\s*"
)
DIRECTION = re.compile(r"(?i)(\s+(ASC|DESC))?(\s+NULLS\s+(FIRST|LAST))?$")


@dataclass(frozen=True)
class Keyed:
    """A query without its LIMIT, whose columns include its sort keys."""

    text: str
    keys: list[int]  # their columns, from 0
    offset: int
    reach: int  # the LIMIT and the OFFSET together


def outline(query: str) -> str:
    """The query with a tilde for each character in quotes or brackets."""
    inner = re.compile(r"""'[^']*'|"[^"]*"|\([^()'"]*\)""")
    while (blanked := inner.sub(lambda match: "~" * len(match[0]), query)) != query:
        query = blanked
    return query


def keyed(query: str, ending: re.Match[str], names: list[str]) -> Keyed:
    """`names` are the query's columns. A sort key that is none of them is added to them."""
    keys, start = [], ending.start("keys")
    added: list[str] = []
    for item in ending["keys"].split(",") if ending["keys"] else []:
        key = DIRECTION.sub("", query[start : start + len(item)].strip())
        start += len(item) + 1
        name = key.strip('"') if key.startswith('"') else key.lower()
        if key.isdigit() or name in names:
            keys.append(int(key) - 1 if key.isdigit() else names.index(name))
        else:
            keys.append(len(names) + len(added))
            added.append(f", {key} AS sort_key_{len(added)} ")
    text = query[: ending.start("cut")] if ending["cut"] else query
    if from_clause := re.search(r"(?i)(?<!DISTINCT )\bFROM\b", ending.string):
        text = text[: from_clause.start()] + "".join(added) + text[from_clause.start() :]
    offset = int(ending["offset"] or 0)
    return Keyed(text, keys, offset, offset + int(ending["limit"] or 0))


def candidates(stock: Session, query: Keyed, rows: Rows) -> Rows:
    """The whole result's first rows, and then those that tie with the last and may be in `rows`."""
    if not query.reach:
        return stock.rows(query.text)
    cut = f" FETCH FIRST {query.reach} ROWS WITH TIES" if query.keys else ""
    # Millions of rows may tie, so only those that begin like one of `rows` are fetched.
    firsts = [row[0] for row in rows if row[0] is not None]
    alike = f"c1 IS NULL OR c1 = ANY ({sql.quote(firsts)})"
    if any(isinstance(value, float) for value in firsts):
        alike = "true"
    numbered = f"SELECT *, row_number() OVER () AS nth FROM ({query.text}{cut}) head (c1)"
    return stock.rows(f"SELECT * FROM ({numbered}) n WHERE nth <= {query.reach} OR {alike}")


def difference(stock: Session, query: str, expected: Rows, rows: Rows) -> str | None:
    """Describes how `rows` differs from `expected` by more than ties. Stock may run again."""
    equal, ending = answers.same_as_postgres, ENDING.fullmatch(outline(query))
    if ending is None or len(rows) != len(expected) or not rows:
        return answers.difference(expected, rows, equal)
    if not ending["keys"] and not ending["cut"]:
        return answers.difference(answers.in_any_order(expected), answers.in_any_order(rows), equal)

    columns = stock.connection.execute(f"SELECT * FROM ({query}) a LIMIT 0").description
    whole = keyed(query, ending, [column.name for column in columns or []])
    allowed, width = candidates(stock, whole, rows), len(rows[0])
    unused = defaultdict(list)
    for row in allowed:
        unused[answers.exact_part(row[:width])].append(row)

    for position, (row, model) in enumerate(zip(rows, allowed[whole.offset :], strict=False), 1):
        others = unused[answers.exact_part(row)]
        for index, other in enumerate(others):
            tied = all(other[k] == model[k] or equal(other[k], model[k]) for k in whole.keys)
            if tied and all(map(equal, row, other)):
                del others[index]
                break
        else:
            return f"row {position} is {row} for {model[:width]}"
    return None
