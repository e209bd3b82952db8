"""Convert the 2010 US National Hospital Discharge Survey to a visit table.

RAW_FILE is the public-use file NHDS10.PU.txt (https://www.cdc.gov/nchs/nhds), plain or as .gz, .bz2,
.xz or .zip. It has no patient ids, dates or drugs, so it allows the tasks hospital_mortality and los.

Rows are written in a fixed shuffled order. With the same filter, `--take 20000` and `--skip 20000`
therefore share no discharge.
"""

import hashlib
from pathlib import Path

import click
import pandas as pd

from intellicare.io.files import write_atomically

RECORD_PATTERN = (
    r"10[12][123][ \d]\d[12].{142}"  # year, newborn, age unit, age, sex, and 149 characters in all
)
AGE_UNITS_PER_YEAR = {"1": 1.0, "2": 12.0, "3": 365.25}
MORTALITY_LABELS = {"1": 0, "2": 0, "3": 0, "4": 0, "5": 0, "6": 1}  # by discharge status; 9 is "not stated"


def parse_codes(fields: str, width: int) -> str:
    padded = (fields[start : start + width] for start in range(0, len(fields), width))
    return "|".join(filter(None, (code.strip("- ") for code in padded)))


def convert_records(records: pd.Series) -> pd.DataFrame:
    """Return `records` as a visit table, without the DRG and discharge destination, which leak labels."""
    field = records.str
    is_same_day = field[16] == "0"  # the survey counts these as one day of care
    return pd.DataFrame(
        {
            "visit_id": records.index + 1,
            "age": (field[4:6].astype(int) / field[3].map(AGE_UNITS_PER_YEAR)).round(3),
            "sex": field[6].map({"1": "male", "2": "female"}),
            "icd_version": 9,
            "conditions": field[27:102].apply(parse_codes, width=5),
            "procedures": field[102:134].apply(parse_codes, width=4),
            "hospital_mortality": field[11].map(MORTALITY_LABELS).astype("Int8"),
            "los_days": field[12:16].astype(int).mask(is_same_day, 0),
        }
    )


@click.command(help=__doc__)
@click.argument("raw_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("output_file", metavar="OUT", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--adults-with-procedure", is_flag=True, help="Keep ages 18 and over with a procedure code.")
@click.option("--skip", type=click.IntRange(0), default=0, help="Skip this many rows first.")
@click.option("--take", type=click.IntRange(1), help="Write at most this many rows.")
def main(raw_file: Path, output_file: Path, adults_with_procedure: bool, skip: int, take: int | None) -> None:
    if output_file.exists() and output_file.samefile(raw_file):
        raise click.ClickException("OUT is the raw file; pass a different path")
    try:
        records = pd.read_csv(raw_file, header=None, dtype=str, skip_blank_lines=False)[0].dropna()
    except (ValueError, OSError, EOFError) as error:
        raise click.ClickException(f"cannot read {raw_file} as the NHDS public-use file: {error}") from None
    records = records.str.ljust(149)
    is_valid = records.str.fullmatch(RECORD_PATTERN)
    if not is_valid.all():
        raise click.ClickException(f"{raw_file}, line {is_valid.idxmin() + 1}: not an NHDS 2010 record")

    visits = convert_records(records)
    if adults_with_procedure:
        visits = visits[(visits["age"] >= 18) & (visits["procedures"] != "")]
    visits = visits.sort_values(
        "visit_id", key=lambda ids: ids.map(lambda number: hashlib.sha256(b"%d" % number).hexdigest())
    )
    if skip >= len(visits):
        raise click.ClickException(f"--skip {skip} skips all {len(visits)} rows")
    visits = visits.iloc[skip:].iloc[:take]
    with write_atomically(output_file) as temporary_path:
        visits.to_csv(temporary_path, index=False, float_format="%g")
    click.echo(f"Wrote {len(visits):,} discharges to {output_file}")


if __name__ == "__main__":
    main()
