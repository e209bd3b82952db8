"""Raw tables as typed DuckDB queries, with errors that name file, row and column but quote no value."""

import contextlib
import copy
import glob
import gzip
import itertools
import re
import zlib
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

import duckdb
import pyarrow as pa
from tqdm import tqdm

from intellicare.errors import InputError
from intellicare.io.parts import is_parquet, list_parts, parse_partitions, verify_gzip
from intellicare.io.sheet_reader import split_header

Connection = duckdb.DuckDBPyConnection
_BATCH_ROWS = 500_000
_MAX_HEADER_BYTES = 65_536


class SqlType(NamedTuple):
    sql: str  # converts the text {0} to a value, or to NULL if it is invalid
    expected: str  # describes a valid value in error messages


TEXT = SqlType("{0}", "text")
# A cast alone would round 1.5; pandas writes 12.0 for 12 in a column that has nulls.
INTEGER = SqlType(
    r"CASE WHEN NOT contains({0}, '.') OR regexp_matches({0}, '\.0*\s*$') THEN TRY_CAST({0} AS BIGINT) END",
    "an integer",
)
NUMBER = SqlType("TRY_CAST({0} AS DOUBLE)", "a number with a decimal point, such as 1.5")
BOOLEAN = SqlType("TRY_CAST(replace(trim({0}), '.0', '') AS BOOLEAN)", "0 or 1")
# A cast alone would parse 03/04/21 as the year 3. The first case is a fast path for the second.
TIMESTAMP = SqlType(
    "CASE WHEN {0} LIKE '____-__-__%' AND {0} >= '1' THEN TRY_CAST({0} AS TIMESTAMP) "
    r"WHEN regexp_matches({0}, '^\s*\d\d\d\d[-/]') THEN TRY_CAST({0} AS TIMESTAMP) "
    r"WHEN regexp_matches({0}, '^\d{{8}}$') THEN try_strptime({0}, '%Y%m%d') END",
    "a date such as 2021-03-04 or 2021-03-04 17:30:00",
)


def connect() -> Connection:
    """Return an in-memory DuckDB connection that never writes patient data to a temporary file.

    Large tables are streamed, so no query needs to spill to disk.
    """
    connection = duckdb.connect(config={"temp_directory": "", "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    # Otherwise DuckDB may choose a gzipped file as the build side of a join, and load all of it.
    connection.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'; SET TimeZone = 'UTC'")
    return connection


def quote_literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def build_sex_sql(column: str) -> str:
    """Return a SQL expression that normalizes the text `column` to 'male', 'female' or NULL."""
    text = f"lower(trim({column}))"
    return f"CASE WHEN {text} IN ('m', 'male') THEN 'male' WHEN {text} IN ('f', 'female') THEN 'female' END"


class _ScanFormat(NamedTuple):
    """How to read one file. Consecutive parts with equal formats share one scan."""

    scan_template: str  # a table function call, with FILES in place of the list of paths
    column_sql: dict[str, str]  # SQL for the text of each requested column that the file has
    column_types: list[str]

    def build_scan(self, files: list[Path]) -> str:
        paths = ", ".join(quote_literal(glob.escape(str(file))) for file in files)
        return self.scan_template.replace("FILES", f"[{paths}]")


def _inspect_parquet(connection: Connection, file: Path) -> tuple[list[str], _ScanFormat]:
    scan = "read_parquet(FILES, hive_partitioning = false)"
    relation = connection.sql(f"FROM {_ScanFormat(scan, {}, []).build_scan([file])}")
    aliases = ", ".join(f"column{index}" for index in range(len(relation.columns)))
    column_types = [f"{name} {type_}" for name, type_ in zip(relation.columns, relation.types, strict=True)]
    return relation.columns, _ScanFormat(f"{scan} AS _({aliases})", {}, column_types)


def _inspect_csv(
    file: Path, column_names: Collection[str], is_unquoted_tsv: bool
) -> tuple[list[str], _ScanFormat]:
    # DuckDB's sniffer is not used: it can silently skip malformed leading rows.
    is_gzip = file.suffix.lower() == ".gz"
    with gzip.open(file) if is_gzip else file.open("rb") as stream:
        header_line = re.split(rb"[\r\n]", stream.readline(_MAX_HEADER_BYTES))[0].decode("utf-8-sig")
    delimiter, header = split_header(
        [header_line], lambda cells: sum(cell.strip().lower() in column_names for cell in cells)
    )
    if len(header) < 2:
        raise InputError(f"{file} is empty, or does not start with a row of column names; download it again")
    quote = quote_literal("" if is_unquoted_tsv and delimiter == "\t" else '"')
    columns = {f"column{index}": "VARCHAR" for index in range(len(header))}
    scan = (
        "read_csv(FILES, auto_detect = false, header = true, "
        f"columns = {columns}, delim = '{delimiter}', quote = {quote}, escape = {quote}, "
        rf"nullstr = ['', 'NA', 'NULL', '\N'], compression = '{'gzip' if is_gzip else 'none'}', "
        "hive_partitioning = false)"
    )
    return header, _ScanFormat(scan, {}, [])


class SqlTable:
    """A CSV or Parquet file, or a directory of parts that each have a header.

    `sql` selects the named columns, with NULL for optional ones that a file lacks. With `is_unquoted_tsv`,
    quotes in a tab-separated file are literal text, as in OHDSI's vocabulary download. `row_filter` is a
    column and a SQL predicate on it, such as ("itemid", "IN (1, 2)"); only matching rows are parsed further.

    DuckDB verifies no gzip checksum, so the constructor does. With `is_streamed`, `stream` does so instead,
    concurrently with its query, and `sql` must be read only through `stream`.
    """

    def __init__(
        self,
        connection: Connection,
        file: Path,
        required: dict[str, SqlType],
        optional: dict[str, SqlType] | None = None,
        *,
        is_unquoted_tsv: bool = False,
        is_streamed: bool = False,
        row_filter: tuple[str, str] | None = None,
    ) -> None:
        self.connection, self.file, self._row_filter = connection, file, row_filter
        self._types = required | (optional or {})
        self._unverified_parts = list_parts(file)
        self._formats = {
            part: self._inspect_part(part, required, is_unquoted_tsv) for part in self._unverified_parts
        }
        if not is_streamed:
            self._verify_checksums()
        queries = [
            self._build_query(file_format, list(parts))
            for file_format, parts in itertools.groupby(self._formats, self._formats.__getitem__)
        ]
        self.sql = f"({' UNION ALL '.join(queries)})"

    def has_column(self, name: str) -> bool:
        return any(name in file_format.column_sql for file_format in self._formats.values())

    def copy_with_rows(self, name: str, rows: pa.Table) -> Self:
        """Return a copy whose `sql` selects `rows`, which were read from the file, as the view `name`."""
        self.connection.register(name, rows)
        table = copy.copy(self)
        table.sql = name
        return table

    def _verify_checksums(self) -> None:
        for part in self._unverified_parts:
            verify_gzip(part)
        self._unverified_parts = []

    def _inspect_part(self, part: Path, required: dict[str, SqlType], is_unquoted_tsv: bool) -> _ScanFormat:
        with self._translate_errors(part):
            header, file_format = (
                _inspect_parquet(self.connection, part)
                if is_parquet(part)
                else _inspect_csv(part, self._types, is_unquoted_tsv)
            )
        names = [name.strip().lower() for name in header]
        partitions = {
            name.lower(): "NULL::VARCHAR" if value is None else quote_literal(value)
            for name, value in parse_partitions(part.relative_to(self.file)).items()
        }
        column_sql = {}
        for name in self._types:
            if names.count(name) > 1:
                raise InputError(f"{part} has two columns named {name}; remove one")
            if name in names:
                column_sql[name] = f"column{names.index(name)}::VARCHAR"
            elif name in partitions:
                column_sql[name] = partitions[name]
            elif name in required:
                raise InputError(
                    f"{part} has no column {name} in its first row; check data.source and the file's header"
                )
        return file_format._replace(column_sql=column_sql)

    def _build_query(self, file_format: _ScanFormat, parts: list[Path]) -> str:
        values = {}
        for name, column_type in self._types.items():
            text = file_format.column_sql.get(name, "NULL::VARCHAR")
            value = column_type.sql.format(text)
            if column_type is not TEXT:
                value = f"coalesce({value}, CASE WHEN trim({text}) <> '' THEN error('column <{name}>') END)"
            values[name] = value
        columns = ", ".join(f"{value} AS {quote_identifier(name)}" for name, value in values.items())
        where = f" WHERE {values[self._row_filter[0]]} {self._row_filter[1]}" if self._row_filter else ""
        return f"SELECT {columns} FROM {file_format.build_scan(parts)}{where}"

    def _build_parse_error(self, part: Path, name: str) -> InputError:
        file_format, column_type = self._formats[part], self._types[name]
        [(row,)] = self.connection.sql(
            f"SELECT row FROM (SELECT row_number() OVER () AS row, {file_format.column_sql[name]} AS text "
            f"FROM {file_format.build_scan([part])}) "
            f"WHERE trim(text) <> '' AND ({column_type.sql.format('text')}) IS NULL LIMIT 1"
        ).fetchall()
        return InputError(f"{part}, data row {row}, column {name}: expected {column_type.expected}")

    def _validate_parts(self) -> None:
        """Scan each part separately, so that the InputError names the part and its row."""
        for part, file_format in self._formats.items():
            with self._translate_errors(part):
                query = self._build_query(file_format, [part])
                self.connection.sql(f"SELECT count(COLUMNS(*)) FROM ({query})").fetchall()

    @contextlib.contextmanager
    def _translate_errors(self, part: Path | None = None) -> Iterator[None]:
        file = part or self.file
        # DuckDB's messages quote the row's values, so only the line number or column name is reported.
        try:
            yield
        except gzip.BadGzipFile:
            raise InputError(f"{file} is damaged or not a gzip file; download or export it again") from None
        except UnicodeDecodeError:
            raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from None
        except (PermissionError, duckdb.OutOfMemoryException) as error:
            raise InputError(f"cannot read {file}: {str(error).splitlines()[0]}") from None
        except duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException:
            raise  # a bug in the query, not in the input
        except (duckdb.Error, OSError, EOFError, zlib.error) as error:
            if file.is_dir():
                self._validate_parts()
            elif column_match := re.search(r"Invalid Input Error: column <(\w+)>", str(error)):
                raise self._build_parse_error(file, column_match[1]) from None
            if "Invalid unicode" in str(error):
                raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from None
            if line_match := re.search(r"CSV Error on Line: (\d+)", str(error)):
                raise InputError(
                    f"{file}, line {line_match[1]}: the row does not fit the header; "
                    "the file is truncated or has invalid quoting, so download or export it again"
                ) from None
            message = "is truncated, damaged or has mixed line endings"
            raise InputError(f"{file} {message}; download or export it again") from None

    def load(self, name: str, *, key: str | None = None, non_null_columns: tuple[str, ...] = ()) -> None:
        """Copy a small table into the in-memory table `name`, dropping rows that are entirely null.

        Raise InputError if `key` is not unique, or if `key` or a `non_null_columns` column has a null.
        """
        with self._translate_errors():
            self.connection.execute(f"CREATE OR REPLACE TABLE {name} AS {self.sql}")
        all_null_condition = " AND ".join(f"{quote_identifier(column)} IS NULL" for column in self._types)
        self.connection.execute(f"DELETE FROM {name} WHERE {all_null_condition}")
        for column in (key, *non_null_columns) if key else non_null_columns:
            self.reject_rows(f"SELECT rowid FROM {name} WHERE {column} IS NULL", f"{column} is empty")
        if key:
            self.reject_rows(
                f"SELECT max(rowid) FROM {name} GROUP BY {key} HAVING count(*) > 1",
                f"{key} repeats an earlier row's",
            )

    def reject_rows(self, rowid_query: str, message: str) -> None:
        """Raise InputError with `message` if `rowid_query` returns any rowid of the loaded table."""
        [(rowid,)] = self.connection.sql(f"SELECT min(COLUMNS(*)) FROM ({rowid_query})").fetchall()
        if rowid is not None:
            numbering_note = " (counted over the parts in name order)" if self.file.is_dir() else ""
            raise InputError(
                f"{self.file}, data row {rowid + 1}{numbering_note}: {message}; correct or remove the row"
            )

    def fetch(self, query: str | None = None) -> list[tuple]:
        """Return the rows of `query`, which selects from `sql`; by default all rows of the table."""
        with self._translate_errors():
            return self.connection.sql(query or self.sql).fetchall()

    def stream(self, query: str) -> Iterator[pa.RecordBatch]:
        """Yield the result of `query`, which selects from `sql`, in record batches."""
        with ThreadPoolExecutor(1) as executor:
            verification = executor.submit(self._verify_checksums)
            try:
                yield from self._read_batches(query)
            finally:
                verification.result()  # a checksum error supersedes the parse error that it caused

    def _read_batches(self, query: str) -> Iterator[pa.RecordBatch]:
        bar_format = "{l_bar}{bar}| {elapsed}<{remaining}"
        with (
            self._translate_errors(),
            tqdm(desc=self.file.name, total=100, delay=5, bar_format=bar_format) as progress,
        ):
            pending: list[pa.RecordBatch] = []  # merged, to amortize the caller's per-batch overhead
            for batch in self.connection.sql(query).to_arrow_reader():
                progress.update(max(self.connection.query_progress() - progress.n, 0))
                pending.append(batch)
                if sum(map(len, pending)) >= _BATCH_ROWS:
                    yield pa.concat_batches(pending)
                    pending = []
            if pending:
                yield pa.concat_batches(pending)
            progress.update(100 - progress.n)
