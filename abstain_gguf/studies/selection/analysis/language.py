"""Does the enum break more in one language? Asked within items, and then by regression."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.optimize import linprog
lazy from statsmodels.genmod.families import Binomial
lazy from statsmodels.genmod.generalized_linear_model import GLM

from abstain_gguf.core import Json
from abstain_gguf.stats.clustering import Codes, coarsest
from abstain_gguf.stats.resampling import ALPHA, Floats, holm, paired_delta
from abstain_gguf.studies.frame import has
from abstain_gguf.studies.selection.analysis.pooling import same_items
from abstain_gguf.studies.selection.rows import clusters_of

_MIN_CLUSTERS = 10
_MIN_EVENTS = 5


def language_tests(cells: Sequence[pd.DataFrame]) -> Json:
    """Both tests on abstain items, for each language against the `reference`: English, if it is there."""
    runs: dict[tuple[str, str], dict[str, pd.DataFrame]] = defaultdict(dict)
    for rows in cells:
        if has(rows, "free_correct") and has(rows, "constrained_correct"):
            model, suite, lang = (rows[key].iloc[0] for key in ("model", "suite", "lang"))
            runs[model, suite][lang] = rows[rows["kind"] == "abstain"]
    langs = sorted(
        {lang for run in runs.values() if len(run) > 1 for lang in run}, key=lambda lang: (lang != "en", lang)
    )
    if not langs:
        reason = "no model ran free and constrained on one suite in two languages"
        return {"reference": None, "tests": [], "reason": reason}
    reference, tests = langs[0], []
    for lang in langs[1:]:
        both = {
            key: (run[reference], run[lang]) for key, run in runs.items() if {reference, lang} <= run.keys()
        }
        if not both:
            continue
        matched = {key: _matched(*pair) for key, pair in both.items()}
        by_model: list[Any] = [
            {"model": model, "suite": suite, **_within_items([rows])}
            for (model, suite), rows in matched.items()
        ]
        holm(by_model)
        within, regression = _within_items(list(matched.values())), _regression(list(both.values()))
        tests.append({"lang": lang, "within_items": within, "by_model": by_model, "regression": regression})
    return {"reference": reference, "tests": tests}


def _matched(reference: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Whether the enum fails in each language, on the items that are right under free in both."""
    here, there = same_items(reference, other, translated=True)
    right = reference["free_correct"].to_numpy()[here] * other["free_correct"].to_numpy()[there] == 1
    kept = {key: reference[key].to_numpy()[here] for key in ("id", "cluster", "tool_list")}
    kept["reference"] = 1 - reference["constrained_correct"].to_numpy()[here]
    kept["other"] = 1 - other["constrained_correct"].to_numpy()[there]
    return pd.DataFrame({key: column[right] for key, column in kept.items()})


def _within_items(parts: Sequence[pd.DataFrame]) -> Json:
    rows = pd.concat(parts)
    items = sum(part["id"].nunique() for part in parts)
    delta = paired_delta(rows["other"] - rows["reference"], clusters_of(rows), len(rows) / max(1, items))
    if not items:
        delta["reason"] = "no item is right under free in both languages"
    failures = {side: 100 * float(rows[side].mean()) if items else None for side in ("reference", "other")}
    return {"n": int(items), "failures": failures, **delta}


def _regression(runs: Sequence[tuple[pd.DataFrame, pd.DataFrame]]) -> Json:
    """Breakage on masked mass, language and a term for each model, among items that are right under free."""
    columns = ["cluster", "tool_list", "masked_mass", "free_correct", "constrained_correct"]
    rows = pd.concat(
        cell.reindex(columns=columns).assign(run=at, lang=float(side))
        for at, run in enumerate(runs)
        for side, cell in enumerate(run)
    ).dropna()
    blank: Json = {"n": 0, "language": None, "mass": None}
    if rows.empty:
        return blank | {"reason": "there are no abstain items with a masked mass"}
    rows = rows[rows["free_correct"] == 1]
    # A model that always or never breaks has an infinite term of its own, and says nothing about the others.
    rows = rows[rows.groupby("run")["constrained_correct"].transform("nunique") == 2]
    broken, clusters = 1 - rows["constrained_correct"].to_numpy(float), coarsest(clusters_of(rows))
    design = np.column_stack([rows[["lang", "masked_mass"]], pd.get_dummies(rows["run"])]).astype(float)
    blank["n"] = len(rows)
    # The design is linear in mass, so only the least and greatest mass of each group can block a separation.
    groups = rows.reset_index(drop=True).groupby(["run", "lang", "constrained_correct"])["masked_mass"]
    extremes = np.concatenate([groups.idxmin(), groups.idxmax()])
    if reason := _obstacle(design, broken, len(np.unique(clusters)), extremes):
        return blank | {"reason": reason}

    with warnings.catch_warnings(action="ignore"):  # it warns of separation on steep fits that have none
        fitted = GLM(broken, design, Binomial(), hasconst=True).fit(
            method="newton", max_start_irls=0, cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
        )
        table = np.column_stack([fitted.params, fitted.conf_int(ALPHA), fitted.pvalues])[:2]
    if not (fitted.mle_retvals["converged"] and np.isfinite(table).all()):
        return blank | {"reason": "the fit did not converge"}
    language, mass = (dict(zip(("log_odds", "low", "high", "p"), row, strict=True)) for row in table.tolist())
    return {"n": len(rows), "language": language, "mass": mass}


def _obstacle(design: Floats, broken: Floats, clusters: int, extremes: Codes) -> str:
    if min(broken.sum(), (1 - broken).sum()) < _MIN_EVENTS:
        return f"it needs {_MIN_EVENTS} items that the enum breaks and {_MIN_EVENTS} that it does not"
    if clusters < _MIN_CLUSTERS:
        return f"it needs {_MIN_CLUSTERS} clusters, and has {clusters}"
    if np.linalg.matrix_rank(design.T @ design) < design.shape[1]:
        return "language, mass and model cannot be told apart in these rows"
    if _separated(design[extremes], broken[extremes]):
        return "the data are separated: language, mass and model predict some outcomes perfectly"
    return ""


def _separated(design: Floats, outcome: Floats) -> bool:
    """Whether some direction gets no row wrong and some row right, so that the likelihood has no maximum."""

    signed = design * (2 * outcome - 1)[:, None]
    best = linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(outcome)), bounds=(-1, 1))
    return bool(not best.success or -best.fun > 1e-6)
