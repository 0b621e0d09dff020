"""Users' text as LaTeX that prints it and does nothing else."""

import re
import unicodedata

from dmmkit.drawing import text

_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "-,[]*"},  # Bare, they make ligatures.
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}", "`": r"\textasciigrave{}", "‘": "`", "’": "'", "–": "--",
    "…": r"\dots{}", "ū": r"\={u}",
}  # fmt: skip
_SIGNS = {
    "ε": r"\varepsilon", "−": "-", "×": r"\times", "·": r"\cdot", "¬": r"\neg", "∧": r"\wedge",
    "∨": r"\vee", "⊕": r"\oplus", "→": r"\to", "←": r"\gets", "↔": r"\leftrightarrow",
    "↑": r"\uparrow", "↓": r"\downarrow", "∅": r"\emptyset", "⊥": r"\bot", "⊤": r"\top",
    "′": "'", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "λ": r"\lambda", "Λ": r"\Lambda",
}  # fmt: skip
_GREEK = "αβγδζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"


def tex(words: text.Words) -> str:
    """Italic runs, subscripts and superscripts are set as mathematics, and the rest as text."""
    parts = []
    for run in text.spans(words):
        plain = "".join(map(_character, run.text))
        if run.level:  # It is -1 for a subscript, and 1 for a superscript.
            is_math = re.fullmatch(r"[k\d−+, ]*", run.text)
            index = run.text.replace("−", "-") if is_math else rf"\mbox{{{plain}}}"
            parts.append(f"${'_' if run.level < 0 else '^'}{{{index}}}$")
        elif run.italic:
            name = plain if len(plain) == 1 else rf"\mathit{{{plain}}}"  # A word is no product.
            parts.append(r"$\bar{u}$" if run.text == "ū" else f"${name}$")
        else:
            parts.append(plain)
    # An index joins the formula before it, so `$q$$_{1}$` becomes `$q_{1}$`.
    return re.sub(r"(?<!\\)\$\$(?=[_^])", "", "".join(parts))


def _character(character: str) -> str:
    if character in _GREEK:
        _, case, _, name = unicodedata.name(character).lower().split()  # "greek small letter pi"
        return f"$\\{name.title() if case == 'capital' else name}$"
    return f"${_SIGNS[character]}$" if character in _SIGNS else _ESCAPES.get(character, character)
