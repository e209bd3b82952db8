"""Output of result tables as Parquet, or as CSV that is safe to open in a spreadsheet."""

import csv
from pathlib import Path

import pandas as pd
import pyarrow as pa

from intellicare.io.csv_escape import escape_cell
from intellicare.io.files import write_atomically
from intellicare.io.parquet import write_parquet


def write_rows(rows: pd.DataFrame, path: Path) -> None:
    """Write `rows` as Parquet if `path` has that suffix, and otherwise as CSV with formulas escaped."""
    if path.suffix.lower() == ".parquet":
        write_parquet(pa.Table.from_pandas(rows, preserve_index=False), path)
        return
    escaped_columns = {
        name: rows[name].astype("string").map(escape_cell, na_action="ignore").astype("string")
        for name in rows.select_dtypes(["object", "string"])
    }
    with write_atomically(path) as temporary_path:
        # A spreadsheet set to another list separator would split an unquoted cell at ; or a tab.
        rows.assign(**escaped_columns).to_csv(temporary_path, index=False, quoting=csv.QUOTE_NONNUMERIC)
