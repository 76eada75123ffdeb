"""Prints a table. No cell is ever cut short or read as markup."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

__all__ = ["print_table"]

_UNLIMITED = 1000


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | int | None]]) -> None:
    """A column with numbers is aligned right, and None shows as a dash."""
    rows = list(rows)
    # A build captures its table before printing it, which hides the real encoding from rich.
    unicode = sys.__stdout__ and sys.__stdout__.encoding.lower().startswith("utf")
    table = Table(box=box.SIMPLE_HEAD if unicode else box.ASCII, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        is_text = any(isinstance(row[index], str) for row in rows)
        table.add_column(heading, justify="left" if is_text else "right")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    Console(width=_UNLIMITED).print(table)


def _cell(value: str | int | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else f"{value:,}"
