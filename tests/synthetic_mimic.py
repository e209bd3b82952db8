"""Synthetic files in MIMIC-III's layout with MIMIC-IV's rows per stay, for the benchmarks."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.csv

from intellicare.ehr.sources.synthetic import generator

PRESCRIPTIONS_PER_STAY, RESULTS_PER_STAY, LAB_ITEM_COUNT = 37, 150, 800


def write_raw_tables(directory, stay_count, seed=0):
    """Write admissions, codes and laboratory results. Some results depend on the stay's severity."""
    prescription_count = PRESCRIPTIONS_PER_STAY * stay_count
    generator.write_mimic_tables(directory, stay_count, seed=seed, prescription_count=prescription_count)
    frequencies = 1 / np.arange(5, LAB_ITEM_COUNT + 5)
    effects = np.random.default_rng(0).normal(0, 0.3, LAB_ITEM_COUNT)
    rng = np.random.default_rng([seed, 1])
    with gzip.open(directory / "LABEVENTS.csv.gz", "wb", 1) as file:
        for index, (stays, tables) in enumerate(
            generator.iterate_blocks(stay_count, seed, prescription_count)
        ):
            admissions, lengths = tables["ADMISSIONS"], stays.discharged - stays.admitted
            rows = np.repeat(
                np.arange(len(lengths)), rng.poisson(RESULTS_PER_STAY * (lengths / lengths.mean()))
            )
            items = rng.choice(LAB_ITEM_COUNT, len(rows), p=frequencies / frequencies.sum())
            scores = effects[items] * stays.severity[rows] + rng.standard_normal(len(rows))
            columns = {
                "SUBJECT_ID": admissions["subject_id"][rows],
                "HADM_ID": admissions["hadm_id"][rows],
                "ITEMID": 50_000 + items,
                "CHARTTIME": admissions["admittime"][rows] + lengths[rows] * rng.random(len(rows)),
                "VALUENUM": (100 + 15 * scores).round(1),
            }
            pyarrow.csv.write_csv(
                pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=index == 0)
            )
