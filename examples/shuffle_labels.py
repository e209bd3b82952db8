"""Add randomly permuted labels to a visit table, as a check for leakage and false-positive results."""

from pathlib import Path

import click
import numpy as np
import pandas as pd

PERMUTATION_COUNT = 8


@click.command()
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("output_file", metavar="OUT", type=click.Path(dir_okay=False, path_type=Path))
def main(table: Path, output_file: Path) -> None:
    """Copy the CSV file TABLE to OUT with the columns shuffled_1 to shuffled_8.

    Each column is a random permutation of the label `los_days > median`.
    """
    stays = pd.read_csv(table, dtype=str, keep_default_na=False)
    if "los_days" not in stays:
        raise click.ClickException(f"{table} has no column los_days")
    days = pd.to_numeric(stays["los_days"], errors="coerce")
    is_long_stay, rng = (days > days.median()).astype(int).to_numpy(), np.random.default_rng(0)
    labels = {f"shuffled_{index + 1}": rng.permutation(is_long_stay) for index in range(PERMUTATION_COUNT)}
    stays.assign(**labels).to_csv(output_file, index=False)


if __name__ == "__main__":
    main()
