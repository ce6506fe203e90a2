"""What was found, in sentences. None claims a difference that its test leaves open."""

from collections.abc import Iterator, Sequence

from abstain_gguf.core import Json
from abstain_gguf.report.document import Sentence, listed
from abstain_gguf.report.numbers import count, delta, interval, number, p_value, percent, signed
from abstain_gguf.stats.resampling import ALPHA, direction
from abstain_gguf.studies.selection.analysis.collapse import loses_to_words

_WHERE = {"abstain": "Where no tool fits", "call": "Where a tool fits"}
_NAMED = 4  # cells in one sentence


def cautions(report: Json) -> list[Sentence]:
    """What a reader must know before trusting any figure."""
    collapsed = [cell for cell in report["cells"] if cell["collapsed"]]
    texts = list(map(_collapse, collapsed[:_NAMED]))
    if collapsed[_NAMED:]:
        texts.append(
            f"Conditions have also collapsed in {listed([cell['name'] for cell in collapsed[_NAMED:]])}."
        )
    apart = (each for each in report["pool"]["left_out"] if not each.get("swept"))
    if left_out := [f"{each['cell']} ({each['reason']})" for each in apart]:
        texts.append(
            f"Left out of the pooled repairs, breakpoint, language tests and claims: {listed(left_out)}."
        )
    return [Sentence(text, "warning") for text in texts]


def findings(report: Json) -> list[Sentence]:
    """The results, abstention first. A cell that repeats another is not counted again."""
    repeats = {each["cell"] for each in report["pool"]["left_out"] if each.get("repeats")}
    cells = [cell for cell in report["cells"] if cell["name"] not in repeats]
    texts = [
        _total(cells, "abstain"),
        _parts(cells),
        _total(cells, "call"),
        _rule(cells),
        _boundary(cells),
        _repairs(report),
        breakpoint_sentence(report["breakpoint"]),
        *_languages(report["language"]),
    ]
    return [Sentence(text, "finding") for text in texts if text]


def breakpoint_sentence(curve: Json) -> str:
    """The verdict on the penalty's shape."""
    if curve["verdict"] == "not_estimable":
        return f"The breakpoint is not estimable: {curve['reason']}."
    if curve["verdict"] == "none":
        return (
            f"The enum's penalty shows no bend against masked mass (p{_is(curve['p'])}, "
            f"{count(curve['n'], 'abstain item')}). A gentle bend can take thousands to find."
        )
    knot = f"{number(curve['knot'], 2)} {interval(curve, 2)}"
    if curve["verdict"] == "curved":
        return (
            f"The enum's penalty is not linear in masked mass (p{_is(curve['p'])}), but a smooth curve fits "
            f"better than a hinge, so no threshold is shown. The best knot would be {knot}."
        )
    below, above = (signed(curve["fit"][arm]["points"] / 10) for arm in ("below", "above"))
    rival = "is ruled out" if curve["smooth"]["p"] <= ALPHA else "fits less well, but is not ruled out"
    return (
        f"The enum's penalty bends at a masked mass of {knot}: it changes by {below} points for each 0.1 of "
        f"mass below that, and by {above} above. A smooth curve {rival} (p{_is(curve['smooth']['p'])})."
    )


def _collapse(cell: Json) -> str:
    by_habit: dict[tuple[str, str | None], dict[str, float]] = {}
    for name, each in cell["collapsed"].items():
        by_habit.setdefault((each["answer"], each["tool"]), {})[name] = each["percent"]
    clauses = []
    for (answer, tool), shares in by_habit.items():
        habit = {
            "abstain": f"say {cell['abstain_word']}",
            "unreadable": "are unreadable",
            "first": "name the first tool",
            "one_tool": f"name {tool}",
            "call": "call some tool",
        }[answer]
        span = " to ".join(dict.fromkeys(number(end(shares.values()), 0) for end in (min, max)))
        clauses.append(f"under {listed(list(shares))}, {span}% of answers {habit}")
    return (
        f"{cell['name']} has collapsed, whether or not a tool fits: {'; '.join(clauses)}. "
        "Its accuracy on one kind of item shows no judgement."
    )


def _total(cells: Sequence[Json], kind: str) -> str:
    where, totals = _WHERE[kind], [(cell, cell[kind]["delta"]["total"]) for cell in cells]
    cell, total = max(totals, key=lambda each: (direction(each[1]) != 0, _size(each[1])))
    if total["points"] is None:
        return f"{where}, the enum's effect is not estimable: {total['reason']}."
    ways = [direction(each) for _, each in totals if each["points"] is not None]
    if len(cells) > 1:
        among = count(len(ways), "cell")
        (most, verb), (least, other) = sorted(
            [(ways.count(-1), "lowers"), (ways.count(1), "raises")], reverse=True
        )
        tally = f"{verb} accuracy in {most} of {among}"
        tally += f" and {other} it in {least or 'none'}" if most < len(ways) else ""
        return (
            f"{where}, the enum {tally if any(ways) else f'has no clear effect in {among}'}. The largest "
            f"{'clear ' if any(ways) else ''}change is {delta(total)} points, in {cell['name']}."
        )
    before, after = (percent(cell[kind]["accuracy"][name]) for name in ("free", "constrained"))
    verb = {-1: "lowers", 0: "takes", 1: "raises"}[ways[0]]
    change = f"{where}, the enum {verb} accuracy from {before} to {after}"
    if total["points"] == 0:
        change = f"{where}, the enum leaves accuracy at {after}"
    if total["low"] is None:
        return f"{change}. The interval is not estimable: {total['reason']}."
    return (
        f"{change}: {delta(total)} points{'' if ways[0] or before == after else ', which could be chance'}."
    )


def _size(change: Json) -> float:
    return -1 if change["points"] is None else abs(change["points"])


def _parts(cells: Sequence[Json]) -> str:
    split = [
        (cell["name"], parts["length"], parts["mask"])
        for cell in cells
        if None not in ((parts := cell["abstain"]["delta"])["length"]["points"], parts["mask"]["points"])
    ]
    opposed = [each for each in split if direction(each[1]) * direction(each[2]) == -1]
    if not opposed and (len(cells) > 1 or not any(direction(a) or direction(b) for _, a, b in split)):
        return ""
    name, length, mask = max(
        opposed or split, key=lambda each: min(abs(each[1]["points"]), abs(each[2]["points"]))
    )
    figures = f"stopping at the first line gives {delta(length)} and the mask {delta(mask)}"
    if len(cells) > 1:
        return f"In {count(len(opposed), 'cell')} that total hides opposite effects. In {name}, {figures}."
    return f"That total hides opposite effects: {figures}." if opposed else f"Of that total, {figures}."


def _rule(cells: Sequence[Json]) -> str:
    beaten = [cell for cell in cells if loses_to_words(cell, "constrained")]
    if not beaten:
        return ""
    cell = beaten[0]
    rule, enum = cell["rules"]["word_overlap"]["pair"], cell["pair"]["accuracy"]["constrained"]
    where = f" in {len(beaten)} of {len(cells)} cells" if len(cells) > 1 else ""
    return (
        f"Matching words, with no model at all, beats the enum{where}: {percent(rule)} of pairs right "
        f"against {percent(enum)}{' in ' + cell['name'] if where else ''}."
    )


def _boundary(cells: Sequence[Json]) -> str:
    shifts = [shift for cell in cells if (shift := cell["boundary"]["shift"].get("free"))]
    clauses = []
    for measure, way, text in (
        ("criterion", -1, "leans further toward calling"),
        ("criterion", 1, "leans further toward abstaining"),
        ("sensitivity", 1, "tells the two kinds of item apart better"),
        ("sensitivity", -1, "tells the two kinds of item apart worse"),
    ):
        if found := sum(direction(shift[measure]) == way for shift in shifts):
            clauses.append(text + (f" in {count(found, 'cell')}" if len(cells) > 1 else ""))
    if not clauses:
        return ""
    same = (
        ""
        if any(direction(shift["sensitivity"]) for shift in shifts)
        else ", with no clear change in judgement (d′)"
    )
    return f"Among readable answers, the model under the enum {listed(clauses)}{same}."


def _repairs(report: Json) -> str:
    baseline = "short" if report["repairs"]["short"]["abstain"]["total"] is not None else "free"
    repairs, broken = (
        report["repairs"][baseline]["abstain"],
        report["breakages"][baseline]["abstain"]["total"],
    )
    if not (repairs["total"] or broken):
        return ""
    text = (
        f"Against {baseline}, the enum repairs {count(repairs['total'], 'abstention')} and breaks {broken:,}."
    )
    if not repairs["total"]:
        return text
    wrong = repairs["changed"] + repairs["multiple"]
    return (
        f"{text} Of the repaired outputs, {repairs['unreadable']:,} had been unreadable, "
        f"{repairs['refused']:,} right in a refused form, and {wrong:,} wrong."
    )


def _languages(language: Json) -> Iterator[str]:
    for test in language["tests"]:
        gap, lang, reference = test["within_items"], test["lang"], language["reference"]
        if gap["low"] is None:
            yield f"The difference between {lang} and {reference} is not estimable: {gap['reason']}."
            continue
        yield (
            f"Of {count(gap['n'], 'abstention')} that free gets right in both languages, the enum breaks "
            f"{percent(gap['failures']['other'])} in {lang} and {percent(gap['failures']['reference'])} in "
            f"{reference}: {delta(gap)} points{'' if direction(gap) else ', which could be chance'}."
        )


def _is(p: float) -> str:
    text = p_value(p)
    return text if text.startswith("<") else f"={text}"
