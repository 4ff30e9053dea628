"""An evaluation's figures as rows of text, for the terminal and the report, and as JSON."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rimline.evaluation.comparison import DETAILS, ERRORS, Comparison, Difference
from rimline.evaluation.statistics import CONFIDENCE, Estimate

if TYPE_CHECKING:
    from rimline.evaluation.boundary_scores import BoundarySummary

Table = list[list[str]]
"""The first row holds the headings."""


def means_table(comparison: Comparison) -> Table:
    means = {label: comparison.means(label) for label in comparison.runs}
    details = [key for key in DETAILS if any(key in row for row in means.values())]
    rows = [
        [
            *(label, f"{len(comparison.images):,}"),
            *(_interval(row[key]) for key in ERRORS),
            *(f"{row[key].mean:.3f}" if key in row else "" for key in details),
        ]
        for label, row in means.items()
    ]
    return [["Run", "Images", *ERRORS.values(), *(DETAILS[key] for key in details)], *rows]


def differences_table(comparison: Comparison) -> Table:
    rows = [
        [
            *(f"{d.first} - {d.second}", ERRORS[d.measure], _interval(d.estimate, "+")),
            *(_probability(d.estimate.p_value), _winner(d) or "neither"),
        ]
        for d in comparison.differences()
    ]
    return [["Pair", "Error", "Difference", "p", "Better at 95%"], *rows] if rows else []


def boundaries_table(summaries: Mapping[str, "BoundarySummary"]) -> Table:
    rows = [
        [label, f"{s.images:,}", f"{s.ods:.3f}", f"{s.ois:.3f}", f"{s.threshold:.2f}"]
        for label, s in summaries.items()
    ]
    return [["Run", "Images", "ODS", "OIS", "ODS threshold"], *rows]


def as_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def contours_record(comparison: Comparison) -> dict[str, Any]:
    runs = [
        {
            "run": label,
            "invalid_polygons": comparison.invalid(label),
            **{key: _fields(value) for key, value in comparison.means(label).items()},
        }
        for label in comparison.runs
    ]
    differences = [
        {
            "runs": [d.first, d.second],
            "measure": d.measure,
            **_fields(d.estimate),
            "p_value": d.estimate.p_value,
            "better": _winner(d),
        }
        for d in comparison.differences()
    ]
    return {"images": len(comparison.images), "runs": runs, "differences": differences}


def boundaries_record(summaries: Mapping[str, "BoundarySummary"]) -> dict[str, Any]:
    return {"runs": [{"run": label, **asdict(summary)} for label, summary in summaries.items()]}


def _fields(estimate: Estimate) -> dict[str, float | None]:
    return {"mean": estimate.mean, "margin": estimate.margin}


def _interval(estimate: Estimate, sign: str = "") -> str:
    margin = "" if estimate.margin is None else f" ± {estimate.margin:.3f}"
    return f"{estimate.mean:{sign}.3f}{margin}"


def _probability(p_value: float | None) -> str:
    return "" if p_value is None else "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _winner(difference: Difference) -> str | None:
    p_value = difference.estimate.p_value
    if p_value is None or p_value >= 1 - CONFIDENCE:
        return None
    return difference.first if difference.estimate.mean < 0 else difference.second
