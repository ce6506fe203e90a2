"""The report from top to bottom: the findings, the tables behind them, what ran, and what to ship."""

from collections.abc import Mapping, Sequence
from typing import Any

from abstain_gguf.render import accuracy, arguments, changes, contrasts, ranked
from abstain_gguf.render.claims import claims
from abstain_gguf.render.document import Block, Heading, Sentence, Table, as_detail
from abstain_gguf.render.findings import cautions, findings, listed
from abstain_gguf.render.mistakes import mistakes
from abstain_gguf.render.numbers import MISSING, count

type Part = Mapping[str, Any]


def report_blocks(report: Part) -> list[Block]:
    """The blocks of the dictionary that `analyze` returns."""
    selection: Sequence[Block] = _selection(report) if report["cells"] else cautions(report)
    advice = _advice(report["cells"]) if report["cells"] else []
    return [*selection, *arguments.blocks(report["arguments"]), *_runs(report), *advice]


def _selection(report: Part) -> list[Block]:
    cells = report["cells"]
    labels = ranked.blocks(cells)
    return [
        Heading("Findings"),
        *cautions(report),
        *findings(report),
        *accuracy.accuracy(cells),
        *accuracy.decomposition(cells),
        *changes.repairs(report),
        *changes.penalty(report),
        *mistakes(cells),
        *(labels if len(cells) == 1 else as_detail(labels)),
        *as_detail(accuracy.boundary(cells)),
        *as_detail(contrasts.languages(report["language"])),
        *as_detail(contrasts.comparisons(report["comparisons"])),
        *as_detail(claims(report["claims"])),
    ]


def _advice(cells: Sequence[Part]) -> list[Block]:
    """Cells with the same advice share it. Of many cells, the default report gives only the verdicts."""
    lead = None if len(cells) <= accuracy.FEW_CELLS else 1
    advised: dict[str, list[Part]] = {}
    for cell in cells:
        advised.setdefault(" ".join(cell["advice"][:lead]), []).append(cell)
    found: list[Block] = [Heading("What to ship")]
    for text, group in advised.items():
        names = listed([cell["name"] for cell in group])
        found.append(Sentence(f"{names}: {text}" if len(cells) > 1 else text, "finding"))
        reasons = {
            cell["name"]: " ".join(cell["advice"][1:]) for cell in group if lead and cell["advice"][1:]
        }
        found += [Sentence(f"{name}: {reason}", "note", detail=True) for name, reason in reasons.items()]
    return found


def _runs(report: Part) -> list[Block]:
    cells = [*report["cells"], *report["arguments"]]
    rows = [
        [
            cell["name"],
            cell["precision"] or MISSING,
            (cell["model_sha256"] or MISSING)[:12],
            ", ".join(f"{key}={value}" for key, value in cell["settings"].items() if value is not None)
            or MISSING,
            f"{cell['items']:,}" + (f" of {cell['planned']:,}" if cell["planned"] else ""),
            f"{cell['clusters']:,}",
        ]
        for cell in cells
    ]
    suites = listed(list(dict.fromkeys(cell["suite"] for cell in cells)))
    summary = (
        f"{count(sum(cell['items'] for cell in cells), 'item')} of {suites} in {count(len(cells), 'cell')}"
    )
    if precisions := sorted({cell["precision"] for cell in cells} - {None}):
        summary += f", at {listed(precisions)} precision"
    if temperatures := sorted({str(t) for cell in cells if (t := cell["settings"].get("temperature"))}):
        summary += f", sampled at temperature {listed(temperatures)}"
    notes = dict.fromkeys(note for cell in report["cells"] for note in _notes(cell))
    return [
        Heading("What ran"),
        Sentence(" ".join([f"{summary}.", *notes])),
        Table(["cell", "precision", "sha256", "settings", "items", "clusters"], rows, labels=4, detail=True),
    ]


def _notes(cell: Part) -> list[str]:
    notes: list[str] = cell["notes"]
    if cell["shared_lists"]:
        notes = [*notes, f"The items of {cell['suite']} share tool lists, so intervals resample whole lists."]
    always_first = [(each["from"], each["to"]) for each in cell["positions"]] == [(1, 1)] and cell["call"][
        "n"
    ] > 5
    if always_first and not any("first" in note or "position" in note for note in notes):
        return [
            *notes,
            f"In {cell['suite']} the gold tool is always first, which rewards a bias to that place.",
        ]
    return notes
