"""The turns study: does a whole turn come to the right call, question or refusal?"""

lazy from abstain_gguf.datasets.load import load_turns as load
lazy from abstain_gguf.studies.turns.advice import TERMS, verdict
lazy from abstain_gguf.studies.turns.rows import TurnsRow as Row
lazy from abstain_gguf.studies.turns.rows import item_columns
lazy from abstain_gguf.studies.turns.runner import Turns as Runner
lazy from abstain_gguf.studies.turns.sections import analyse, details, report_sections, view

__all__ = [
    "TERMS",
    "Row",
    "Runner",
    "analyse",
    "details",
    "item_columns",
    "load",
    "report_sections",
    "verdict",
    "view",
]

CELLS = "turns"
CONDITIONS = DEFAULT_CONDITIONS = ("native", "routed")
