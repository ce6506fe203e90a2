"""From a run, or a file of rows, to a policy."""

import os
import shlex
from pathlib import Path
from typing import Any

import pandas as pd

from abstain_gguf.core import InputError
from abstain_gguf.deciders import probabilities_key
from abstain_gguf.deciders.prompts import default_prompt
from abstain_gguf.engine.precision import Precision
from abstain_gguf.formats.languages import language_code
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.routing.policy import Policy, PolicyModel, write_policy
from abstain_gguf.runs.rowfiles import read_rows
from abstain_gguf.runs.store import find_cells
from abstain_gguf.studies.frame import cells, describe, has, scored
from abstain_gguf.studies.selection.analysis.calibration import calibrate_cell, fixed_tools, unusable


def calibrate(
    source: Path, max_false_calls: float, target: Path, condition: str, **choice: str | None
) -> Policy:
    """Write the policy for one cell under `source`. `model`, `suite`, `lang` and `cell` say which.

    `model` is a name, or the GGUF file itself, whose place the policy then notes, relative to `target`.
    """
    model, lang = choice.get("model"), choice.get("lang")
    if not 0 < max_false_calls < 1:
        raise InputError(
            f"--max-false-calls is a share between 0 and 1, such as 0.05, not {max_false_calls}."
        )
    file = resolve_model(model) if model and model.lower().endswith(".gguf") else None
    lang = lang and language_code(lang, "--lang")
    wanted = {"suite": choice.get("suite"), "lang": lang, "cell_name": choice.get("cell")}
    wanted |= {"model_sha256": file.sha256} if file else {"model": model}
    rows = _one_cell(source, condition, {key: value for key, value in wanted.items() if value is not None})

    about = describe(rows)
    if source.is_dir() and about["items"] < about["planned"]:
        raise InputError(
            f"{about['name']} has {about['items']:,} of its {about['planned']:,} items, and a run takes them "
            "in sorted order, so they are no fair sample. Repeat the `run` command to finish it."
        )
    found = calibrate_cell(rows, max_false_calls)
    if (threshold := found.pop("threshold")) is None:
        raise InputError(_too_few(about["name"], found))
    tools = fixed_tools(rows) if has(rows, "descriptions") else None
    manifest, settings = None, about["settings"]
    if source.is_dir():
        cell = next(each for each in find_cells(source) if each.manifest.name == rows["cell"].iloc[0])
        manifest, prompt = cell.manifest, cell.manifest.settings["prompt"]
        tools = tools and next(item.tools for item in cell.items() if item.gold)  # these have their schemas
    else:  # a file of rows can say only that the prompts were the defaults
        plain = settings.get("prompt") == "default" and not (
            settings.get("chat_template") or settings.get("system")
        )
        prompt = default_prompt(about["lang"]) if plain else None
    place = Path(os.path.relpath(file.path, target.resolve().parent)).as_posix() if file else None
    policy = Policy(
        threshold=threshold,
        decider=condition,
        model=PolicyModel(name=about["model"], sha256=about["model_sha256"], path=place),
        precision=about["precision"] if about["precision"] in Precision else None,
        chat_template=manifest.chat_template if manifest else None,
        system=manifest.system if manifest else None,
        # A bound for one list cannot be repeated from rows that do not say how its tools were described.
        prompt=None if found["unit"] == "request" and tools is None else prompt,
        abstain_word=rows["abstain_word"].iloc[0],
        lang=about["lang"],
        tools=tools,
        calibration={"cell": about["name"], "suite": about["suite"], **found},
    )
    write_policy(policy, target)
    return policy


def _one_cell(source: Path, condition: str, wanted: dict[str, str]) -> pd.DataFrame:
    """A threshold belongs to one model, prompt and language, so cells are never pooled."""
    frame, key = scored(read_rows([source]), brief=True), probabilities_key(condition)
    every = cells(frame[frame["study"] == "selection"]) if key in frame else []
    ranked = [rows.assign(label_probs=rows[key]) for rows in every if rows[key].notna().any()]
    if not ranked:
        raise InputError(
            f"{source} has no label probabilities of `{condition}`. Run a condition that gives them, "
            f'such as `ranked`, or give rows "{key}".'
        )
    chosen = [
        rows for rows in ranked if all(rows.iloc[0].get(name) == value for name, value in wanted.items())
    ]
    if len(chosen) != 1:
        problem = f"holds {len(chosen)} cells, and a policy is for one" if chosen else "has no such cell"
        options = "".join(f"\n  --cell {shlex.quote(rows['cell_name'].iloc[0])}" for rows in chosen or ranked)
        raise InputError(
            f"{source} {problem}. Choose with --model, --suite or --lang, or with one of:{options}"
        )
    if reason := unusable(chosen[0]):
        raise InputError(f"{source} cannot be calibrated on: {reason}.")
    return chosen[0]


def _too_few(name: str, found: dict[str, Any]) -> str:
    if not found["call_items"]:
        return f"{name} has no request that a tool fits, so there are no right calls to keep. Add some."
    more = (
        "Add requests; each one counts, with or without a tool"
        if found["unit"] == "request"
        else "Add items in new clusters, since more in the same ones do not count"
    )
    return (
        f"Too few items: a bound of {100 * found['max_false_calls']:g}% needs at least "
        f"{found['units_needed']:,} {found['unit']}s with an abstain item, and {name} has "
        f"{found['units']:,}. {more}. A larger --max-false-calls needs fewer."
    )
