"""Rewrites PostgreSQL's SQL for a peer that spells something otherwise."""

import re


def respell(text: str, spellings: list[tuple[str, str]]) -> str:
    """Each spelling is a pattern and its replacement."""
    for pattern, replacement in spellings:
        text = re.sub(pattern, replacement, text)
    return text
