"""Convert the PhysioNet/CinC Challenge 2012 to a visit table and an event table.

RAW_DIRECTORY has Outcomes-a.txt to Outcomes-c.txt, and set-a to set-c as tar archives or directories
(https://physionet.org/content/challenge-2012/1.0.0/; Silva, Moody, Scott, Celi and Mark, ODC-By 1.0).
The events are written beside OUT: data/icu.csv gets data/icu-events.parquet.

Sets a and b are divided into the training and validation splits, and set c is the test split. The only
task is hospital_mortality. Length_of_stay and Survival are outcomes, and are not written.
"""

import hashlib
import io
import lzma
import tarfile
import zlib
from pathlib import Path

import click
import pandas as pd

from intellicare.io.files import write_atomically

VALID_FRACTION = 0.15  # of sets a and b
UNKNOWN = -1
ICU_TYPES = {1: "coronary care", 2: "cardiac surgery recovery", 3: "medical", 4: "surgical"}
HEIGHT_RANGE = (100, 230)

# Parameter -> description, unit, and the lowest and highest value that is kept. The limits were chosen on
# sets a and b without their outcomes. They remove -1, decimal-point errors and disconnected pressure lines.
PARAMETERS = {
    "Albumin": ("albumin", "g/dL", 0.5, 7),
    "ALP": ("alkaline phosphatase", "IU/L", 1, 10_000),
    "ALT": ("alanine transaminase", "IU/L", 1, 50_000),
    "AST": ("aspartate transaminase", "IU/L", 1, 50_000),
    "Bilirubin": ("bilirubin", "mg/dL", 0.05, 100),
    "BUN": ("blood urea nitrogen", "mg/dL", 1, 300),
    "Cholesterol": ("cholesterol", "mg/dL", 10, 1_000),
    "Creatinine": ("creatinine", "mg/dL", 0.05, 40),
    "DiasABP": ("invasive diastolic blood pressure", "mmHg", 5, 250),
    "FiO2": ("fraction of inspired oxygen", None, 0.2, 1),
    "GCS": ("Glasgow Coma Scale", None, 3, 15),
    "Glucose": ("glucose", "mg/dL", 5, 2_500),
    "HCO3": ("bicarbonate", "mmol/L", 2, 70),
    "HCT": ("hematocrit", "%", 5, 75),
    "HR": ("heart rate", "bpm", 0, 300),
    "K": ("potassium", "mEq/L", 1, 13),
    "Lactate": ("lactate", "mmol/L", 0.1, 40),
    "MAP": ("invasive mean arterial pressure", "mmHg", 10, 250),
    "MechVent": ("mechanical ventilation", None, 0, 1),
    "Mg": ("magnesium", None, 0.2, 12),  # documented as mmol/L, but the median of 2.0 fits mg/dL
    "Na": ("sodium", "mEq/L", 90, 200),
    "NIDiasABP": ("non-invasive diastolic blood pressure", "mmHg", 5, 250),
    "NIMAP": ("non-invasive mean arterial pressure", "mmHg", 10, 250),
    "NISysABP": ("non-invasive systolic blood pressure", "mmHg", 20, 300),
    "PaCO2": ("arterial carbon dioxide pressure", "mmHg", 5, 250),
    "PaO2": ("arterial oxygen pressure", "mmHg", 10, 800),
    "pH": ("arterial pH", None, 6.5, 8),
    "Platelets": ("platelets", "cells/nL", 1, 3_000),
    "RespRate": ("respiratory rate", "bpm", 0, 100),
    "SaO2": ("arterial oxygen saturation", "%", 10, 100),
    "SysABP": ("invasive systolic blood pressure", "mmHg", 20, 300),
    "Temp": ("temperature", "°C", 25, 45),
    "TroponinI": ("troponin I", "µg/L", 0, 200),
    "TroponinT": ("troponin T", "µg/L", 0, 100),
    "Urine": ("urine output", "mL", 0, 10_000),
    "WBC": ("white blood cells", "cells/nL", 0, 1_000),
    "Weight": ("weight", "kg", 20, 400),
}


def read_record_files(directory: Path, set_name: str) -> dict[str, bytes]:
    """Return the content of each file of one set by its stem, which is the record id of a stay."""
    path = directory / f"set-{set_name}"
    if path.is_dir():
        return {file.stem: file.read_bytes() for file in path.rglob("*.txt")}
    archives = [*sorted(directory.glob(f"{path.name}.tar*")), *directory.glob(f"{path.name}.tgz")]
    if not archives:
        raise click.ClickException(f"{directory} has neither {path.name}.tar.gz nor a directory {path.name}")
    with tarfile.open(archives[0], "r|*") as archive:
        return {
            Path(member.name).stem: file.read() for member in archive if (file := archive.extractfile(member))
        }


def read_set(directory: Path, set_name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the outcomes, indexed by record id, and the measurement rows of one set."""
    outcomes = pd.read_csv(directory / f"Outcomes-{set_name}.txt", index_col="RecordID").sort_index()
    files = read_record_files(directory, set_name)
    if missing_count := sum(str(record_id) not in files for record_id in outcomes.index):
        raise click.ClickException(f"set-{set_name} in {directory} lacks {missing_count} record files")
    lines = [files[str(record_id)].split()[1:] for record_id in outcomes.index]
    rows = pd.read_csv(
        io.BytesIO(b"\n".join(map(b"\n".join, lines))),
        names=["time", "code", "value"],
        dtype={"time": "category", "code": "category", "value": float},
    )
    rows["visit_id"] = outcomes.index.repeat(list(map(len, lines)))
    rows["hours"] = rows.pop("time").map(lambda time: int(time[:-3]) + int(time[-2:]) / 60).astype(float)
    return outcomes.assign(set=set_name), rows


def build_events(rows: pd.DataFrame) -> pd.DataFrame:
    parameters = pd.DataFrame.from_dict(PARAMETERS, "index", columns=["description", "unit", "low", "high"])
    rows = rows.astype({"code": str}).join(parameters, on="code")
    is_plausible = rows["value"].between(rows["low"], rows["high"])  # false for the descriptors too
    return rows.loc[is_plausible, ["visit_id", "hours", "code", "value", "unit", "description"]]


def build_visits(outcomes: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    admission_rows = rows[(rows["hours"] == 0) & (rows["value"] != UNKNOWN)].astype({"code": str})
    descriptors = admission_rows.pivot_table("value", "visit_id", "code", "first").reindex(
        index=outcomes.index, columns=["Age", "Gender", "ICUType", "Height", "Weight"]
    )
    height, weight = descriptors["Height"], descriptors["Weight"]
    return pd.DataFrame(
        {
            "patient_id": outcomes.index,  # the data does not say whether two stays are of one patient
            "visit_id": outcomes.index,
            "age": descriptors["Age"],
            "sex": descriptors["Gender"].map({0: "female", 1: "male"}),
            "icu_type": descriptors["ICUType"].map(ICU_TYPES),
            "height": height.where(height.between(*HEIGHT_RANGE)),
            "weight": weight.where(weight.between(*PARAMETERS["Weight"][2:])),
            "saps_i": outcomes["SAPS-I"].mask(outcomes["SAPS-I"] == UNKNOWN),
            "sofa": outcomes["SOFA"].mask(outcomes["SOFA"] == UNKNOWN),
            "challenge_set": outcomes["set"],
            "hospital_mortality": outcomes["In-hospital_death"],
        }
    )


def assign_split(record_id: int, set_name: str) -> str:
    if set_name == "c":
        return "test"
    fraction = int.from_bytes(hashlib.sha256(b"%d" % record_id).digest()[:4]) / 2**32
    return "valid" if fraction < VALID_FRACTION else "train"


@click.command(help=__doc__)
@click.argument("raw_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("output_file", metavar="OUT", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--development", is_flag=True, help="Read only sets a and b, and write no split column.")
def main(raw_directory: Path, output_file: Path, development: bool) -> None:
    if output_file.suffix.lower() != ".csv":
        raise click.ClickException("OUT must be a .csv file")
    try:
        sets = [read_set(raw_directory, set_name) for set_name in ("ab" if development else "abc")]
        visits = pd.concat([build_visits(outcomes, rows) for outcomes, rows in sets])
        events = pd.concat([build_events(rows) for _, rows in sets])
    except (ValueError, KeyError, OSError, EOFError, tarfile.TarError, zlib.error, lzma.LZMAError) as error:
        raise click.ClickException(f"cannot read {raw_directory} as the 2012 challenge: {error}") from None
    if not development:
        visits["split"] = list(map(assign_split, visits["visit_id"], visits["challenge_set"], strict=True))
    events_file = output_file.with_name(f"{output_file.stem}-events.parquet")
    with write_atomically(output_file) as visits_path, write_atomically(events_file) as events_path:
        visits.to_csv(visits_path, index=False, float_format="%g")
        events.to_parquet(events_path, index=False)
    click.echo(f"Wrote {len(visits):,} stays to {output_file} and {len(events):,} events to {events_file}")


if __name__ == "__main__":
    main()
