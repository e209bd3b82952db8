"""Synthetic patients, written as MIMIC-III files and loaded with the MIMIC reader.

Codes and outcomes are both sampled from a patient's disease profile, age and severity. No outcome depends on
a code, a title or a model.
"""

import contextlib
import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.mimic import read_mimic_directory
from intellicare.ehr.sources.synthetic.profiles import CHRONIC_CODES, PROFILES, SEVERE_CODES
from intellicare.io.temporary import create_temporary_directory
from intellicare.tables import ATTRIBUTE_PREFIX, FEATURE_PREFIX, STAYS
from intellicare.terminology import icd

_STAYS_PER_BLOCK = 25_000
_MAX_STAYS_PER_PATIENT = 8
_PACKAGE_COUNT = 80  # NDCs per drug in benchmark files

Rng = np.random.Generator
TableColumns = dict[str, np.ndarray | pa.Array | str | int | None]


class SyntheticStays(NamedTuple):
    patient: np.ndarray
    profile: np.ndarray
    age: np.ndarray
    severity: np.ndarray
    admitted: np.ndarray
    discharged: np.ndarray
    died: np.ndarray


def _sigmoid(logit: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logit))


def _to_timedelta(days: np.ndarray) -> np.ndarray:
    return (days * 1440).astype("timedelta64[m]")


def _sample_stays(rng: Rng, stay_count: int, readmission_offset: float) -> SyntheticStays:
    """Sample `stay_count` stays, patient by patient.

    `readmission_offset` is added to the log-odds of readmission.
    """
    prevalence, mean_age, median_los_days, death_logit, readmission_logit, median_gap_days = np.array(
        [row[:6] for row in PROFILES.values()]
    ).T
    shape = (stay_count, _MAX_STAYS_PER_PATIENT)  # [patients, stays]
    main_profile = rng.choice(len(prevalence), (stay_count, 1), p=prevalence)
    profile = np.where(
        rng.random(shape) < 0.85, main_profile, rng.choice(len(prevalence), shape, p=prevalence)
    )
    age = np.clip(mean_age[main_profile] + 11 * rng.standard_normal((stay_count, 1)), 18.1, 97)
    # Most of a stay's severity is patient-level frailty, so one stay is predictive of the next.
    severity = 0.85 * rng.standard_normal((stay_count, 1)) + 0.5 * rng.standard_normal(shape)
    los_days = median_los_days[profile] * np.exp(0.35 * severity + 0.45 * rng.standard_normal(shape))
    died = rng.random(shape) < _sigmoid(death_logit[profile] + 1.3 * severity + (age - 65) / 30)
    is_readmitted = ~died & (
        rng.random(shape) < _sigmoid(readmission_logit[profile] + 0.5 * severity + readmission_offset)
    )
    gap_days = 0.5 + median_gap_days[profile] * np.exp(-0.6 * severity + 0.9 * rng.standard_normal(shape))
    gap_days = np.where(rng.random(shape) < 0.01, 0.1, np.minimum(gap_days, 2000))  # 1% are transfers
    start_days = np.cumsum(los_days + gap_days, axis=1) - los_days - gap_days
    admitted = np.datetime64("2110-01-01T00:00") + _to_timedelta(
        rng.uniform(0, 30_000, (stay_count, 1)) + start_days
    )
    is_observed: np.ndarray = np.cumsum(~is_readmitted, axis=1) - ~is_readmitted == 0
    patient = np.broadcast_to(np.arange(stay_count)[:, None], shape)
    columns = (
        patient,
        profile,
        age + start_days / 365.25,
        severity,
        admitted,
        admitted + _to_timedelta(los_days),
        died,
    )
    return SyntheticStays(*(column[is_observed][:stay_count] for column in columns))


def _sample_codes(rng: Rng, stays: SyntheticStays, kind_index: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample the stay index and code of each row, most probable code first within a stay.

    `kind_index` indexes `tables.CODE_KINDS`.
    """
    profile_codes = [row.codes[kind_index].split() for row in PROFILES.values()]
    chronic, severe = CHRONIC_CODES[kind_index].split(), SEVERE_CODES[kind_index].split()
    all_codes = sorted({*chronic, *severe}.union(*profile_codes))
    rates = np.full((len(profile_codes) + 2, len(all_codes)), 0.0)  # [profiles + 2, codes]
    for row, codes in zip(rates, (*profile_codes, chronic, severe), strict=True):
        row[np.searchsorted(all_codes, codes)] = 0.7 ** np.arange(len(codes))
    probabilities = (
        (1.0, 0.55, 0.85)[kind_index] * rates[stays.profile]
        + np.outer(0.55 * _sigmoid((stays.age - 55) / 12), rates[-2])
        + np.outer(_sigmoid(2.2 * stays.severity - 2), rates[-1])
        + 0.006
    )  # [stays, codes]
    stay_indices, code_indices = np.nonzero(rng.random(probabilities.shape) < probabilities)
    order = np.lexsort((-probabilities[stay_indices, code_indices], stay_indices))
    return stay_indices[order], np.array(all_codes)[code_indices[order]]


def _add_noise_codes(
    rng: Rng,
    rows: tuple[np.ndarray, np.ndarray],
    noise_codes: list[str],
    stay_count: int,
    rows_per_stay: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Add noise codes with Zipf-like frequencies to `rows`, up to `rows_per_stay` on average."""
    noise_count = max(round(rows_per_stay * stay_count) - len(rows[0]), 0)
    weights = np.random.default_rng(0).permutation(1 / np.arange(10, len(noise_codes) + 10))
    stay_indices = np.append(rows[0], rng.integers(stay_count, size=noise_count))
    codes = np.append(rows[1], rng.choice(noise_codes, noise_count, p=weights / weights.sum()))
    order = np.argsort(stay_indices, kind="stable")
    return stay_indices[order], codes[order]


def _build_tables(
    rng: Rng, stays: SyntheticStays, first_id: int, prescriptions_per_stay: float | None
) -> dict[str, TableColumns]:
    stay_count = len(stays.patient)
    subject_ids, hadm_ids = first_id + stays.patient, first_id + 10**7 + rng.permutation(stay_count)
    admitted, discharged = (times.astype("datetime64[s]") for times in (stays.admitted, stays.discharged))
    is_first_stay = np.diff(stays.patient, prepend=-1) > 0
    age = np.where(stays.age < 90, stays.age, 300)[is_first_stay]  # MIMIC-III de-identifies ages over 89
    birth_dates = (
        (stays.admitted[is_first_stay] - _to_timedelta(age * 365.25))
        .astype("datetime64[D]")
        .astype("datetime64[s]")
    )
    ids: TableColumns = {"subject_id": subject_ids, "hadm_id": hadm_ids}
    tables: dict[str, TableColumns] = {
        "PATIENTS": {
            "subject_id": subject_ids[is_first_stay],
            "gender": rng.choice(["M", "F"], len(birth_dates)),
            "dob": birth_dates,
        }
        | dict.fromkeys(("dod", "dod_hosp", "dod_ssn", "expire_flag")),
        "ADMISSIONS": ids
        | {"admittime": admitted, "dischtime": discharged, "hospital_expire_flag": stays.died.astype(int)}
        | dict.fromkeys(
            ("admission_type", "admission_location", "discharge_location", "insurance"), "UNKNOWN"
        )
        | dict.fromkeys(
            ("language", "religion", "marital_status", "ethnicity", "edregtime", "edouttime", "diagnosis")
        ),
    }
    for kind_index, (name, system, rows_per_stay) in enumerate(
        (("DIAGNOSES_ICD", "ICD9CM", 11), ("PROCEDURES_ICD", "ICD9PROC", 4))
    ):
        stay_indices, codes = _sample_codes(rng, stays, kind_index)
        if prescriptions_per_stay:
            stay_indices, codes = _add_noise_codes(
                rng, (stay_indices, codes), list(icd.load_titles(system)), stay_count, rows_per_stay
            )
        rank = np.arange(len(stay_indices)) - np.searchsorted(stay_indices, stay_indices) + 1
        tables[name] = {
            "subject_id": subject_ids[stay_indices],
            "hadm_id": hadm_ids[stay_indices],
            "seq_num": rank,
            "icd9_code": codes,
        }

    stay_indices, drugs = _sample_codes(rng, stays, 2)
    if prescriptions_per_stay:
        stay_indices, drugs = _add_noise_codes(
            rng, (stay_indices, drugs), np.unique(drugs).tolist(), stay_count, prescriptions_per_stay
        )
    all_drugs = sorted(
        set(" ".join([CHRONIC_CODES[2], SEVERE_CODES[2], *(row.drugs for row in PROFILES.values())]).split())
    )
    package = (
        (rng.random(len(stay_indices)) ** 6 * _PACKAGE_COUNT).astype(int) if prescriptions_per_stay else 0
    )
    # The labeler 99999 keeps these synthetic NDCs from matching a real product.
    ndc = np.where(
        rng.random(len(stay_indices)) < 0.14,
        0,
        99999 * 10**6 + np.searchsorted(all_drugs, drugs) * 100 + package,
    )
    drug_names, dose = pa.array(drugs), rng.integers(1, 200, len(stay_indices)) * 5
    tables["PRESCRIPTIONS"] = (
        {
            "subject_id": subject_ids[stay_indices],
            "hadm_id": hadm_ids[stay_indices],
            "icustay_id": hadm_ids[stay_indices] + 10**7,
        }
        | {"startdate": admitted[stay_indices], "enddate": discharged[stay_indices], "drug_type": "MAIN"}
        | dict.fromkeys(("drug", "drug_name_poe", "drug_name_generic"), drug_names)
        | {"formulary_drug_cd": ndc % 10**6, "gsn": ndc % 10**5, "ndc": ndc, "prod_strength": "1 Tablet"}
        | {
            "dose_val_rx": dose,
            "dose_unit_rx": "mg",
            "form_val_disp": 1,
            "form_unit_disp": "TAB",
            "route": "PO",
        }
    )
    return tables


def _encode_csv(columns: TableColumns, *, include_header: bool) -> pa.Buffer:
    row_count = len(next(column for column in columns.values() if isinstance(column, np.ndarray)))
    arrays = {
        name.upper(): pa.repeat(column, row_count) if isinstance(column, str | int | None) else column
        for name, column in columns.items()
    }
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(arrays), sink, pyarrow.csv.WriteOptions(include_header=include_header))
    return sink.getvalue()


def iterate_blocks(
    stay_count: int, seed: int = 0, prescription_count: int | None = None
) -> Iterator[tuple[SyntheticStays, dict[str, TableColumns]]]:
    """Yield the latent stays and the MIMIC-III tables of each block of stays."""
    rng = np.random.default_rng(seed)
    prescriptions_per_stay = prescription_count / stay_count if prescription_count else None
    for start in range(0, stay_count, _STAYS_PER_BLOCK):
        block = _sample_stays(
            rng,
            min(stay_count - start, _STAYS_PER_BLOCK),
            readmission_offset=-2.1 if prescription_count else 0,
        )
        yield block, _build_tables(rng, block, start + 1, prescriptions_per_stay)


def write_mimic_tables(
    directory: Path, stay_count: int, *, seed: int = 0, prescription_count: int | None = None
) -> None:
    """Write gzipped MIMIC-III tables with `stay_count` admissions to `directory`.

    `prescription_count` makes benchmark files with MIMIC-III's proportions: about 1.27 stays per patient, and
    11 diagnoses and 4 procedures per stay, most of them noise.
    """
    directory.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        files: dict[str, gzip.GzipFile] = {}

        def append_rows(name: str, columns: TableColumns) -> None:
            content = _encode_csv(columns, include_header=name not in files)
            if name not in files:
                files[name] = stack.enter_context(
                    gzip.GzipFile(directory / f"{name}.csv.gz", "wb", 1, mtime=0)
                )
            files[name].write(content)

        for name, system in (("D_ICD_DIAGNOSES", "ICD9CM"), ("D_ICD_PROCEDURES", "ICD9PROC")):
            titles = icd.load_titles(system)
            append_rows(name, {"icd9_code": np.array(list(titles)), "long_title": pa.array(titles.values())})
        for _, source_tables in iterate_blocks(stay_count, seed, prescription_count):
            for name, columns in source_tables.items():
                append_rows(name, columns)


def _sample_categories(stays: pa.Table) -> dict[str, np.ndarray]:
    """Sample the categorical columns from their own random stream. Emergencies are more often fatal."""
    rng, died = np.random.default_rng([0, 2]), stays["died"].to_numpy()
    is_emergency = rng.random(len(stays)) < np.where(died, 0.9, 0.65)
    patients = np.unique(stays["patient_id"].to_numpy(), return_inverse=True)[1]
    return {
        f"{FEATURE_PREFIX}admission_type": np.where(is_emergency, "emergency", "elective"),
        f"{ATTRIBUTE_PREFIX}insurance": rng.choice(["public", "private"], len(stays))[patients],
        f"{ATTRIBUTE_PREFIX}site": rng.choice(list("ABCDEFGH"), len(stays))[patients],
    }


def read(data: DataConfig) -> pa.Table:
    with create_temporary_directory() as directory:
        write_mimic_tables(directory, data.synthetic_stays)
        stays = read_mimic_directory(directory, "mimic3").select(STAYS.names)
    for name, values in _sample_categories(stays).items():
        stays = stays.append_column(name, pa.array(values.tolist(), pa.string()))
    return stays
