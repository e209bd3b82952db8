"""Convert UCI's "Diabetes 130-US hospitals for years 1999-2008" to a visit table.

RAW_FILE is diabetic_data.csv (https://doi.org/10.24432/C5230J; Clore, Cios, DeShazo and Strack,
CC BY 4.0), plain or compressed. It has patient ids but no dates or procedure codes, and allows the
tasks readmission, hospital_mortality and los.

With --all-columns, the table has every column of the file, and every row has a readmission label, deaths
included. It has no other label, since the disposition and the time in hospital would reveal them.
"""

from pathlib import Path

import click
import pandas as pd

from intellicare.io.files import write_atomically

DIAGNOSIS_COLUMNS = ["diag_1", "diag_2", "diag_3"]
EXPIRED = ["11", "19", "20", "21"]  # discharge dispositions, from IDS_mapping.csv
HOSPICE = ["13", "14"]
NOT_STATED = ["18", "25", "26"]
# The file's identifiers, demographics and outcome, which `convert_encounters` renames.
CONVERTED_COLUMNS = ["encounter_id", "patient_nbr", "gender", "age", "readmitted"]


def restore_zeros(code: str) -> str:
    """Restore the leading zeros of `code`: the file stores 038 as 38.

    A missing trailing zero (250.8 for 250.80) leaves a valid parent code.
    """
    category, dot, subcategory = code.partition(".")
    return (category.zfill(3) if category.isdigit() else category) + dot + subcategory


def convert_encounters(raw: pd.DataFrame) -> pd.DataFrame:
    drugs = raw.loc[:, "metformin":"metformin-pioglitazone"]  # each is No, Steady, Up or Down
    disposition = raw["discharge_disposition_id"]
    has_died = disposition.isin(EXPIRED)
    is_unknown = disposition.isin(NOT_STATED)
    return pd.DataFrame(
        {
            "patient_id": raw["patient_nbr"],
            "visit_id": raw["encounter_id"],
            "age": raw["age"].str.extract(r"(\d+)-", expand=False).astype(int) + 5,  # [70-80) is 75
            "sex": raw["gender"].map({"Male": "male", "Female": "female"}),
            "icd_version": 9,
            "conditions": [
                "|".join(restore_zeros(code) for code in row if code != "?")
                for row in raw[DIAGNOSIS_COLUMNS].to_numpy()
            ],
            "medications": [
                "|".join(drugs.columns[is_prescribed]) for is_prescribed in (drugs != "No").to_numpy()
            ],
            "readmission": (raw["readmitted"] == "<30").astype("Int8").mask(has_died),
            "hospital_mortality": has_died.astype("Int8").mask(is_unknown),
            "los_days": raw["time_in_hospital"],
        }
    )


def convert_all_columns(raw: pd.DataFrame) -> pd.DataFrame:
    disposition = raw["discharge_disposition_id"]
    statuses = dict.fromkeys(EXPIRED, "died") | dict.fromkeys(HOSPICE, "hospice")
    visits = convert_encounters(raw).drop(columns=["hospital_mortality", "los_days"])
    visits["readmission"] = (raw["readmitted"] == "<30").astype(int)
    visits["discharge_status"] = disposition.map(statuses).fillna("other")
    visits["prior_visits"] = raw.loc[:, "number_outpatient":"number_inpatient"].astype(int).sum(axis=1)
    other_columns = raw.drop(columns=CONVERTED_COLUMNS).replace({"?": "", "None": "not measured"})
    other_columns[DIAGNOSIS_COLUMNS] = other_columns[DIAGNOSIS_COLUMNS].map(restore_zeros)
    return visits.join(other_columns)


@click.command(help=__doc__)
@click.argument("raw_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("output_file", metavar="OUT", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--all-columns", is_flag=True, help="Keep every column, for use in data.features.")
def main(raw_file: Path, output_file: Path, all_columns: bool) -> None:
    if output_file.exists() and output_file.samefile(raw_file):
        raise click.ClickException("OUT is the raw file; pass a different path")
    convert = convert_all_columns if all_columns else convert_encounters
    try:
        visits = convert(pd.read_csv(raw_file, dtype=str, keep_default_na=False))
    except (ValueError, KeyError, OSError, EOFError) as error:
        raise click.ClickException(f"cannot read {raw_file} as UCI's diabetic_data.csv: {error}") from None
    with write_atomically(output_file) as temporary_path:
        visits.to_csv(temporary_path, index=False)
    click.echo(f"Wrote {len(visits):,} encounters to {output_file}")


if __name__ == "__main__":
    main()
