"""Content blocks of the report, number formatting, and table rendering as Markdown and LaTeX."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tabulate import DataRow, TableFormat, tabulate

from intellicare.evaluation.disclosure import WITHHELD

MISSING_VALUE = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"
METRIC_NAMES = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "kappa": "Kappa",
    "accuracy": "Accuracy",
    "f1": "Weighted F1",
    "f1_macro": "Macro F1",
    "brier": "Brier",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "net_benefit": "Net benefit",
    "net_benefit_gain": "Net benefit gain",
}
_UNSCALED_DECIMALS = {
    "brier": 3,
    "calibration_slope": 2,
    "calibration_intercept": 2,
    "net_benefit": 3,
    "net_benefit_gain": 3,
    "treat_all": 3,
    "distance": 4,
}
_LATEX_ESCAPES = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",  # after a row's end, a bare * would be read as an option
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "\N{GREEK SMALL LETTER MU}": r"$\mu$",
    "±": r"$\pm$",
    MINUS: "$-$",
    MISSING_VALUE: "--",
}
_MAX_FLOAT_ROWS = 40  # a LaTeX float cannot span pages
_MAX_UNWRAPPED_LENGTH = 60  # characters in a LaTeX cell


class ReportCell(NamedTuple):
    text: str
    detail: str = ""  # an interval or a secondary value, rendered in a smaller font

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


type ReportRow = list[ReportCell | str]


class ReportTable(NamedTuple):
    caption: str
    header: list[str]
    rows: list[ReportRow]
    note: str = ""
    label_column_count: int = 1  # the number of leading text columns
    is_collapsed: bool = False  # rendered in a closed <details> element


class ReportFigure(NamedTuple):
    name: str
    caption: str
    svg: bytes


class ReportCard(NamedTuple):
    title: str
    task: str
    style: str  # a CSS class
    headline: str
    sentences: list[str]
    column_name: str
    rows: list[tuple[ReportCell, ReportCell]]  # a model and its score
    warnings: list[str]
    note: str


type ReportBlock = ReportTable | ReportFigure | list[ReportCard] | str


class ReportSection(NamedTuple):
    title: str
    blocks: list[ReportBlock]


def format_metric(value: float | None, metric: str, signed: bool = False, decimals: int | None = None) -> str:
    """Format `value` as a percentage, as in the paper, unless `metric` is in `_UNSCALED_DECIMALS`."""
    if value is None:
        return MISSING_VALUE
    decimals = _get_decimals(metric, signed) if decimals is None else decimals
    scaled = value if metric in _UNSCALED_DECIMALS else 100 * value
    return f"{scaled:{'+' if signed else ''}z.{decimals}f}".replace("-", MINUS)


def _get_decimals(metric: str, signed: bool) -> int:
    return _UNSCALED_DECIMALS.get(metric, 2 if signed else 1)


def _count_significant_decimals(values: Sequence[float], metric: str, signed: bool) -> int:
    """Return the decimals to print, without the zeros that rounding for publication left in all `values`."""
    decimals = _get_decimals(metric, signed)
    if metric in _UNSCALED_DECIMALS:
        return decimals
    exact_decimals = (
        count for count in range(decimals) if all(value == round(value, count + 2) for value in values)
    )
    return next(exact_decimals, decimals)


def format_estimate(scores: Mapping[str, Any], metric: str, signed: bool = False) -> ReportCell:
    """Return the estimate of `metric`, or its range if `scores` has `_min` and `_max`, with its interval."""
    mean, std, low, high, minimum, maximum = (
        scores.get(metric + suffix) for suffix in ("", "_sd", "_low", "_high", "_min", "_max")
    )
    if mean is None or mean == WITHHELD:
        return ReportCell(mean or MISSING_VALUE)
    is_rounded = len(scores) == 1 or WITHHELD in scores.values()
    if metric == "auroc" and low in (None, WITHHELD) and is_rounded and mean == round(mean, 2):
        return ReportCell(f"about {100 * mean:.0f}")
    interval = [] if low is None or high is None else [low, high]
    decimals = _count_significant_decimals([mean, *interval], metric, signed) if interval else None

    def format_range(bounds: Iterable[float | None]) -> str:
        return " to ".join(format_metric(bound, metric, signed, decimals) for bound in bounds)

    if minimum != maximum:
        return ReportCell(format_range([minimum, maximum]), format_range(interval))
    deviation = "" if std is None else f" ± {format_metric(std, metric)}"
    return ReportCell(format_range([mean]) + deviation, format_range(interval))


def format_count(count: int | str | None) -> str:
    return f"{count:,}" if isinstance(count, int) else count or MISSING_VALUE


def _format_rows(rows: Iterable[Iterable[str]], delimiters: DataRow) -> str:
    """Return escaped `rows` as lines of text, with no padding and no number parsing."""
    table_format = TableFormat(None, None, None, None, delimiters, delimiters, 0, None)
    return tabulate([list(row) for row in rows], tablefmt=table_format, stralign=None, disable_numparse=True)


def escape_markdown(text: ReportCell | str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(str(text).split()))


def render_markdown(table: ReportTable, caption_suffix: str) -> str:
    alignment_row = [
        "---" if index < table.label_column_count else "---:" for index in range(len(table.header))
    ]
    rows = [
        map(escape_markdown, table.header),
        alignment_row,
        *(map(escape_markdown, row) for row in table.rows),
    ]
    body = _format_rows(rows, DataRow("| ", " | ", " |"))
    return (
        "\n\n".join(
            filter(
                None,
                [f"## {escape_markdown(table.caption + caption_suffix)}", body, escape_markdown(table.note)],
            )
        )
        + "\n"
    )


def render_latex(table: ReportTable, caption_suffix: str) -> str:
    """Return `table` as LaTeX that requires the booktabs, adjustbox and longtable packages."""

    def escape(text: ReportCell | str) -> str:
        return " ".join(str(text).split()).translate(str.maketrans(_LATEX_ESCAPES))

    all_rows: list[Sequence[ReportCell | str]] = [table.header, *table.rows]
    lengths = [max(len(str(row[index])) for row in all_rows) for index in range(table.label_column_count)]
    wrapped_width = 0.7 / max(sum(length > _MAX_UNWRAPPED_LENGTH for length in lengths), 1)
    column_spec = "".join(
        rf"p{{{wrapped_width:.2f}\linewidth}}" if length > _MAX_UNWRAPPED_LENGTH else "l"
        for length in lengths
    ) + "r" * (len(table.header) - table.label_column_count)
    header, *rows = _format_rows(
        (map(escape, row) for row in all_rows), DataRow("", " & ", r" \\")
    ).splitlines()
    caption = rf"\caption{{{escape(f'{table.caption}{caption_suffix}. {table.note}')}}}"
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    if table.is_collapsed or len(rows) > _MAX_FLOAT_ROWS:  # may span several pages
        lines = [
            rf"{{\scriptsize\begin{{longtable}}{{{column_spec}}}",
            caption + r" \\",
            *body,
            r"\end{longtable}}",
        ]
    else:
        lines = [r"\begin{table}[htbp]\centering", caption, r"\begin{adjustbox}{max width=\linewidth}"]
        lines += [rf"\begin{{tabular}}{{{column_spec}}}", *body, r"\end{tabular}\end{adjustbox}\end{table}"]
    return "\n".join(lines) + "\n"
