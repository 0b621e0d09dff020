"""Fills the Jinja templates in `templates/`, to make HTML pages that need no other file.

Everything that is put into a template is escaped, so users' text stays text. The two exceptions are
pictures and formulas, whose own writers escape what they hold.
"""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dmmkit import __version__, limits
from dmmkit.drawing import text
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.support import phrases

_LONGEST_WORD = 80
"""A string of more symbols is abridged, so that it takes about one line of a card."""


def page(template: str, **context: object) -> str:
    """Fill a template, which extends `page.html.j2` with the blocks `title` and `content`.

    Filters: `svg` places a picture, `math` sets a formula, `count` and `percent` write numbers,
    `word` quotes a string, and `shortened` takes the middle out of a long name.
    """
    return _environment().get_template(template).render(version=__version__, **context)


def _math(formula: str) -> Markup:
    """Typeset a formula, with its variables in italics and their delays as subscripts."""
    # The key is whether a piece of text is italic, and its level: -1 below the line, or 0 on it.
    forms = {(True, 0): "<i>{}</i>", (False, -1): "<sub>{}</sub>", (False, 0): "{}"}
    runs = text.formula(formula)
    return Markup().join(Markup(forms[run.italic, run.level]).format(run.text) for run in runs)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "svg": lambda picture: Markup(svg_text(picture)),
        "math": _math,
        "count": limits.count_text,
        "word": lambda word: phrases.word_text(word, _LONGEST_WORD),
        "shortened": text.shortened,
        "percent": phrases.percent_text,
    }
    return environment
