"""Check the report's statistics against known truths. The seed is fixed, so every run prints the same tables.

python benchmarks/simulation.py [coverage] [lists] [bends] [knot]

It exits 1 if a figure that has a target misses it.
"""

import sys
from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.special import expit, ndtr, ndtri

from abstain_gguf.stats.resampling import Floats, paired_deltas, rate
from abstain_gguf.studies.selection.analysis.breakpoint import find_bend

KNOT = 0.48
Truth = Callable[[Floats], Floats]

# Right or wrong under free, short and constrained, and the length, mask and total that each outcome gives.
OUTCOMES = np.array(list(product((0, 1), repeat=3)))
DIFFERENCES = OUTCOMES[:, [1, 2, 2]] - OUTCOMES[:, [0, 1, 0]]
LARGE = np.array([0.22, 0.08, 0.01, 0.01, 0.06, 0.20, 0.10, 0.32])
SMALL = np.array([0.30, 0.03, 0.01, 0.01, 0.02, 0.07, 0.04, 0.52])
RARE = np.array([0.36, 0.005, 0.002, 0.002, 0.003, 0.008, 0.005, 0.615])
# Each design: its name, the chance of each outcome, the cluster sizes, and whether 93-97% is asked of it.
DESIGNS = (
    ("200 clusters of 1", LARGE, np.full(200, 1), True),
    ("40 clusters of 5", LARGE, np.full(40, 5), True),
    ("40 clusters of 5, small effects", SMALL, np.full(40, 5), True),
    ("41 clusters of 1 to 15", LARGE, np.repeat([15, 8, 4, 1], [4, 10, 11, 16]), True),
    ("10 clusters of 20", LARGE, np.full(10, 20), True),
    ("40 clusters of 5, 2% discordant", RARE, np.full(40, 5), False),
)

MASSES: dict[str, Callable[[Floats], Floats]] = {
    "even": ndtr,
    "tied": lambda z: ndtr(z).round(1),
    "saturated": lambda z: expit(2 + 8 * z),  # about 64% lie within 0.02 of 0 or 1
}
STRAIGHT: dict[str, Truth] = {"flat": lambda mass: 0.1 + 0 * mass, "straight": lambda mass: 0.05 + 0.6 * mass}
BENT: dict[str, Truth] = {
    "steep hinge": lambda mass: 0.05 + 1.5 * np.maximum(mass - KNOT, 0),
    "gentle hinge": lambda mass: 0.05 + 0.6 * np.maximum(mass - KNOT, 0),
    "logistic curve": lambda mass: 0.05 + 0.75 * expit((mass - 0.65) / 0.08),
}


def coverage(runs: int = 2000) -> bool:
    """How often the 95% interval of each delta holds the truth, with 200 pairs."""
    generator, passed = np.random.default_rng(1), True
    table("Design", "length", "mask", "total", "total, ignoring clusters")
    for name, chances, sizes, has_target in DESIGNS:
        clusters, truths = np.repeat(np.arange(len(sizes)), sizes), 100 * chances @ DIFFERENCES
        covered = np.zeros(4)
        for _ in range(runs):
            # Each cluster has chances of its own, which gives its items a correlation of 0.2.
            own = generator.dirichlet(4 * chances, len(sizes)).cumsum(axis=1)[clusters]
            drawn = DIFFERENCES[(generator.random((len(clusters), 1)) > own[:, :-1]).sum(axis=1)]
            found = list(paired_deltas(dict(zip("lmt", drawn.T, strict=True)), clusters).values())
            found += paired_deltas({"t": drawn[:, 2]}, np.arange(len(clusters))).values()
            covered += [d["low"] <= t <= d["high"] for d, t in zip(found, truths[[0, 1, 2, 2]], strict=True)]
        shares = 100 * covered / runs
        row(name, *(f"{share:.1f}%" for share in shares))
        passed &= not has_target or all(93 <= share <= 97 for share in shares[:3])
    return passed


def lists(runs: int = 2000) -> bool:
    """Coverage of an accuracy where items share tool lists, and a list can be easy or hard."""
    generator, passed, item = np.random.default_rng(4), True, np.arange(200)
    own = item // 10
    # As in the built-in suite, the other twin shows a sibling list or a distant one.
    other = np.where(item % 2, own ^ 1, (own + 7) % 20)
    table("Design", "by gold tool and list", "by gold tool alone")
    # Each design: its name, every item's gold tool, and the list that each of its twins shows.
    for name, gold, shown in (
        ("20 lists of 10 items", item, [own]),
        ("40 lists of 5 items", item, [item // 5]),
        ("20 lists, crossed with 25 gold tools", item % 25, [own]),
        ("pairs whose twins show two of 20 lists", item, [own, other]),
    ):
        covered = np.zeros(2)
        for _ in range(runs):
            right = np.ones(200, bool)
            for each in shown:  # a list and a gold tool hold 30% and 20% of the variance
                parts = [generator.normal(size=200)[codes] for codes in (each, gold, item)]
                right &= np.sqrt([0.3, 0.2, 0.5]) @ parts < ndtri(0.75)
            found = rate(right, np.column_stack([gold, *shown])), rate(right, gold)
            covered += [each["low"] <= 100 * 0.75 ** len(shown) <= each["high"] for each in found]
        row(name, *(f"{share:.1f}%" for share in 100 * covered / runs))
        passed &= covered[0] >= 0.93 * runs
    return passed


def bends(runs: int = 1000) -> bool:
    """How often a flat or straight penalty is called curved or a breakpoint."""
    generator, passed = np.random.default_rng(2), True
    table("Truth", "Items", *(f"{name} masses" for name in MASSES))
    for (name, truth), (cells, clusters) in product(STRAIGHT.items(), ((1, 40), (6, 200))):
        shares = []
        for masses in MASSES.values():
            verdicts = [trial(generator, truth, masses, cells, clusters)["verdict"] for _ in range(runs)]
            estimable = runs - verdicts.count("not_estimable")
            shares.append(100 * (estimable - verdicts.count("none")) / estimable)
        row(name, f"{200 * cells:,} in {clusters} clusters", *(f"{share:.1f}%" for share in shares))
        passed &= max(shares) <= 7
    return passed


def knot(runs: int = 200) -> bool:
    """How many abstain items it takes to find a knot, and to tell it from a smooth curve."""
    generator, passed = np.random.default_rng(3), True
    table(
        "Truth",
        "Items",
        "line rejected",
        "`breakpoint`",
        "curve ruled out",
        "median knot",
        "covered",
        "width",
    )
    for (name, truth), cells in product(BENT.items(), (1, 2, 6, 18)):
        found = [trial(generator, truth, ndtr, cells, 200) for _ in range(runs)]
        bent = [each for each in found if each["knot"] is not None]
        counts = (
            len(bent),
            sum(each["verdict"] == "breakpoint" for each in bent),
            sum(each["verdict"] == "breakpoint" and each["smooth"]["p"] <= 0.05 for each in bent),
        )
        knots, lows, highs = (np.array([each[key] for each in bent]) for key in ("knot", "low", "high"))
        covered = 100 * np.mean((lows <= KNOT) & (highs >= KNOT))
        placed = f"{np.median(knots):.3f}", f"{covered:.0f}%", f"{np.median(highs - lows):.2f}"
        row(
            name,
            f"{200 * cells:,}",
            *(f"{100 * n / runs:.0f}%" for n in counts),
            *(placed if "hinge" in name else "–––"),
        )
        if name == "steep hinge" and cells >= 6:
            passed &= len(bent) >= 0.95 * runs and abs(np.median(knots) - KNOT) < 0.02 and covered >= 90
    return passed


def trial(
    generator: np.random.Generator, truth: Truth, masses: Callable[[Floats], Floats], cells: int, count: int
) -> dict:
    """Fit cells of 200 items. A cluster's items have similar masses, and share some of their luck."""
    clusters, cell = np.arange(200 * cells) % count, np.arange(200 * cells) // 200

    def correlated(share: float) -> Floats:
        common, own = generator.normal(size=count)[clusters], generator.normal(size=len(clusters))
        return np.sqrt(share) * common + np.sqrt(1 - share) * own

    mass, luck = masses(correlated(0.4)), ndtr(correlated(0.3))
    broken, repaired = luck < truth(mass) + 0.02 * (cell % 3), luck > 0.97
    return find_bend(mass, broken.astype(float) - repaired, cell, clusters)


def table(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, lists, bends, knot)}
    missed = [name for name in sys.argv[1:] or parts if not parts[name]()]
    sys.exit(f"Missed a target in: {', '.join(missed)}" if missed else 0)
