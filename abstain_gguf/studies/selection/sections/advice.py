"""What to ship for one cell, in plain words, and the command that comes next."""

from abstain_gguf.core import Json
from abstain_gguf.datasets.sampling import DEFAULT_PAIRS
from abstain_gguf.deciders import EMBEDDING
from abstain_gguf.report.document import listed
from abstain_gguf.report.numbers import count, percent
from abstain_gguf.studies.origin import Origin, command
from abstain_gguf.studies.selection.analysis.shipping import TODAY, balance
from abstain_gguf.studies.verdicts import Verdict

TERMS = (
    "False calls: the percentage of requests that no tool fits on which a tool was called. Right calls: of "
    "those that a tool fits, on which that tool was called. Brackets hold 95% intervals. A router calls only "
    "when it is surer than a threshold, and is judged on requests that had no part in setting that."
)
_WAYS = {
    "free": "free text",
    "short": "one line of free text",
    "constrained": "a grammar of tool names",
    "ranked": "the likeliest whole name",
    "drafted": "a draft and then the grammar",
    "native": "the model's own tool calling",
    "embedded": "an embedder alone",
    "checked": "a shortlist that the model checks",
    "words": "matching words, with no model",
}
_FAULTS = {
    "hardly_calls": "only by hardly ever calling",
    "worse_than_enum": "but does worse than the grammar",
    "wrong_tools": "but calls more wrong tools than right ones",
    "loses_to_words": "but does worse than matching words",
}
_UNKNOWN = "It is too early to say what to ship."
_NO_VERDICT = {
    "one_kind": "That takes requests that a tool fits and ones that none does, or a fixed answer would win.",
    "unfinished": "The run is unfinished, and its items run in sorted order, so they are no fair sample.",
}


def verdict(cell: Json, origin: Origin) -> Verdict:
    found = cell["recommendation"]
    ship, ways, router = found["ship"], found["ways"], found["router"]
    order = sorted(ways, key=lambda name: (name != ship, name not in TODAY, name == "words"))
    labels = {name: _label(name, found) for name in order}
    today = [name for name in TODAY if name in cell["conditions"]]
    shown = next((name for name in (ship, *today, *cell["conditions"]) if name in cell["conditions"]), None)
    step, words = _next(cell, origin)
    merit = balance(ways[ship]) if ship else max(map(balance, filter(None, map(ways.get, today))), default=0)
    return {
        "ship": ship,
        "merit": merit,
        "sentences": [*_headline(cell), *([_no_router(router)] if router and router["fault"] else [])],
        "next": step,
        "command": words,
        "ways": {labels[name]: ways[name] for name in order},
        "mistake": (_telling_mistake(cell, shown), shown) if shown else None,
    }


def _headline(cell: Json) -> list[str]:
    found = cell["recommendation"]
    ship, reason, ways = found["ship"], found["reason"], found["ways"]
    if reason in _NO_VERDICT:
        return [_UNKNOWN, _NO_VERDICT[reason]]
    own = [name for name in ways if name not in ("words", "router")]
    subject = ship or max(own, key=lambda name: balance(ways[name]), default="router")
    if subject not in ways:
        return [_UNKNOWN, "The rows have only label probabilities, and no threshold can be set on them."]
    false, right = _percents(ways[subject])
    figures = (
        f"calls a tool on {false} of the requests that none fits (false calls), and the right tool on "
        f"{right} of the rest (right calls)."
    )
    rivals = [name for name in TODAY[:2] if name in ways] or [name for name in TODAY if name in ways]
    beside = [f"{_WAYS[it]} makes {' and '.join(_percents(ways[it]))}" for it in rivals if it != subject]
    figures += f" Today, {'; '.join(beside)}." * bool(beside)
    if ship == "router":
        keenest = max(rivals, key=lambda name: balance(ways[name]), default=ship)
        if balance(ways[keenest]) > balance(ways[ship]):
            figures += f" If a missed call is as bad as a false one, keep {_WAYS[keenest]}."
        return [f"Ship a router that holds false calls to {_bound(found['router'])}.", f"It {figures}"]
    if reason == "unsure":
        return [
            f"It is too early to be sure. The best so far is {_way(ship)}.",
            f"It {figures}{_unbound(found)}",
        ]
    if ship:
        caveat = {
            "enough": ": a router is no better",
            "none_clearly_better": ": nothing here is clearly better",
        }
        verb = "Keep" if ship in TODAY else "Ship"
        return [f"{verb} {_way(ship)}{caveat.get(reason, '')}.", f"It {figures}" + _unbound(found)]
    figures = f"At best, with {_way(subject)}, it {figures}"
    if "words" in ways and balance(ways["words"]) > balance(ways[subject]):
        figures += f" Matching words makes {' and '.join(_percents(ways['words']))}."
        return ["Don't ship this: matching words, with no model, does better.", figures]
    return ["Don't ship this: it hardly tells when a tool fits.", figures]


def _next(cell: Json, origin: Origin) -> tuple[str, str | None]:
    found = cell["recommendation"]
    ship, reason, router = found["ship"], found["reason"], found["router"]
    if reason == "unfinished":
        return (
            "repeat the `run` command to finish it.",
            origin.run() if "conditions" in origin.options else None,
        )
    if reason == "one_kind":
        return "add requests of the other kind, and run again.", None
    if ship == "router":
        bound = f"{router['calibration']['max_false_calls']:g}"
        return "write its policy, for `route`.", origin.on(
            "calibrate", "--max-false-calls", bound, "-o", "policy.json"
        )
    if ship in EMBEDDING and origin.options:
        given = origin.words("tools", "embedder", "lang", *["model"] * (ship == "checked"))
        step = "write it as a starting policy, which claims no bound. `--examples` would improve it."
        return step, command("calibrate", *given, "--condition", ship, "-o", "policy.json")
    if reason == "enough":
        return "", None
    if router and router["fault"] == "too_few" and any("--pairs" in note for note in cell["notes"]):
        more = str(max(DEFAULT_PAIRS, 2 * cell["items"]))
        return "run more requests, with `--pairs`.", origin.run("--pairs", more, without=["pairs"])
    if not set(EMBEDDING) <= set(cell["conditions"]):
        rivals = [name for name in ("ranked", "native") if name in cell["conditions"]]
        conditions = ",".join(["constrained", *rivals, *sorted(EMBEDDING)])
        again = origin.run("--conditions", conditions, without=["conditions", "prompts", "thinking"])
        return "measure `embedded` and `checked`, the routers that shortlist tools with an embedder.", again
    if router and router["fault"] == "too_few":
        return "add requests, and run again.", None
    return "reword the tools that draw false calls, give `calibrate` examples, or try a larger model.", None


def _telling_mistake(cell: Json, condition: str) -> str:
    way = cell["recommendation"]["ways"].get(condition)
    return "false-calls" if (way["false_calls"]["percent"] if way else cell["abstain"]["n"]) else "missed"


def _no_router(router: Json) -> str:
    if router["fault"] != "too_few":
        return f"A router would hold false calls to {_bound(router)}, {_FAULTS[router['fault']]}."
    found = router["calibration"]
    kinds = {"out_of_scope": "that no tool fits", "twins": "whose tool can be withheld"}
    lacks = [
        f"{count(it['units_needed'] - it['units'], 'more ' + found['unit'])} {kinds[kind]}"
        for kind, it in found["kinds"].items()
        if it["units"] < it["units_needed"]
    ]
    return f"A router that holds false calls to {_bound(router)} needs {listed(lacks)}."


def _unbound(found: Json) -> str:
    return "" if found["reason"] == "enough" else " Nothing bounds those false calls."


def _label(name: str, found: Json) -> str:
    if name == "router":
        return f"a router at {_bound(found['router'])} ({found['router']['decider']})"
    return ("today: " if name in TODAY else "") + _way(name).replace("`", "")


def _way(name: str) -> str:
    if name == "words":
        return _WAYS[name]
    return f"{_WAYS[name]} (`{name}`)" if name in _WAYS else f"`{name}`"


def _bound(router: Json) -> str:
    return f"{100 * router['calibration']['max_false_calls']:g}%"


def _percents(way: Json) -> list[str]:
    return [percent(each["percent"]) for each in way.values()]
