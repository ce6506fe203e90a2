"""The report's sections that set cells against each other: languages, and models on the same items."""

from collections.abc import Iterator, Sequence

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Heading, Sentence, Table
from abstain_gguf.report.numbers import delta, number, p_value, with_interval
from abstain_gguf.stats.resampling import direction
from abstain_gguf.studies.selection.analysis.pooling import ALL_PAIRS_UP_TO
from abstain_gguf.studies.selection.rows import KINDS


def languages(language: Json) -> Iterator[Block]:
    """Both language tests."""
    yield Heading("Language")
    if "reason" in language:
        yield Sentence(f"The language tests are not estimable: {language['reason']}.")
    for test in language["tests"]:
        rows = [_gap(f"{each['model']}, {each['suite']}", each, each["p_holm"]) for each in test["by_model"]]
        if len(rows) > 1:
            rows.append(_gap("together", test["within_items"], test["within_items"]["p"]))
        caption = "The enum's failures in percent, on abstain items that free gets right in both languages"
        yield Table(["model", "n", language["reference"], test["lang"], "difference", "p"], rows, caption)
        yield from [Sentence("Each model's p has Holm's correction.", "note")] if len(rows) > 1 else ()
        yield _regression(test["regression"], f"{test['lang']}, against {language['reference']}")


def comparisons(found: Sequence[Json]) -> list[Block]:
    """The paired difference between each two cells that ran on the same items."""
    if not found:
        return []
    rows = []
    for each in found:
        names = f"{each['second']} − {each['first']}"
        names += f" (other {', '.join(each['settings_differ'])})" if each["settings_differ"] else ""
        for at, condition in enumerate(each["abstain"]["delta"]):
            deltas = [each[kind]["delta"][condition] for kind in KINDS]
            figures = [
                delta(change) + ("*" if direction(change, corrected=True) else "") for change in deltas
            ]
            items = f"{sum(each[kind]['n'] for kind in KINDS):,}"
            rows.append(["" if at else names, condition, "" if at else items, *figures])
    key = (
        "* differs from zero after Holm's correction within its comparison. Where more than "
        f"{ALL_PAIRS_UP_TO} cells share a suite and language, each is compared only with the first."
    )
    caption = "Difference in accuracy on the same items, in points"
    table = Table(["cells", "condition", "items", *KINDS], rows, caption, labels=2)
    return [Heading("Paired comparisons"), table, Sentence(key, "note")]


def _gap(name: str, gap: Json, p: float | None) -> list[str]:
    return [name, f"{gap['n']:,}", *map(number, gap["failures"].values()), delta(gap), p_value(p)]


def _regression(regression: Json, language: str) -> Block:
    if "reason" in regression:
        return Sentence(f"The regression of breakage is not estimable: {regression['reason']}.")
    terms = {language: regression["language"], "masked mass, from 0 to 1": regression["mass"]}
    rows = [[name, with_interval(term, "log_odds"), p_value(term["p"])] for name, term in terms.items()]
    caption = f"Logistic regression of breakage, with a term for each model (n={regression['n']:,})"
    return Table(["term", "log odds", "p"], rows, caption)
