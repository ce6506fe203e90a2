"""The log of decisions: a request file with its labels left to fill in, and beside it the tools."""

import json
import logging
import os
from datetime import UTC, datetime
from pathlib import Path

lazy import pandas as pd

from abstain_gguf.core import InputError, Json, write_text
from abstain_gguf.datasets.labels import UNLABELLED
from abstain_gguf.formats.toolfiles import read_tools, tool_json
from abstain_gguf.report.text import inert_json
from abstain_gguf.serving.job import Job
from abstain_gguf.serving.orders import MOST_TOOLS
lazy from abstain_gguf.report.spreadsheet import to_csv

_HEADER = "request,tool,decided,outcome,p_none,time\n"


class DecisionLog:
    """The label is left blank, or a bound would only show that the router agrees with itself."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise InputError(f"--log must end in .csv or .jsonl, and {path} does not.")
        self._is_csv, self._path, self._list = (
            path.suffix.lower() == ".csv",
            path,
            path.with_suffix(".tools.json"),
        )
        self._tools = {it.name: it for it in read_tools([self._list])} if self._list.exists() else {}
        self._append("")
        with path.open("rb") as file:
            head = file.readline(1 << 21)
        if head and not (head == _HEADER.encode() if self._is_csv else b'"decided":' in head):
            raise InputError(f"{path} exists and is not a log as `serve` left it. Log to another file.")

    def record(self, job: Job) -> None:
        if not (outcome := job.judged):
            return
        row: Json = {"request": job.order.said.request, "tool": UNLABELLED}
        row |= {"decided": getattr(outcome, "tool", "none"), "outcome": outcome.outcome}
        row |= {"p_none": round(outcome.decision.p_none, 4), "time": f"{datetime.now(UTC):%FT%TZ}"}
        line = to_csv(pd.DataFrame([row])).removeprefix(_HEADER) if self._is_csv else _json(row)
        tools = self._tools | {tool.name: tool for tool in job.tools}
        try:
            self._append(line)
            if tools != self._tools and len(tools) <= MOST_TOOLS:
                self._tools = tools
                write_text(self._list, _json(list(map(tool_json, tools.values()))))
        except OSError as error:  # a full disk must not stop the answers
            logging.getLogger("abstain_gguf").error("Could not write %s: %s.", self._path, error.strerror)

    def _append(self, text: str) -> None:
        """Opened each time, so that the file can be moved away to be labelled. Only its owner can read it."""
        with open(
            self._path, "a", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            file.write(_HEADER * (self._is_csv and not file.tell()) + text)


def _json(value: object) -> str:
    return inert_json(json.dumps(value, ensure_ascii=False)) + "\n"
