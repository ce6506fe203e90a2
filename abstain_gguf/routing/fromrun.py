"""From a run, or a file of rows, to a policy."""

import shlex
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from abstain_gguf.core import InputError
from abstain_gguf.deciders import EMBEDDING, probabilities_key
from abstain_gguf.deciders.prompts import default_prompt
from abstain_gguf.engine.precision import Precision
from abstain_gguf.formats.languages import language_code
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.routing.policy import Policy, PolicyModel
from abstain_gguf.routing.verdict import Measured
from abstain_gguf.runs.rowfiles import read_rows
from abstain_gguf.runs.store import find_cells
from abstain_gguf.studies.frame import cells, describe, has, scored
from abstain_gguf.studies.selection.analysis.calibration import fixed_tools, scored_by, unusable
from abstain_gguf.studies.selection.analysis.choosing import PREFERRED, best_of, deciders_of


def from_run(
    source: Path, bound: float, target: Path, condition: str | None, choice: Mapping[str, str | None]
) -> Measured:
    """Calibrate one cell under `source`. In `choice`, `model`, `suite`, `lang` and `cell` say which.

    `model` is a name, or the GGUF file itself, whose place the policy then notes, relative to `target`.
    """
    model, lang = choice.get("model"), choice.get("lang")
    file = resolve_model(model) if model and model.lower().endswith(".gguf") else None
    lang = lang and language_code(lang, "--lang")
    wanted = {"suite": choice.get("suite"), "lang": lang, "cell_name": choice.get("cell")}
    wanted |= {"model_sha256": file.sha256} if file else {"model": model}
    rows, deciders = _one_cell(source, condition, {key: it for key, it in wanted.items() if it is not None})

    about = describe(rows)
    if about["items"] < (about["planned"] or 0):
        raise InputError(
            f"{about['name']} has {about['items']:,} of its {about['planned']:,} items, and a run takes them "
            "in sorted order, so they are no fair sample. Repeat the `run` command to finish it."
        )
    if about["settings"].get("thinking"):
        raise InputError(f"{about['name']} ran with --thinking, and a router does not think. Run it without.")
    decider, found, rivals = best_of(rows, deciders, bound)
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
        prompt = default_prompt(about["lang"]) if plain and decider not in EMBEDDING else None
    named = (
        PolicyModel.of(file, target)
        if file
        else PolicyModel(name=about["model"], sha256=about["model_sha256"])
    )
    embedder = manifest.embedder if manifest and decider in EMBEDDING else None
    policy = Policy(
        threshold=found["threshold"] or 0.0,
        decider=decider,
        model=named,
        embedder=PolicyModel(name=embedder.name, sha256=embedder.sha256) if embedder else None,
        precision=about["precision"] if about["precision"] in Precision else None,
        chat_template=manifest.chat_template if manifest else None,
        system=manifest.system if manifest else None,
        # A bound for one list cannot be repeated from rows that do not say how its tools were described.
        prompt=None if found["unit"] == "request" and tools is None else prompt,
        abstain_word=rows["abstain_word"].iloc[0],
        lang=about["lang"],
        tools=tools,
    )
    return Measured(policy, about["name"], about["suite"], found, rivals)


def _one_cell(source: Path, condition: str | None, wanted: dict[str, str]) -> tuple[pd.DataFrame, list[str]]:
    """A cell and its deciders. A threshold belongs to one model, prompt and language, so none are pooled."""
    frame = scored(read_rows([source]), brief=True)

    def deciders(rows: pd.DataFrame) -> list[str]:
        return deciders_of(rows, [condition] if condition else PREFERRED)

    if not (usable := [rows for rows in cells(frame[frame["study"] == "selection"]) if deciders(rows)]):
        raise InputError(
            f"{source} has no label probabilities of `{condition or 'ranked'}`. Run a condition that "
            f"gives them, such as `checked` or `ranked`, or give rows "
            f'"{probabilities_key(condition or "ranked")}".'
        )
    chosen = [rows for rows in usable if all(rows.iloc[0].get(name) == it for name, it in wanted.items())]
    if len(chosen) != 1:
        problem = f"holds {len(chosen)} cells, and a policy is for one" if chosen else "has no such cell"
        options = "".join(f"\n  --cell {shlex.quote(rows['cell_name'].iloc[0])}" for rows in chosen or usable)
        raise InputError(
            f"{source} {problem}. Choose with --model, --suite or --lang, or with one of:{options}"
        )
    for name in deciders(chosen[0]):
        if reason := unusable(scored_by(chosen[0], name)):
            raise InputError(f"{source} cannot be calibrated on: {reason}.")
    return chosen[0], deciders(chosen[0])
