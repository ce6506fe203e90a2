"""A figure as SVG, the same inside the HTML report and as a file for a paper."""

import io
import warnings
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.text import Text

from abstain_gguf.report.document import Figure
from abstain_gguf.report.text import printable

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, so the viewer's fonts draw Hangul and an editor can change it
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "legend.frameon": False,
}


def to_svg(block: Figure) -> str:
    """The `<svg>` element. The same figure always gives the same bytes."""
    with matplotlib.rc_context({**_STYLE, "svg.hashsalt": block.name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|.*constrained_layout not applied")
        figure = matplotlib.figure.Figure(figsize=block.size, layout="constrained")
        block.draw(figure)
        for text in figure.findobj(Text):
            text.set_text(printable(text.get_text()))
        out = io.StringIO()
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    document = out.getvalue()
    return document[document.index("<svg") :]
