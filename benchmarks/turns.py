"""Whole turns, routed and native: `python -m benchmarks.turns SUITE[:LANG[:PAIRS]]...`.

This is `run --study turns` on the half of each set that the router was not developed on. Outputs are kept
under --out for each condition apart, so the command resumes, and a change to the router reruns only that.
"""

import json
from itertools import batched
from pathlib import Path

import click

from abstain_gguf.core import Item
from abstain_gguf.datasets.load import TURN_READERS
from abstain_gguf.datasets.sampling import lot, sample
from abstain_gguf.deciders.models import Models, choose_embedder
from abstain_gguf.engine.precision import Setup, precision_for
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.runs.items import common_columns
from abstain_gguf.studies import turns
from abstain_gguf.studies.frame import scored
from abstain_gguf.studies.options import Options
from abstain_gguf.studies.turns.analysis import MEASURES, cell_figures

BLOCK = 20


def half(suite: str, lang: str, pairs: int, *, develop: bool = False) -> tuple[Item, ...]:
    kept = [it for it in TURN_READERS[suite]().in_lang(lang) if lot("half", it.cluster)[0] % 2 != develop]
    return sample(kept, pairs or len(kept))


def outputs(models: Models, items: tuple[Item, ...], condition: str, path: Path) -> dict[str, dict]:
    found = json.loads(path.read_text()) if path.exists() else {}
    runner = turns.Runner(Options(study="turns", conditions=condition))
    todo = sorted((it for it in items if it.id not in found), key=lambda it: [tool.name for tool in it.tools])
    for block in batched(todo, BLOCK, strict=False):
        found |= {item.id: rows[0] for item, rows in zip(block, runner.run(models, block), strict=True)}
        path.write_text(json.dumps(found))
    return found


@click.command(help=__doc__)
@click.argument("works", nargs=-1, required=True)
@click.option("--conditions", default="routed,native", show_default=True)
@click.option("--model", default="smollm3-3b", show_default=True)
@click.option("--develop", is_flag=True, help="The other half.")
@click.option("--threads", type=int)
@click.option("--out", type=click.Path(path_type=Path), default="results/bench/turns", show_default=True)
def main(works, conditions, model, develop, threads, out) -> None:
    file = resolve_model(model)
    out.mkdir(parents=True, exist_ok=True)
    click.echo(f"| Work | Call / ask / decline | Condition | {' | '.join(MEASURES)} | Wrong calls sent |")
    click.echo(f"|---|--:|---|{'--:|' * (len(MEASURES) + 1)}")
    for work in works:
        suite, lang, pairs, *_ = [*work.split(":"), "", ""]
        items = half(suite, lang := lang or "en", int(pairs or 0), develop=develop)
        beside = choose_embedder(None, lang, [item.request for item in items])
        with Models(Setup(file, precision_for(file, None), threads=threads, embedder=beside)) as models:
            for name in conditions.split(","):
                found = outputs(models, items, name, out / f"{suite}_{lang}_{name}_{model}.json")
                rows = (common_columns(it) | turns.item_columns(it) | found[it.id] for it in items)
                cell = cell_figures(
                    scored(turns.Row(study="turns", model=model, suite=suite, **it) for it in rows)
                )
                own, sizes = cell["conditions"][name], " / ".join(map(str, cell["wanted"].values()))
                rates = ("–" if (it := own[key]["percent"]) is None else f"{it:.0f}" for key in MEASURES)
                click.echo(
                    f"| {suite}, {lang} | {sizes} | {name} | {' | '.join(rates)} | {own['faults'].total()} |"
                )


if __name__ == "__main__":
    main()
