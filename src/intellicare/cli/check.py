"""`intellicare check`: fail when the working tree's metrics are worse than those of a git revision."""

import json
import math
import os
import subprocess
from pathlib import Path
from typing import Any

import click
from tabulate import SEPARATING_LINE, DataRow, Line, TableFormat, tabulate

from intellicare.cli.revisions import resolve_commit
from intellicare.cli.study import find_study_root, load_study_params
from intellicare.errors import InputError
from intellicare.evaluation.disclosure import is_finite_number
from intellicare.evaluation.regression_check import (
    CheckResult,
    MetricsFiles,
    compare_metrics,
)

_DIRECTORY_TYPE = click.Path(file_okay=False, path_type=Path)
_MARKDOWN_ROW = DataRow("| ", " | ", " |")
_MARKDOWN_FORMAT = TableFormat(
    None, Line("| ", "-", " | ", " |"), None, None, _MARKDOWN_ROW, _MARKDOWN_ROW, 0, None
)

revision_option = click.option(
    "--against",
    "revision",
    default="HEAD",
    show_default=True,
    metavar="REV",
    help="The baseline git revision or DVC experiment.",
)
markdown_option = click.option("--markdown", "as_markdown", is_flag=True, help="Print the table as Markdown.")


@click.command()
@revision_option
@click.option(
    "--metrics",
    "metrics_directory",
    type=_DIRECTORY_TYPE,
    help="The directory of current metrics.  [default: the study's metrics]",
)
@click.option(
    "--baseline",
    "baseline_directory",
    type=_DIRECTORY_TYPE,
    help="The directory to read at REV.  [default: same as --metrics]",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    help="The largest allowed regression.  [default: check.tolerance]",
)
@markdown_option
def check(
    revision: str,
    metrics_directory: Path | None,
    baseline_directory: Path | None,
    tolerance: float | None,
    as_markdown: bool,
) -> None:
    """Compare the current metrics with those of a git revision or experiment.

    Exits with 1 if a metric is worse by more than the tolerance, is missing or has become null, or
    if the cohort or the split has changed.
    """
    tolerance = load_study_params().check.tolerance if tolerance is None else tolerance
    validate_tolerance(tolerance)
    metrics_directory = metrics_directory or find_study_root() / "metrics"
    current_metrics = {
        file.stem: parse_metrics(file.read_bytes(), str(file)) for file in metrics_directory.glob("*.json")
    }
    if not current_metrics:
        raise InputError(f"{metrics_directory} contains no metrics; run `dvc repro` first")
    findings = compare_metrics(
        _read_committed_metrics(revision, baseline_directory or metrics_directory), current_metrics, tolerance
    )

    is_synthetic = current_metrics.get("data", {}).get("source") == "synthetic"
    report_findings(findings, revision, tolerance, as_markdown, is_synthetic)


def validate_tolerance(tolerance: float) -> None:
    if not math.isfinite(tolerance):
        raise InputError("--tolerance must be a finite number")


def report_findings(
    findings: list[CheckResult], revision: str, tolerance: float, as_markdown: bool, is_synthetic: bool
) -> None:
    """Print the changed metrics and the outcome. Exit with status 1 if a check has failed."""
    failure_count = sum(finding.has_failed for finding in findings)
    changed_findings = [finding for finding in findings if finding.status not in ("same", "within tolerance")]
    if changed_findings:
        click.echo(
            _format_findings(
                sorted(changed_findings, key=lambda finding: not finding.has_failed), as_markdown
            )
            + "\n"
        )
    outcome = (
        f"FAILED: {failure_count} of {len(findings)} checks"
        if failure_count
        else f"Passed {len(findings)} checks"
    )
    note = " The data is synthetic." if is_synthetic else ""
    click.echo(f"{outcome} against {revision}, with a tolerance of {tolerance:g}.{note}")
    if failure_count:
        raise SystemExit(1)


def parse_metrics(content: bytes, name: str) -> dict[str, Any]:
    try:
        values = json.loads(content)
    except ValueError:
        values = None
    if not isinstance(values, dict):
        raise InputError(f"{name} is not a metrics file; `dvc repro` regenerates it")
    return values


def run_git(error_message: str, *arguments: str) -> bytes:
    process = subprocess.run(["git", *arguments], capture_output=True)
    if process.returncode:
        raise InputError(error_message)
    return process.stdout


def _read_committed_metrics(revision: str, directory: Path) -> MetricsFiles:
    commit = resolve_commit(Path.cwd(), revision)
    relative_path = os.path.relpath(directory.resolve())
    tree = f"{commit}:./{relative_path}"
    no_metrics_message = (
        f"{revision} has no metrics in {relative_path}; commit that directory, or set --baseline"
    )
    listing = run_git(no_metrics_message, "ls-tree", "--full-tree", "--name-only", "-z", tree)
    file_names = [Path(name) for name in os.fsdecode(listing).split("\0") if name.endswith(".json")]
    if not file_names:
        raise InputError(no_metrics_message)
    return {
        name.stem: parse_metrics(
            run_git(no_metrics_message, "cat-file", "blob", f"{tree}/{name}"), f"{name} at {revision}"
        )
        for name in file_names
    }


def _format_findings(findings: list[CheckResult], as_markdown: bool) -> str:
    rows: list[tuple[str, ...]] = [("Metric", "Before", "After", "Change", "Status")]
    for finding in findings:
        metric_name, before, after, status = finding
        change = f"{after - before:+.4f}" if is_finite_number(before) and is_finite_number(after) else ""
        values = (
            f"{value:.4f}" if is_finite_number(value) else str(value or "-") for value in (before, after)
        )
        cells = (
            f"`{metric_name}`" if as_markdown else metric_name,
            *values,
            change,
            status.upper() if finding.has_failed else status,
        )
        rows.append(cells)
    if as_markdown:
        return tabulate(
            [rows[0], SEPARATING_LINE, *rows[1:]], tablefmt=_MARKDOWN_FORMAT, disable_numparse=True
        )
    return tabulate(rows, tablefmt="plain", disable_numparse=True)
