"""A table as CSV that a spreadsheet opens without running any of it."""

import re
from typing import Any

import pandas as pd

from abstain_gguf.report.text import printable

# A spreadsheet that splits on semicolons or tabs ignores our quote marks, so a cell can start after any of
# those, or after a newline.
_FORMULA = re.compile(r'^(?=\t)|(?:^|(?<=[;\t\n]))(?=(?:[^\S\t\n]|")*+[-=+@＝＋－＠])')


def to_csv(table: pd.DataFrame) -> str:
    """What could pass for a formula gets a leading apostrophe, and control characters are spelled out."""
    return table.map(_inert).to_csv(index=False, lineterminator="\n") if len(table.columns) else ""


def _inert(value: Any) -> Any:
    return _FORMULA.sub("'", printable(value)) if isinstance(value, str) else value
