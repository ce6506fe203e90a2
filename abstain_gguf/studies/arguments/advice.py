"""Which schema to use, what it costs, and the command that writes it."""

from collections.abc import Collection
from pathlib import Path

from abstain_gguf.core import Json
from abstain_gguf.report.document import listed
from abstain_gguf.report.numbers import number, percent
from abstain_gguf.studies.origin import Origin, command
from abstain_gguf.studies.verdicts import Verdict

TERMS = (
    "Invented: the percentage of the arguments that the user never gave which the model filled in anyway. "
    "Right values: of those that the user did give, which it got right. Tokens: the mean length of a reply. "
    "Brackets hold 95% intervals. The best option is first."
)
_WAYS = {
    "free": "no grammar, so that the model can ask",
    "required": "every argument required",
    "nullable": "null allowed in the grammar alone",
    "described": "null allowed, with a description that says when to use it",
    "reasoning": "null allowed and described, after a reasoning field",
    "grounded": "values that are not in the conversation dropped, and asked for",
}
_UNKNOWN = "It is too early to say which schema to use."
_LINT = {"nullable": (), "described": (), "reasoning": ("--reasoning-first",)}
_OBJECTIONS = {
    "collapsed": "withholds most of the values that the user did give",
    "broken": "is invalid in most outputs",
    "still_invents": "does not clearly invent less",
    "at_random": "does not clearly withhold absent values more often than stated ones",
    "no_more_pairs": "does not clearly get more pairs right",
    "loses_more": "loses more right values than it saves inventions",
}


def verdict(cell: Json, origin: Origin) -> Verdict:
    found, conditions = cell["recommendation"], cell["conditions"]
    choice, ranking = found["leader"], found["ranking"]
    step, words = _next(choice, origin, conditions)
    ways = {
        "today: required" if name == "required" else name: {
            "invented": conditions[name]["fabricated"],
            "right_values": conditions[name]["right_value"],
            "tokens": conditions[name]["tokens"],
        }
        for name in ranking or conditions
    }
    shown = choice or ("required" if "required" in conditions else next(iter(conditions)))
    return {
        "ship": found["condition"],
        "merit": max((each["merit"] for each in ranking.values()), default=0),
        "sentences": _choice(cell, choice) if choice else _no_choice(ranking),
        "next": step,
        "command": words,
        "ways": ways,
        "mistake": ("fabricated", shown) if cell["absent"] else None,
    }


def _choice(cell: Json, choice: str) -> list[str]:
    after, before = cell["conditions"][choice], cell["conditions"].get("required")
    name = f"`{choice}`" if choice in ("free", "grounded") else f"the `{choice}` schema"
    invented, right = (percent(after[key]["percent"]) for key in ("fabricated", "right_value"))
    figures = (
        f"It invents {invented} of the values that the user never gave, and gets {right} of the rest right"
    )
    if before:
        lost, tokens = cell["recommendation"]["ranking"][choice]["lost"], number(before["tokens"], 0)
        today = " and ".join(percent(before[key]["percent"]) for key in ("fabricated", "right_value"))
        cost = f"{number(lost)} points of right values" if lost > 0 else "no right values"
        figures += (
            f". Today, with every argument required, it is {today}. So it costs {cost}, and a reply takes "
            f"{number(after['tokens'], 0)} tokens in place of {tokens}"
        )
    name += f": {_WAYS[choice]}" if choice in _WAYS else ""
    sentences = [f"Use {name}.", f"{figures}."]
    if objection := cell["recommendation"]["ranking"][choice]["objection"]:
        sentences[0] = f"No schema is shown to work yet. The best so far is {name}."
        sentences.append(f"On these requests `{choice}` {_OBJECTIONS[objection]}. More of them may tell.")
    if after["fabricated"]["percent"] > 0:
        sentences.append("It still invents, so confirm any value that matters before acting on it.")
    if choice in _LINT:
        sentences.append(
            "`lint --fix` is not quite what was measured. It allows null, with a description, only for the "
            "arguments that the user must supply, and leaves required those that the model writes or chooses."
        )
    return sentences


def _no_choice(ranking: Json) -> list[str]:
    if not ranking:
        return [_UNKNOWN, "That needs both absent and stated arguments, or always writing null would win."]
    cures = {name: each["objection"] for name, each in ranking.items() if name != "required"}
    if not cures:
        return [_UNKNOWN, "That needs a condition besides `required`."]
    alike = ((why, [f"`{name}`" for name in cures if cures[name] == key]) for key, why in _OBJECTIONS.items())
    reasons = "; ".join(
        f"{'each of ' * (len(names) > 1)}{listed(names)} {why}" for why, names in alike if names
    )
    return ["No schema is shown to stop this model inventing values.", f"Here {reasons}."]


def _next(choice: str | None, origin: Origin, ran: Collection[str]) -> tuple[str, str | None]:
    model = origin.words("model")
    if choice == "grounded":
        step = "serve it, or give `route` the option `--arguments`."
        return (step, command("serve", *model)) if model else ("give your model to `serve`.", None)
    if not choice and model and "grounded" not in ran:
        return "have each value checked against the conversation, as `serve` does.", command("serve", *model)
    if choice not in _LINT:
        return "check each value against the request in your own code, or measure a larger model.", None
    fix = "--fix", *_LINT[choice], "-o"
    if len(own := origin.options.get("tools", ())) == 1:
        return "write it for your tools.", command("lint", own[0], *fix, f"hardened{Path(own[0]).suffix}")
    if origin.address and Path(origin.address[0]).is_dir():
        step = "write it for the tools of this run. For your own, put their file in place of the folder."
        return step, origin.on("lint", *fix, "hardened.json")
    return f"write it with `abstain-gguf lint FILE {' '.join(fix)} hardened.json`, on your tool list.", None
