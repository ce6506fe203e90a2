"""A table as CSV that a spreadsheet opens without running any of it."""

from typing import Any

import pandas as pd

from abstain_gguf.report.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def to_csv(table: pd.DataFrame) -> str:
    """What could pass for a formula gets a leading apostrophe, and control characters are spelled out."""
    return table.map(_inert).to_csv(index=False, lineterminator="\n") if len(table.columns) else ""


def _inert(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.startswith("\t") or text.lstrip().startswith(_FORMULA_STARTS) else text
