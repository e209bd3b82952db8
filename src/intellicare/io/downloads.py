"""Downloads of the open data sets, the code maps and the labelled corpora from their publishers."""

import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import httpx
from tqdm import tqdm

from intellicare.errors import InputError
from intellicare.io.hashing import hash_file
from intellicare.io.parts import verify_gzip
from intellicare.io.temporary import create_temporary_directory

CHECKSUMS_FILE = "SHA256SUMS.txt"
MAX_BYTES = 2**29  # per file; the largest published file is a few tens of megabytes
MAX_MEMBERS = 10_000  # per archive; MAX_BYTES also limits the total size of its members


class Download(NamedTuple):
    base_url: str  # the URL of the directory that contains `files`
    files: tuple[str, ...]
    has_checksums: bool  # whether the publisher provides CHECKSUMS_FILE
    terms: str
    parameter_overrides: dict[
        str, str
    ]  # the parameter overrides that select the download; {} is the output directory
    member_patterns: tuple[str, ...] = ()  # if `files` are zip archives, the names to extract
    verify_directory: Callable[[Path], bool] | None = None  # used if there are no checksums
    experiment: tuple[str, str] | None = None  # the named experiment for it, and its --data; {} as above


def _create_demo_download(base_url: str, source: str, path_template: str, table_names: str) -> Download:
    files = ("LICENSE.txt", *map(path_template.format, table_names.split()))
    terms = f"Open Database License 1.0 (LICENSE.txt); cite it as {base_url.replace('files', 'content')} asks"
    return Download(base_url, files, True, terms, {"data.source": source, "data.path": "{}"})


def _has_rows(path: Path, header_start: bytes, row_count: int) -> bool:
    lines = path.read_bytes().strip().splitlines() if path.is_file() else []
    return len(lines) == 1 + row_count and lines[0].startswith(header_start)


def _verify_physionet2012(directory: Path) -> bool:
    for set_name in "abc":
        verify_gzip(directory / f"set-{set_name}.tar.gz")
    return all(_has_rows(directory / f"Outcomes-{set_name}.txt", b"RecordID,", 4_000) for set_name in "abc")


DOWNLOADS = {
    "mimic3-demo": _create_demo_download(
        "https://physionet.org/files/mimiciii-demo/1.4/",
        "mimic3",
        "{}.csv",
        "PATIENTS ADMISSIONS DIAGNOSES_ICD PROCEDURES_ICD PRESCRIPTIONS D_ICD_DIAGNOSES D_ICD_PROCEDURES "
        "LABEVENTS D_LABITEMS CHARTEVENTS",
    ),
    "mimic4-demo": _create_demo_download(
        "https://physionet.org/files/mimic-iv-demo/2.2/",
        "mimic4",
        "{}.csv.gz",
        "hosp/patients hosp/admissions icu/chartevents hosp/labevents hosp/d_labitems hosp/omr "
        "hosp/diagnoses_icd hosp/procedures_icd "
        "hosp/prescriptions hosp/d_icd_diagnoses hosp/d_icd_procedures",
    ),
    "eicu-demo": _create_demo_download(
        "https://physionet.org/files/eicu-crd-demo/2.0.1/",
        "eicu",
        "{}.csv.gz",
        "patient hospital apachePatientResult apacheApsVar diagnosis treatment medication infusiondrug "
        "admissionDx pastHistory lab vitalAperiodic vitalPeriodic nurseCharting",
    )._replace(experiment=("eicu", "{}")),
    "physionet2012": Download(
        "https://physionet.org/files/challenge-2012/1.0.0/",
        tuple(name for set_name in "abc" for name in (f"set-{set_name}.tar.gz", f"Outcomes-{set_name}.txt")),
        False,
        "ODC-By 1.0; cite it as https://physionet.org/content/challenge-2012/1.0.0/ asks",
        {},
        verify_directory=_verify_physionet2012,
        experiment=("physionet2012", "{}"),
    ),
    "diabetes": Download(
        "https://archive.ics.uci.edu/static/public/296/",
        ("diabetes+130-us+hospitals+for+years+1999-2008.zip",),
        False,
        "CC BY 4.0; cite Clore, Cios, DeShazo and Strack (2014), https://doi.org/10.24432/C5230J",
        {},
        member_patterns=("diabetic_data.csv",),
        verify_directory=lambda directory: _has_rows(
            directory / "diabetic_data.csv", b"encounter_id,", 101_766
        ),
        experiment=("diabetes-full", "{}/diabetic_data.csv"),
    ),
    "code-maps": Download(
        "https://storage.googleapis.com/pyhealth/resource/",
        (
            "ICD9CM_to_CCSCM.csv",
            "ICD10CM_to_CCSCM.csv",
            "ICD9PROC_to_CCSPROC.csv",
            "ICD10PROC_to_CCSPROC.csv",
            "NDC_to_ATC.csv",
            "CCSCM.csv",
            "CCSPROC.csv",
            "ATC.csv",
            "ICD9CM.csv",
            "ICD9PROC.csv",
        ),
        False,
        "PyHealth's tables; ATC is the WHO Collaborating Centre's and may not be redistributed commercially",
        {"data.code_maps": "{}"},
    ),
}


def fetch_download(download: Download, output_directory: Path, mirror: str | None = None) -> int:
    """Download the files into `output_directory`, and return their count.

    No file is moved there until all are complete and verified, and no existing file is changed.
    """
    if output_directory.exists() and not output_directory.is_dir():
        raise InputError(f"{output_directory} is not a directory; choose another --out")
    base_url = (mirror or download.base_url).rstrip("/")
    # Stage on the file system of `output_directory`, so that each rename is atomic.
    existing_ancestor = next(
        directory
        for directory in (output_directory, *output_directory.absolute().parents)
        if directory.is_dir()
    )
    with (
        create_temporary_directory(existing_ancestor) as temporary_directory,
        httpx.Client(follow_redirects=True, timeout=60, headers={"Accept-Encoding": "identity"}) as client,
    ):
        staging_directory = temporary_directory / "files"
        checksums = (
            _fetch_checksums(client, base_url, download, temporary_directory / CHECKSUMS_FILE)
            if download.has_checksums
            else {}
        )
        names = []
        for name in download.files:
            url = f"{base_url}/{name}"
            if download.member_patterns:
                _download_file(client, url, archive := temporary_directory / "archives" / name)
                names += _extract_archive(archive, download.member_patterns, staging_directory, url)
                continue
            names.append(name)
            if name not in checksums or not _is_downloaded(output_directory / name, checksums[name]):
                _download_file(client, url, staging_directory / name)
                if not download.verify_directory:
                    _verify_file(staging_directory / name, checksums.get(name), url)
        if download.verify_directory and not download.verify_directory(staging_directory):
            raise InputError(f"{base_url} did not return the published data; check the URL or the proxy")
        new_names = [
            name
            for name in dict.fromkeys(names)
            if (staging_directory / name).exists()
            and not _is_downloaded(output_directory / name, hash_file(staging_directory / name))
        ]
        if output_directory.exists():
            for name in new_names:
                (output_directory / name).parent.mkdir(exist_ok=True)
                (staging_directory / name).rename(output_directory / name)
        else:
            output_directory.parent.mkdir(parents=True, exist_ok=True)
            staging_directory.rename(output_directory)
    return len(names)


def _extract_archive(archive: Path, patterns: tuple[str, ...], directory: Path, url: str) -> list[str]:
    """Extract the members that match `patterns` into `directory`, and return their names.

    Members keep only their base name and links become regular files, so nothing is written outside
    `directory`.
    """
    directory.mkdir(exist_ok=True)
    try:
        with zipfile.ZipFile(archive) as zip_file:
            # zipfile reads at most the declared size of a member.
            members = zip_file.infolist()
            if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > MAX_BYTES:
                raise InputError(
                    f"{url} unpacks to over the limit of {MAX_BYTES:,} bytes or {MAX_MEMBERS:,} files; "
                    "check the URL"
                )
            members_by_name = {
                PurePosixPath(member.filename.replace("\\", "/")).name: member for member in members
            }
            names = [
                name
                for name in members_by_name
                if name[:1].isalnum() and any(map(Path(name).match, patterns))
            ]
            for name in names:
                with zip_file.open(members_by_name[name]) as source, (directory / name).open("wb") as file:
                    shutil.copyfileobj(source, file)
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError:
        raise InputError(f"{url} is not a valid zip archive; check the URL or the proxy") from None
    return names


def _is_downloaded(path: Path, checksum: str) -> bool:
    if not path.exists(follow_symlinks=False):
        return False
    if path.is_file() and hash_file(path) == checksum:
        return True
    raise InputError(
        f"{path} differs from the publisher's file and was not overwritten; move it or choose another --out"
    )


def _fetch_checksums(client: httpx.Client, base_url: str, download: Download, path: Path) -> dict[str, str]:
    _download_file(client, f"{base_url}/{CHECKSUMS_FILE}", path)
    lines = (line.split() for line in path.read_text("utf-8", "replace").splitlines())
    checksums = {line[1].removeprefix("*"): line[0].lower() for line in lines if len(line) == 2}
    for name in download.files:
        if name not in checksums:
            raise InputError(
                f"{base_url}/{CHECKSUMS_FILE} has no checksum for {name}; check the URL or the proxy"
            )
    return checksums


def _download_file(client: httpx.Client, url: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with client.stream("GET", url) as response, path.open("wb") as file:
            if response.status_code != httpx.codes.OK:
                raise InputError(
                    f"{url} returned HTTP {response.status_code}; check the URL, or use --mirror"
                )
            content_length = response.headers.get("Content-Length", "")
            total_bytes = int(content_length) if content_length.isdecimal() else None
            # Some servers send a .gz file with Content-Encoding: gzip; its checksum is of the raw bytes.
            chunks = response.iter_raw() if path.suffix == ".gz" else response.iter_bytes()
            with tqdm(desc=path.name, total=total_bytes, unit="B", unit_scale=True, leave=False) as progress:
                for chunk in chunks:
                    progress.update(file.write(chunk))
                    if max(file.tell(), total_bytes or 0) > MAX_BYTES:
                        raise InputError(f"{url} is over the limit of {MAX_BYTES:,} bytes; check the URL")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"cannot download {url}: {error}; try again, or use --mirror") from None


def _verify_file(path: Path, checksum: str | None, url: str) -> None:
    if checksum is not None:
        if hash_file(path) != checksum:
            raise InputError(f"{url} does not match its checksum, so no file was saved; try again")
        return
    # Without a checksum, the header distinguishes a code map from a proxy's sign-in page.
    expected_columns = path.stem.split("_to_") if "_to_" in path.stem else ["code", "name"]
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = file.readline(1000).strip().replace('"', "").split(",")
    if not set(expected_columns) <= set(header):
        raise InputError(
            f"{url} lacks the columns {' and '.join(expected_columns)}; check the URL or the proxy"
        )
