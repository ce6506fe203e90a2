"""The studies. Each is a folder here, whose `__init__.py` gives what `Study` lists."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import cast

lazy from abstain_gguf.studies.study import Study

DEFAULT_OUT = "results/runs"
DEFAULT_STUDY = "selection"
EVERY_PROMPT = "builtin"  # what --prompts means by itself
THINKING_TOKENS = 1024  # and --thinking


@cache
def studies() -> dict[str, Study]:
    """Each by name, the default first. Their parts are imported when they are used."""
    names = [DEFAULT_STUDY, *(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)]
    return {name: cast("Study", import_module(f"{__name__}.{name}")) for name in names}
