"""A figure as SVG or PDF, the same inside the HTML report and as a file for a paper."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from abstain_gguf.report.document import Figure
from abstain_gguf.report.text import printable

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, so the viewer's fonts draw Hangul and an editor can change it
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "legend.frameon": False,
}
_METADATA: dict[str, Any] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"Creator": "abstain-gguf", "CreationDate": None},
}
# A PDF holds its fonts, and matplotlib's own has no Hangul.
_HANGUL = ("NanumGothic", "Malgun Gothic", "AppleGothic", "Noto Sans CJK KR", "Noto Sans CJK JP")
_PER_INCH = 18  # characters of the line that names what a chart is of


def to_svg(block: Figure) -> str:
    """The `<svg>` element."""
    return chart_files(block, ["svg"])["svg"].decode()


def chart_files(block: Figure, forms: Sequence[str]) -> dict[str, bytes]:
    """The chart in each format. The same figure always gives the same bytes."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["sans-serif", *[name for name in _HANGUL if name in installed][:1]]
    style = {**_STYLE, "svg.hashsalt": block.name, "font.family": fonts}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|.*constrained_layout not applied")
        figure = matplotlib.figure.Figure(figsize=block.size, layout="constrained")
        block.draw(figure)
        about = textwrap.fill(printable(block.about), int(_PER_INCH * block.size[0]), max_lines=4)
        figure.text(0.005, 0, about, va="top", fontsize=7, color="#555555")
        for text in figure.findobj(Text):
            text.set_text(printable(text.get_text()))
        files = {}
        for form in forms:
            figure.savefig(out := io.BytesIO(), format=form, metadata=_METADATA[form], bbox_inches="tight")
            files[form] = out.getvalue()[out.getvalue().index(b"<svg" if form == "svg" else b"%PDF") :]
    return files
