"""The arguments study: does a schema make the model invent a value that the user never gave?"""

lazy from abstain_gguf.datasets.load import load_arguments as load
lazy from abstain_gguf.studies.arguments.advice import TERMS, verdict
lazy from abstain_gguf.studies.arguments.rows import ArgumentsRow as Row
lazy from abstain_gguf.studies.arguments.rows import item_columns
lazy from abstain_gguf.studies.arguments.runner import Arguments as Runner
lazy from abstain_gguf.studies.arguments.sections import analyse, details, report_sections, view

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

CELLS = "arguments"
OPTIONS = ("thinking",)
EARLIER_CONDITIONS = ("free", "required", "nullable", "described", "reasoning")
CONDITIONS = DEFAULT_CONDITIONS = (*EARLIER_CONDITIONS, "grounded")
