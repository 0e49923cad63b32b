"""A table as LaTeX in which names stay text, for pdfLaTeX as well as the Unicode engines."""

import unicodedata
from collections.abc import Sequence

_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_ESCAPES |= {"[": "{[}", "]": "{]}", "*": "{*}"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}
_SYMBOLS = {"±": "pm", "≤": "leq", "≥": "geq", "≈": "approx", "∞": "infty", "ε": "varepsilon"}
_SYMBOLS |= {"ϵ": "epsilon", "λ": "lambda", "Λ": "Lambda", "ϕ": "phi", "φ": "varphi"}
_SYMBOLS |= {
    letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδζηθικμνξπρστυχψω"
}
_SYMBOLS |= {letter: unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΥΦΨΩ"}
_ESCAPES |= {symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()}
# pdfLaTeX's default font encoding lacks these.
_ESCAPES |= {
    mark: rf"{{\ifdefined\Umathchar\else\fontencoding{{T1}}\selectfont\fi {mark}}}"
    for mark in "«»ÐÞðþĄąĐđĘęĮįŊŋŲųǪǫ„\u02db\u201a\u2039\u203a"
}

# pdfLaTeX stops at a character that the document hasn't set up. This prints its number instead.
_FALLBACK = (
    r"\providecommand{\desimchar}[2]{\ifdefined\Umathchar#1\else"
    r"\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi\fi}%"
)


def to_latex(rows: Sequence[Sequence[str]], notes: Sequence[str] = ()) -> str:
    """Return a `tabular` whose header is the first of `rows`, with `notes` as comments above it."""
    header, *body = (" & ".join(map(_escaped, row)) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}", r"\hline", header, r"\hline", *body]
    if any(r"\desimchar{" in line for line in lines):
        lines.insert(0, _FALLBACK)
    comments = (f"% {' '.join(note.split())}" for note in notes)
    return "\n".join([*comments, *lines, r"\hline", r"\end{tabular}", ""])


def _escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _character(mark: str) -> str:
    if mark in _ESCAPES or mark.isascii():
        return _ESCAPES.get(mark, mark)
    return rf"\desimchar{{{mark}}}{{{ord(mark):04X}}}"
