"""`intellicare records check`: fail when the records pipeline's scores are worse than those of a revision."""

import os
from pathlib import Path

import click

from intellicare.cli.check import (
    markdown_option,
    parse_metrics,
    report_findings,
    revision_option,
    run_git,
    validate_tolerance,
)
from intellicare.cli.revisions import resolve_commit
from intellicare.cli.study import find_study_root
from intellicare.errors import InputError
from intellicare.evaluation.records_check import compare_scores

SCORES_FILE = Path("pipelines/records/metrics/scores.json")
_FILE_TYPE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@revision_option
@click.option(
    "--scores", "scores_file", type=_FILE_TYPE, help=f"The current scores.  [default: {SCORES_FILE}]"
)
@click.option(
    "--baseline",
    "baseline_file",
    type=_FILE_TYPE,
    help="The file to read at REV.  [default: same as --scores]",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    default=0.02,
    show_default=True,
    help="The largest allowed regression.",
)
@markdown_option
def check(
    revision: str, scores_file: Path | None, baseline_file: Path | None, tolerance: float, as_markdown: bool
) -> None:
    """Compare the records pipeline's scores with those of a git revision or experiment.

    Exits with 1 if a score is worse by more than the tolerance, is missing or has become null, or if the
    split or a benchmark's number of cases has changed.
    """
    validate_tolerance(tolerance)
    scores_file = scores_file or find_study_root() / SCORES_FILE
    if not scores_file.is_file():
        raise InputError(f"{scores_file} does not exist; run `dvc --cd pipelines/records repro` first")
    path = os.path.relpath((baseline_file or scores_file).resolve())
    baseline = run_git(
        f"{revision} has no {path}; commit that file, or set --baseline",
        *("cat-file", "blob", f"{resolve_commit(Path.cwd(), revision)}:./{path}"),
    )
    scores = parse_metrics(scores_file.read_bytes(), str(scores_file))
    findings = compare_scores(parse_metrics(baseline, f"{path} at {revision}"), scores, tolerance)
    report_findings(findings, revision, tolerance, as_markdown, bool(scores.get("synthetic")))
