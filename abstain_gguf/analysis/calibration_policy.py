"""From a run, or a file of rows, to a policy."""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from abstain_gguf.analysis.calibration import calibrate_cell, fixed_tools
from abstain_gguf.analysis.frame import cells, describe, has, load
from abstain_gguf.analysis.label_scores import unusable
from abstain_gguf.errors import InputError
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.routing.policy import Policy, PolicyModel, write_policy
from abstain_gguf.runs.manifest import folder_name
from abstain_gguf.runs.store import find_cells
from abstain_gguf.studies.prompts import default_prompt
from abstain_gguf.suites.languages import language_code


def calibrate(
    source: Path,
    max_false_calls: float,
    target: Path,
    *,
    model: str | None = None,
    suite: str | None = None,
    lang: str | None = None,
    cell: str | None = None,
) -> Policy:
    """Write the policy for one cell under `source`, which the keywords pick where there are several.

    `model` is a name, or the GGUF file itself, whose place the policy then notes, relative to `target`.
    """
    if not 0 < max_false_calls < 1:
        raise InputError(
            f"--max-false-calls is a share between 0 and 1, such as 0.05, not {max_false_calls}."
        )
    file = resolve_model(model) if model and model.lower().endswith(".gguf") else None
    wanted = {"suite": suite, "lang": lang and language_code(lang, "--lang"), "cell_name": cell}
    wanted |= {"model_sha256": file.sha256} if file else {"model": model}
    rows = _one_cell(source, {key: value for key, value in wanted.items() if value is not None})

    about = describe(rows)
    if source.is_dir() and about["items"] < about["planned"]:
        raise InputError(
            f"{about['name']} has {about['items']:,} of its {about['planned']:,} items, and a run takes them "
            "in sorted order, so they are no fair sample. Repeat the `run` command to finish it."
        )
    found = calibrate_cell(rows, max_false_calls)
    if (threshold := found.pop("threshold")) is None:
        raise InputError(_too_few(about["name"], found))
    prompt, template = _prompts(source, rows)
    place = Path(os.path.relpath(file.path, target.resolve().parent)).as_posix() if file else None
    policy = Policy(
        threshold=threshold,
        model=PolicyModel(about["model"], about["model_sha256"], place),
        precision=about["precision"] if about["precision"] in ("native", "wide") else None,
        chat_template=template,
        prompt=prompt,
        abstain_word=rows["abstain_word"].iloc[0],
        lang=about["lang"],
        tools=fixed_tools(rows) if has(rows, "descriptions") else None,
        calibration={"cell": about["name"], "suite": about["suite"], **found},
    )
    if found["unit"] == "request" and policy.tools is None:
        # The bound holds for one list only, and these rows do not say how its tools were described.
        policy = replace(policy, prompt=None)
    write_policy(policy, target)
    return policy


def _one_cell(source: Path, wanted: dict[str, str]) -> pd.DataFrame:
    """A threshold belongs to one model, prompt and language, so cells are never pooled."""
    frame = load(source, brief=True)
    every = cells(frame[frame["study"] == "selection"])
    ranked = [rows for rows in every if "label_probs" in rows and rows["label_probs"].notna().any()]
    if not ranked:
        raise InputError(
            f'{source} has no label probabilities. Run the `ranked` condition, or give rows "label_probs".'
        )
    chosen = [rows for rows in ranked if all(rows.iloc[0].get(key) == value for key, value in wanted.items())]
    if len(chosen) != 1:
        problem = f"holds {len(chosen)} cells, and a policy is for one" if chosen else "has no such cell"
        options = "".join(f"\n  --cell {shlex.quote(rows['cell_name'].iloc[0])}" for rows in chosen or ranked)
        raise InputError(
            f"{source} {problem}. Choose with --model, --suite or --lang, or with one of:{options}"
        )
    if reason := unusable(chosen[0]):
        raise InputError(f"{source} cannot be calibrated on: {reason}.")
    return chosen[0]


def _prompts(source: Path, rows: pd.DataFrame) -> tuple[str | None, str | None]:
    """The prompt and chat template. A file of rows can say only that they were the defaults."""
    first = rows.iloc[0]
    if source.is_dir():
        manifest = next(c.manifest for c in find_cells(source) if folder_name(c.manifest) == first["cell"])
        return manifest["settings"]["prompt"], manifest["chat_template"]
    defaults = first["settings"].get("prompt") == "default" and not first["settings"].get("chat_template")
    return default_prompt(first["lang"]) if defaults else None, None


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
