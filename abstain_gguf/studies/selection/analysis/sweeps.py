"""Whether a finding survives a change of wording: cells that differ in nothing but the prompt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import direction
from abstain_gguf.studies.frame import settings_key
from abstain_gguf.studies.selection.analysis.collapse import loses_to_words
from abstain_gguf.studies.selection.analysis.effects import DELTAS, MEASURES
from abstain_gguf.studies.selection.analysis.language import language_tests
from abstain_gguf.studies.selection.rows import KINDS

type _Part = tuple[Json, pd.DataFrame]
type _Seen = tuple[str, int | str | None, float | None]  # a finding, its sign or name, and its figure


def sweeps(parts: Sequence[_Part]) -> list[Json]:
    """For each model, suite and language that ran under several prompts, the fate of each finding."""
    groups: dict[tuple[str, ...], dict[str, dict[str, _Part]]] = defaultdict(lambda: defaultdict(dict))
    for cell, rows in parts:
        settings = dict(cell["settings"])
        if isinstance(prompt := settings.pop("prompt", None), str):
            run = (
                cell["model"],
                cell["suite"],
                cell["model_sha256"],
                settings_key(settings),
                *cell["conditions"],
            )
            groups[run][cell["lang"]].setdefault(prompt, (cell, rows))
    return [
        {"model": model, "suite": suite, "lang": lang, "prompts": list(prompts)}
        | {"findings": _findings(prompts, by_lang.get("en", {}) if lang != "en" else {})}
        for (model, suite, *_), by_lang in groups.items()
        for lang, prompts in by_lang.items()
        if len(prompts) > 1
    ]


def _findings(prompts: dict[str, _Part], english: dict[str, _Part]) -> Json:
    found: dict[str, Json] = defaultdict(dict)
    for prompt, (cell, rows) in prompts.items():
        for name, result, figure in (*_seen(cell), *_language_gap(rows, english.get(prompt))):
            found[name][prompt] = {"result": result, "figure": figure}
    return {name: _fate(seen) for name, seen in found.items() if len(seen) == len(prompts)}


def _fate(seen: Json) -> Json:
    """A result of 0 is no clear effect. A finding that some prompt leaves unclear is not refuted by that."""
    results = [each["result"] for each in seen.values()]
    clear = [each for each in results if each != 0]
    result = max(clear, key=clear.count, default=0)
    fate = "differs" if len(set(clear)) > 1 else "survives" if clear == results else "partly"
    return {"fate": fate if clear else "absent", "result": result, "under": results.count(result), "by": seen}


def _seen(cell: Json) -> Iterator[_Seen]:
    if cell["recommendation"]["reason"] not in ("one_kind", "unfinished"):
        yield "ship", cell["recommendation"]["ship"], None
    for kind, name in product(KINDS, reversed(DELTAS)):
        if (delta := cell[kind]["delta"][name])["points"] is not None:
            yield f"{kind}_{name}", direction(delta), delta["points"]
    for measure in MEASURES if (shift := cell["boundary"]["shift"].get("free")) else ():
        yield measure, direction(shift[measure]), shift[measure]["shift"]
    if (repairs := cell["repairs"]["short"]["abstain"])["total"] is not None:
        share = 100 * repairs["unreadable"] / repairs["total"] if repairs["total"] else None
        yield "form", 0 if share is None else 1 if share > 50 else -1, share
    if (curve := cell["breakpoint"])["n"]:
        yield "bend", int(curve["knot"] is not None), curve["knot"]
    if cell["rules"]["word_overlap"]["pair"] is not None and "constrained" in cell["conditions"]:
        yield "words", int(loses_to_words(cell, "constrained")), None


def _language_gap(rows: pd.DataFrame, english: _Part | None) -> Iterator[_Seen]:
    for test in language_tests([english[1], rows])["tests"] if english else ():
        yield "language", direction(test["within_items"]), test["within_items"]["points"]
