"""The report's main tables for a paper: as LaTeX, and as HTML, which Word opens as tables."""

import re
from collections.abc import Iterator

import pandas as pd
from jinja2 import Environment, PackageLoader

from faultline.auditing.blocks import Table
from faultline.report.page import Page

_PREAMBLE = "% These need \\usepackage[T1]{fontenc} and \\usepackage{array,booktabs,longtable}.\n"
_WRAPPED_COLUMN = r">{\raggedright\arraybackslash}p{\dimexpr %.3f\linewidth-2\tabcolsep}"
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"≥": r"$\geq$", "≤": r"$\leq$", "−": "$-$"}
)


def _tables(page: Page) -> Iterator[tuple[str, Table]]:
    for section in page.sections:
        for caption, table in section.paper.items():
            if table.total > len(table.rows):
                caption += f" It has {len(table.rows):,} of the {table.total:,} rows."
            if table.rows:
                yield caption, table


def as_html(page: Page) -> str:
    templates = Environment(
        loader=PackageLoader("faultline.report"), autoescape=True, trim_blocks=True
    )
    return templates.get_template("paper_tables.html").render(tables=_tables(page))


def as_latex(page: Page) -> str:
    return "\n".join([_PREAMBLE, *(_latex_table(*entry) for entry in _tables(page))])


def _latex_text(text: str) -> str:
    """pandas escapes no caption, and no symbol. The braces keep a `[` from opening an option."""
    return "{" + " ".join(text.split()).translate(_LATEX_ESCAPES) + "}"


def _width(cells: list[str]) -> float:
    """In characters: room for the longest word and the gap, and more for long cells."""
    words = [word for cell in cells for word in re.split("[ -]", cell)]
    return max(map(len, words)) + 2 + max(map(len, cells)) / 8


def _latex_table(caption: str, table: Table) -> str:
    """The columns share the line, and their cells wrap."""
    frame = pd.DataFrame(table.rows, columns=table.header)
    widths = [_width([heading, *frame[heading]]) for heading in table.header]
    total = 1.005 * sum(widths)  # so that rounding does not pass the margin
    column_format = "".join(_WRAPPED_COLUMN % (width / total) for width in widths)
    style = frame.style.hide().format(_latex_text).format_index(_latex_text, axis=1)
    body = style.to_latex(
        environment="longtable",
        column_format=column_format,
        hrules=True,
        caption=_latex_text(caption),
    )
    return f"\\begingroup\\footnotesize\\setlength\\tabcolsep{{3pt}}\n{body}\\endgroup\n"
