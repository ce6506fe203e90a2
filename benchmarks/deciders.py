"""Right calls at 5% false calls, for each decider: `python -m benchmarks.deciders SUITE[:LANG[:PAIRS]]...`.

Each set is halved by a hash of its clusters, or of its requests where it has one fixed list. The router was
developed on one half, and this reports the other. Scores are kept under --out, so the command resumes.
"""

import json
from itertools import batched
from pathlib import Path

import click

from abstain_gguf.core import Item
from abstain_gguf.datasets.load import READERS
from abstain_gguf.datasets.sampling import lot, sample
from abstain_gguf.deciders.models import Models, choose_embedder
from abstain_gguf.deciders.rule import Rule
from abstain_gguf.engine.precision import Setup, precision_for
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.routing.trials import distinct, frame_of, outputs_of
from abstain_gguf.stats.clustering import cluster_codes
from abstain_gguf.stats.roc import gains_at
from abstain_gguf.studies.selection.analysis.calibration import calibrate_cell, label_scores, scored_by

BOUND = 0.05
BLOCK = 24


def half(suite: str, lang: str, pairs: int | None, *, develop: bool = False) -> tuple[Item, ...]:
    """CLINC150 has a validation set of its own to develop on, so all its test set is reported."""
    items = READERS[suite]().in_lang(lang)
    fixed = items[0].tools[0].examples
    kept = [
        item
        for item in items
        if suite == "clinc150" or lot("half", item.request if fixed else item.cluster)[0] % 2 != develop
    ]
    return sample(kept, pairs or len(kept))


def scores(models: Models, items: tuple[Item, ...], decider: str, path: Path) -> list[dict]:
    found = json.loads(path.read_text()) if path.exists() else {}
    rule = Rule(lang=items[0].lang)
    for block in batched([item for item in items if item.id not in found], BLOCK, strict=False):
        found |= zip((item.id for item in block), outputs_of(models, rule, block, [decider]), strict=True)
        path.write_text(json.dumps(found))
    return [found[item.id] for item in items]


def line(items: tuple[Item, ...], decider: str, outputs: list[dict]) -> str:
    rows = scored_by(frame_of(items, outputs), decider)
    each = label_scores(rows, cluster_codes(rows["cluster"]))
    called, calls = each.score < 0.5, ~each.negative
    figures = [
        f"{calls.sum()} / {each.negative.sum()}",
        f"{100 * each.useful[calls].mean():.1f}",
        f"{gains_at(each, BOUND):.1f}",
        f"{100 * called[each.negative].mean():.1f} / {100 * (called & each.useful)[calls].mean():.1f}",
    ]
    rows = rows[rows["id"].isin([f"{item.lang} {item.id}" for item in distinct(items)])]
    for bound in (BOUND, 2 * BOUND):
        held = calibrate_cell(rows, bound).get("held_out")
        shares = (f"{held[key]['percent']:.1f}" for key in ("false_calls", "right_calls") if held)
        figures.append(" / ".join(shares) or "too few")
    return " | ".join(figures)


@click.command(help=__doc__)
@click.argument("works", nargs=-1, required=True)
@click.option("--deciders", default="embedded,checked,ranked", show_default=True)
@click.option("--model", default="smollm3-3b", show_default=True)
@click.option("--embedder")
@click.option("--develop", is_flag=True, help="The other half.")
@click.option("--threads", type=int)
@click.option("--out", type=click.Path(path_type=Path), default="results/bench/deciders", show_default=True)
def main(works, deciders, model, embedder, develop, threads, out) -> None:
    file = resolve_model(model) if deciders != "embedded" else None
    out.mkdir(parents=True, exist_ok=True)
    click.echo(
        "| Work | Decider | Call / abstain items | Best tool right | Right at 5% false "
        "| Starting policy, false / right | Calibrated at 5% | At 10% |\n|---|---|--:|--:|--:|--:|--:|--:|"
    )
    for work in works:
        suite, lang, pairs, *_ = [*work.split(":"), "", ""]
        items = half(suite, lang := lang or "en", int(pairs or 0), develop=develop)
        beside = choose_embedder(embedder, lang, [item.request for item in items])
        with Models(Setup(file, precision_for(file, None), threads=threads, embedder=beside)) as models:
            for decider in deciders.split(","):
                names = (suite, lang, decider, beside.name, *[model] * (decider != "embedded"))
                outputs = scores(models, items, decider, out / f"{'_'.join(names)}.json")
                click.echo(f"| {suite}, {lang} | {decider} | {line(items, decider, outputs)} |")


if __name__ == "__main__":
    main()
