"""How often a calibrated threshold breaks its bound, and what it costs: `python -m benchmarks.calibration`.

Each scenario is a population whose true rates are known exactly. A trial draws 600 pairs from it, chooses
a threshold as `calibrate` does, and is judged on the population, not on its sample.
"""

from dataclasses import dataclass, replace

import click
import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from abstain_gguf.stats.bound import Scores, choose_threshold

PAIRS = 600
BOUND = 0.1
RIGHT_TOOL = 0.9  # how often the likeliest tool is the gold one
LOOKALIKE_SHIFT = 6.0


@dataclass(frozen=True)
class Scenario:
    """P(None) rises with a unit normal score, which is lower by `separation` (d′) where a tool fits."""

    name: str
    clusters: int
    shared: float  # the share of the score's variance that a cluster has in common
    separation: float = 2.0
    step: float = 0.0  # scores are rounded down to this, which makes ties
    lookalikes: float = 0.0  # the share of clusters whose abstain items nearly all draw a call
    uneven: bool = False  # cluster sizes vary

    def draw(self, rng: np.random.Generator) -> Scores:
        cluster = np.arange(PAIRS) % self.clusters
        if self.uneven:
            cluster[self.clusters :] = rng.choice(
                self.clusters, PAIRS - self.clusters, p=rng.dirichlet(np.full(self.clusters, 2.0))
            )
        common = rng.normal(size=self.clusters)[cluster] * np.sqrt(self.shared)
        abstain, call = common + rng.normal(size=(2, PAIRS)) * np.sqrt(1 - self.shared)
        abstain -= LOOKALIKE_SHIFT * (rng.random(self.clusters) < self.lookalikes)[cluster]
        score = np.concatenate([abstain, call - self.separation])
        if self.step:
            score = np.floor(score / self.step) * self.step
        is_abstain = np.arange(2 * PAIRS) < PAIRS
        right_tool = ~is_abstain & (rng.random(2 * PAIRS) < RIGHT_TOOL)
        return Scores(ndtr(score), np.tile(cluster, 2), is_abstain, right_tool, is_abstain * 0)

    def cut(self, threshold: float) -> float:
        """The unrounded score below which a threshold calls."""
        score = ndtri(threshold)
        return float(np.ceil(score / self.step - 1e-9) * self.step if self.step else score)

    def false_calls(self, cut: float) -> float:
        return float((1 - self.lookalikes) * ndtr(cut) + self.lookalikes * ndtr(cut + LOOKALIKE_SHIFT))

    def right_calls(self, cut: float) -> float:
        return float(RIGHT_TOOL * ndtr(cut + self.separation))

    def best_cut(self) -> float:
        cut = brentq(lambda cut: self.false_calls(cut) - BOUND, -20, 20)
        return float(np.floor(cut / self.step) * self.step if self.step else cut)


SCENARIOS = (
    Scenario("independent", 600, 0.0),
    Scenario("independent, weak model", 600, 0.0, separation=1.0),
    Scenario("independent, strong model", 600, 0.0, separation=3.0),
    Scenario("mild clusters", 200, 0.2),
    Scenario("strong clusters", 200, 0.7),
    Scenario("identical within a cluster", 200, 1.0),
    Scenario("mild clusters", 120, 0.2),
    Scenario("strong clusters", 120, 0.7),
    Scenario("mild clusters, strong model", 120, 0.2, separation=3.0),
    Scenario("mild clusters, weak model", 120, 0.2, separation=1.0),
    Scenario("mild clusters, tied scores", 120, 0.2, step=0.25),
    Scenario("mild clusters, uneven sizes", 200, 0.2, uneven=True),
    Scenario("5% of clusters always called", 200, 0.2, lookalikes=0.05),
    Scenario("mild clusters", 60, 0.2),
    Scenario("mild clusters", 40, 0.2),
    Scenario("mild clusters, strong model", 40, 0.2, separation=3.0),
    Scenario("strong clusters", 40, 0.7),
    Scenario("5% of clusters always called", 40, 0.2, lookalikes=0.05),
)


def simulate(scenario: Scenario, trials: int, *, ignore_clusters: bool = False) -> tuple[float, float]:
    """The share of trials that break the bound, and the mean share kept of the best possible right calls."""
    rng = np.random.default_rng(0)
    cuts = []
    for _ in range(trials):
        scores = scenario.draw(rng)
        if ignore_clusters:
            scores = replace(scores, cluster=np.arange(2 * PAIRS))
        cuts.append(scenario.cut(choose_threshold(scores, BOUND)))
    broken = np.mean([scenario.false_calls(cut) > BOUND for cut in cuts])
    kept = np.mean([scenario.right_calls(cut) for cut in cuts]) / scenario.right_calls(scenario.best_cut())
    return float(broken), float(kept)


@click.command(help=__doc__)
@click.option("--trials", default=2000, show_default=True, type=click.IntRange(min=1))
def main(trials: int) -> None:
    click.echo("| Scenario | Clusters | Bound broken | Right calls kept | Broken if clusters are ignored |")
    click.echo("|---|--:|--:|--:|--:|")
    for scenario in SCENARIOS:
        broken, kept = simulate(scenario, trials)
        naive, _ = simulate(scenario, trials, ignore_clusters=True)
        click.echo(f"| {scenario.name} | {scenario.clusters} | {broken:.1%} | {kept:.1%} | {naive:.1%} |")


if __name__ == "__main__":
    main()
