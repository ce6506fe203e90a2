"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)
FORMAT_HELP = "Default: terminal, or what the name of -o implies."

paths = click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
output = click.option("-o", "--output", type=FILE, help="Write here, not to stdout.")
only_model = click.option("--model", multiple=True, metavar="NAME", help="Only this model. Repeatable.")
only_suite = click.option("--suite", multiple=True, metavar="NAME", help="Only this suite. Repeatable.")
only_lang = click.option("--lang", multiple=True, metavar="CODE", help="Only this language. Repeatable.")
only_cell = click.option(
    "--cell", "cell_name", multiple=True, metavar="NAME", help="Only this cell, by its name in the report."
)
embedder = click.option(
    "--embedder",
    metavar="NAME|FILE|REPO:FILE",
    help="Default: minilm for English, or else minilm-multilingual.",
)
threads = click.option("--threads", type=COUNT, help="Default: the usable physical cores.")
gpu_layers = click.option("--gpu-layers", type=int, help="Default: all, if the build has a GPU.")
context = click.option(
    "--context",
    type=click.IntRange(2048, 1 << 20),
    default=8192,
    show_default=True,
    help="The most tokens in a prompt and its reply.",
)
