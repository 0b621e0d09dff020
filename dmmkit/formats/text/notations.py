"""Rewriting the notations in which tables are typed as plain rows of cells.

LaTeX, drawn boxes and lines such as `δ(p, a) = q` get bars between their cells, and a cell loses
its markup. Lines keep their numbers for messages, unless several transitions share a line.
"""

import html
import re

# Lines such as `δ(p, a) = q` and `p --a--> q`, whose three parts are their cells.
_DELTA = re.compile(
    r"(?m)^ *(?:δ|delta|d) ?\(([^,()\n]+),([^()\n]+)\) *(?:=|->|→)(.*[^,;. \n])?.*$"
)
_ARROW = re.compile(r"(?m)^ *((?:-> ?)?\*?\w+) *--? ?([^->\n][^>\n]{0,200}?) ?--?> *(\*?\w+) *$")
_DOUBLED_BARS = re.compile(r"(?m)^\|(?:\|[^|\n]+\|){2,}\|$")  # A wiki's header: ||State||a||b||.
# A string with its label, as in `ab -> 1`, `"ab": yes` or `('ab', True),`.
_PAIRS = (
    re.compile(r"""(?m)^['"]?(\w*)['"]? {0,40}(?:: |[-=]>|→) {0,40}([\w+-]+) *$"""),
    re.compile(r"""(?m)^ *\(['"](\w*)['"], ?(\w+)\),? *$"""),
)
_UNQUOTED_SET = re.compile(r"(?m)(?:^|(?<=,)) *(\{\w+(?:, ?\w+)+\}) *(?=,|$)")
_BOX_DRAWING = range(0x2500, 0x2580)  # Unicode's block of lines and corners.
_BOXES = str.maketrans(dict.fromkeys(_BOX_DRAWING, "-") | dict.fromkeys("│┃║", "|"))
_TEX_SIGNS = {"to": "→", "rightarrow": "→", "Rightarrow": "→", "emptyset": "∅", "varnothing": "∅"}
_TEX_SIGNS |= {"ast": "*", "star": "*", "epsilon": "ε", "varepsilon": "ε", "lambda": "λ"}
_TEX_SIGNS |= {"delta": "δ", "phi": "φ", "times": "x", "checkmark": "✓", "pm": "±"}
_TEX_SIGNS |= {"langle": "⟨", "rangle": "⟩", "backslash": " \\ "}
_ARGUMENT = r"\{((?:\\[{}]|[^{}])*)\}"  # That of a LaTeX command, with no command inside it.
# Markdown, HTML and LaTeX in a cell, each with the text that a reader of the page would see.
_MARKUP = [
    (re.compile(pattern), text)
    for pattern, text in (
        (r"<br ?/?>|\\\\|(?<! )\\ |\\[,;]", " "),  # Line breaks and spaces.
        (r"</?(?:su[bp]|b|i|em|strong|code)>|\\[()]|\\(?:bf|it|tt|rm)\b", ""),  # Fonts.
        (r'([$`"])([^$`"]+)\1', r"\2"),  # Mathematics, code and quotations.
        (r"^\s*(\*\*?)([^\s*](?:.*[^\s\\])?)\1\s*$|\*\*(.+?)\*\*", r"\2\3"),  # Emphasis.
        (r"_\{(\w+)\}", r"_\1"),  # Subscripts.
        (r"(?:\{\})?\^\{?([+*])\}?", r"\1"),  # Raised marks.
        # These commands only style or place the text in their argument.
        (rf"\\(?:text[a-z]*|math[a-z]*|emph|caption|shortstack|makecell){_ARGUMENT}", r"\1"),
        (rf"\\(?:diagbox|backslashbox){_ARGUMENT * 2}", r"\1 \\ \2"),  # A corner that is split.
        (r"\\([{}*_#&\[\]>|])", r"\1"),  # Escaped signs.
    )
]


def with_separators(text: str, head: str) -> tuple[str, list[str]]:
    """Rewrite a table whose first lines (its `head`) show it to be in one of the notations.

    The second result is the header that the notation implies, as `δ(p, a) = q` does, if any.
    """
    for pair in _PAIRS:
        if all(map(pair.fullmatch, head.strip().split("\n"))):
            return pair.sub(r"\1\t\2", text), []
    arrows = [line for line in head.split("\n") if "->" in line or "|" in line]
    are_arrows = arrows and all(map(_ARROW.fullmatch, arrows))
    if are_arrows or _DELTA.search(head):
        text = re.sub(r"(?<=[\w}∅])[,;]? +(?=δ ?\()", "\n", text)  # Each δ gets its own line.
        rewritten = (_ARROW if are_arrows else _DELTA).sub(r"|\1|\2|\3|", text)
        return rewritten, ["from", "symbol", "to"]
    signs = {line.strip()[:2] for line in head.strip().split("\n")}
    if signs in ({"//"}, {"--"}) and "|" in head:  # The table is a comment in Verilog or VHDL.
        return re.sub("(?m)^ *(?://|--)", "", text), []
    if header := _DOUBLED_BARS.search(head):
        return text.replace(header[0], header[0].replace("||", "|")), []
    if re.search(r"\\begin\{(?:tabular|array)|\\hline", head):
        return _latex_with_bars(text), []
    if re.search("[│┃║]|[─━═]{2}", head):
        return text.translate(_BOXES), []
    # In CSV that is typed by hand, a set such as {p,q} lacks the quotation marks that it needs.
    return (_UNQUOTED_SET.sub(r'"\1"', text) if "{" in head and '"' not in head else text), []


def _latex_with_bars(text: str) -> str:
    """Rewrite a LaTeX table with bars. A cell that spans columns is repeated in each of them."""
    environments = r"^.*\\(?:begin|end)\{.*"
    rules = r"\\(?:[hc]line|[a-z]+rule)(?:\(\w+\))?(?:\{.{0,30}?\})?"
    content = r"\{.{0,30}?\}\{(.{0,200}?)\}(?= *&| *\\\\)"  # A span's last two arguments.
    text = re.sub(f"(?m)^ *(?:{rules} *)+$", "---", text)  # Left blank, it would part the table.
    text = re.sub(f"(?m){environments}|{rules}", "", text)
    text = re.sub(r"\\multirow\{.{0,30}?\}" + content, r"\1", text)
    spans = re.compile(r"\\multicolumn\{([1-9])\}" + content)
    text = spans.sub(lambda span: "&".join([span[2]] * int(span[1])), text)
    without_row_ends = re.sub(r"(?m)\\\\(?![^{}\n]*\}).*", "", text)  # One in braces is in a cell.
    return re.sub("(?m)^(.*&.*)$", r"|\1|", without_row_ends).replace("&", "|")


def without_markup(cell: str) -> str:
    if cell.strip().isalnum():
        return cell.strip()
    cell = re.sub(r"\\([A-Za-z]+) ?", lambda name: _TEX_SIGNS.get(name[1], name[0]), cell)
    for pattern, text in _MARKUP * 2:  # The second pass is for markup inside other markup.
        cell = pattern.sub(text, cell)
    return html.unescape(cell).strip()
