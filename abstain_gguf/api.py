"""What the commands give, for Python."""

import logging
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

lazy import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.formats.validation import validated
from abstain_gguf.studies.options import Options
lazy from abstain_gguf.runs.execute import execute
lazy from abstain_gguf.runs.plan import plan
lazy from abstain_gguf.runs.rowfiles import read_frame
lazy from abstain_gguf.studies.frame import records, scored
lazy from abstain_gguf.studies.rows import parse_row
lazy from abstain_gguf.studies.summary import summarize

type File = str | PathLike[str]


def run(model: File | Sequence[File] = (), **options: Any) -> list[Path]:
    """Run or resume a study, and return the folder of each cell, for `load`.

    The keywords are the options of `abstain-gguf run`, with underscores. Bad input raises `InputError`, and
    any other failure `AbstainError`.
    """
    checked = validated(Options, {"model": model, **options}, "run", options=True)
    plans = plan(checked, logging.getLogger("abstain_gguf").warning)
    execute(plans, checked, lambda *_: None)
    return [each.cell.folder for each in plans]


def load(paths: File | Iterable[File], *, brief: bool = False) -> pd.DataFrame:
    """Read run folders or files of rows into a scored frame, with a row for each item and seed.

    `brief` leaves out the prompts, grammars and per-token figures of selection rows, which no analysis needs.
    """
    return read_frame([*map(Path, [paths] if isinstance(paths, str | PathLike) else paths)], brief=brief)


def analyze(frame: pd.DataFrame) -> Json:
    """Every figure of the report, as `abstain-gguf report --format json` prints it.

    `frame` has a row for each item and seed: what `load` returns, any part of that, or another engine's
    rows. It is checked and scored afresh, and left as it was.
    """
    rows = (parse_row(row, f"row {index} of the frame") for index, row in enumerate(records(frame)))
    return summarize(scored(rows, brief=True))
