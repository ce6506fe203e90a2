"""`run`, for Python."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from abstain_gguf.runs import DEFAULT_OUT
from abstain_gguf.runs.options import Options
from abstain_gguf.suites.choice import SuiteChoice
from abstain_gguf.suites.items import ABSTAIN_WORD
lazy from abstain_gguf.runs.execute import execute
lazy from abstain_gguf.runs.plan import plan

type File = str | PathLike[str]


def run(
    model: File | Sequence[File] = (),
    *,
    suite: File | None = None,
    lang: str | Sequence[str] = (),
    pairs: int | None = None,
    out: File = DEFAULT_OUT,
    tools: File | Sequence[File] = (),
    requests: File | None = None,
    candidates: int | None = None,
    order: Literal["given", "shuffled"] | None = None,
    study: Literal["selection", "arguments"] = "selection",
    conditions: str | Sequence[str] = (),
    prompt: File | None = None,
    abstain_word: str = ABSTAIN_WORD,
    max_tokens: int = 256,
    temperature: float = 0.0,
    seeds: int = 1,
    chat_template: File | None = None,
    precision: Literal["auto", "native", "wide"] = "auto",
    threads: int | None = None,
    gpu_layers: int | None = None,
    shard: str | None = None,
    cluster: str | None = None,
) -> list[Path]:
    """Run or resume a study, and return the folder of each cell, for `load`.

    The arguments are the options of `abstain-gguf run`. Bad input raises `InputError`, and any other
    failure `AbstainError`.
    """
    options = options_from(**locals())

    plans = plan(options, logging.getLogger("abstain_gguf").warning)
    execute(plans, options, lambda *_: None)
    return [each.cell.folder for each in plans]


def options_from(**given: Any) -> Options:
    """The options for the arguments of `run`, which the command line shares."""
    for key in ("out", "requests", "prompt", "chat_template"):
        given[key] = None if given[key] is None else Path(given[key])
    suite = given.pop("suite")
    choice = SuiteChoice(
        suite=None if suite is None else str(suite),
        tools=tuple(map(Path, _several(given.pop("tools")))),
        langs=_several(given.pop("lang")),
        **{key: given.pop(key) for key in ("requests", "pairs", "candidates", "order", "abstain_word")},
    )
    conditions = ",".join(_several(given.pop("conditions"))).split(",")
    return Options(models=_several(given.pop("model")), choice=choice, conditions=conditions, **given)


def _several(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str | PathLike) else tuple(value or ())
