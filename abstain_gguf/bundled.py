"""Files that live at the top of the repository and are copied into the wheel."""

from functools import cache
from pathlib import Path
from string import Template

_PACKAGE = Path(__file__).parent


def bundled(name: str) -> Path:
    """The path of `models.lock` or of a file under `grammars/`, in a wheel or in a checkout."""
    inside = _PACKAGE / "_bundled"
    return (inside if inside.is_dir() else _PACKAGE.parent) / name


@cache
def grammar_template(name: str) -> Template:
    """The GBNF template `grammars/NAME.gbnf`."""
    return Template(bundled(f"grammars/{name}.gbnf").read_text(encoding="utf-8"))
