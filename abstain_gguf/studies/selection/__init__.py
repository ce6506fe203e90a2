"""The selection study: does the model name the right tool, and say so when there is none?"""

lazy from abstain_gguf.datasets.load import load_selection as load
lazy from abstain_gguf.deciders import DECIDERS as CONDITIONS
lazy from abstain_gguf.studies.selection.rows import SelectionRow as Row
lazy from abstain_gguf.studies.selection.rows import item_columns, units
lazy from abstain_gguf.studies.selection.runner import Selection as Runner
lazy from abstain_gguf.studies.selection.sections.advice import TERMS, verdict
lazy from abstain_gguf.studies.selection.sections.item import details, view
lazy from abstain_gguf.studies.selection.sections.report import analyse, report_sections

__all__ = [
    "CONDITIONS",
    "TERMS",
    "Row",
    "Runner",
    "analyse",
    "details",
    "item_columns",
    "load",
    "report_sections",
    "units",
    "verdict",
    "view",
]

CELLS = "cells"
OPTIONS = ("prompts", "thinking", "whole_text")
DEFAULT_CONDITIONS = ("free", "short", "constrained", "ranked")
