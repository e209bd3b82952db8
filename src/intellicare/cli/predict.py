from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from intellicare.cli.trained import add_output_options, add_predictor_options

if TYPE_CHECKING:
    import pyarrow as pa

    from intellicare.api import Predictor


@click.command()
@add_predictor_options
@add_output_options(".csv", ".parquet", required=True, help="A .csv or .parquet file.")
@click.option("--model", help="Any trained model. Default: stack, or logistic_codes if INPUT has only codes.")
def predict(
    predictor: Predictor, stays: pa.Table, output_file: Path, model: str | None, **options: Any
) -> None:
    """Score each stay in INPUT."""
    from intellicare.io.spreadsheet import write_rows

    rows = predictor.predict(stays, model, **options)
    model = rows.attrs.pop("model")
    write_rows(rows, output_file)
    click.echo(
        f"Scored {rows['reason'].isna().sum():,} of {len(rows):,} stays with {model}; see {output_file}."
    )
    if unseen_code_count := rows["unseen_codes"].sum():
        affected_stay_count = (rows["unseen_codes"] > 0).sum()
        click.echo(
            f"Codes unseen in training: {unseen_code_count:,}, in {affected_stay_count:,} of the stays "
            "(column unseen_codes)."
        )
    if unscored_count := rows["reason"].notna().sum():
        click.echo(f"Stays with no score: {unscored_count:,} (column reason).")
        for reason, count in rows["reason"].value_counts().items():
            click.echo(f"  {count:,}: {reason}")
