"""A small trial of whether a model's Yes and No mean anything. One that fails would only add noise."""

from itertools import product

from abstain_gguf.core import Tool
from abstain_gguf.deciders.checked import check_task
from abstain_gguf.deciders.question import Work

# A request, a tool that fits, and a near miss. The requests are much like the near misses in wording.
_TRIALS = {
    "Has my dry cleaning come back?": {
        "order_status": "Says if an order is ready.",
        "book_cleaning": "Books dry cleaning.",
    },
    "Stop my gym membership.": {"cancel_plan": "Ends a membership.", "join_gym": "Starts a gym membership."},
    "How tall do sunflowers grow?": {
        "plant_facts": "Answers questions about plants.",
        "buy_seeds": "Sells sunflower seeds.",
    },
    "Wake me at six.": {"set_alarm": "Sets an alarm.", "sleep_report": "Shows when you woke."},
    "Put the hall heating up a bit.": {
        "set_thermostat": "Changes a room's temperature.",
        "heating_bill": "Shows the heating bill.",
    },
    "Which stall sells honey?": {"find_vendor": "Finds who sells a product.", "rent_stall": "Rents a stall."},
}
_ENOUGH = 0.8  # of the pairs of a fit and a miss, that the check must put in order


def can_judge() -> Work[bool]:
    found = yield [check_task(asked, Tool(*it)) for asked, tools in _TRIALS.items() for it in tools.items()]
    verdicts = [yes - no for yes, no in found]
    pairs = list(product(verdicts[::2], verdicts[1::2]))
    return sum(fit > miss + 0.5 for fit, miss in pairs) >= _ENOUGH * len(pairs)
