"""`intellicare fetch` against a server on the loopback interface."""

import gzip
import hashlib
import http.server
import io
import re
import threading
import types
import zipfile

import pytest
import support
from click.testing import CliRunner

from intellicare.cli import main
from intellicare.ehr import locate
from intellicare.io import downloads
from intellicare.records.training.corpora.downloads import CORPORA
from intellicare.terminology.code_map_files import list_code_map_files

DEMO_FILES = downloads.DOWNLOADS["mimic4-demo"].files
LAST_FILE = DEMO_FILES[-1]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server for `files` (initially a synthetic demo) that sends half of each of `truncated_names`."""
    files = {name: gzip.compress(name.encode()) for name in (*DEMO_FILES, "hosp/emar.csv.gz")}
    checksums = "".join(f"{hashlib.sha256(body).hexdigest()} {name}\n" for name, body in files.items())
    state = types.SimpleNamespace(
        files=files | {downloads.CHECKSUMS_FILE: checksums.encode()},
        truncated_names=set(),
        requested_names=[],
    )

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.removeprefix("/copy/")
            state.requested_names.append(name)
            body = state.files.get(name, b"")
            self.send_response(200 if name in state.files else 404)
            self.send_header("Content-Length", str(len(body)))
            if name.endswith(".gz"):
                self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if name in state.truncated_names else body)

        def log_message(self, *args):
            pass

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/copy"
        state.fetch = lambda *arguments: CliRunner().invoke(main, ["fetch", *arguments, "--mirror", url])
        yield state
        server.shutdown()


def read_directory(directory):
    return {
        str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def test_fetch_downloads_only_missing_required_files(mirror, tmp_path):
    result = mirror.fetch("mimic4-demo")
    assert "-S data.source=mimic4 -S data.path=data/mimic4-demo" in result.output
    expected = {f"data/mimic4-demo/{name}": mirror.files[name] for name in DEMO_FILES}
    assert read_directory(tmp_path) == expected

    (tmp_path / "data/mimic4-demo" / LAST_FILE).unlink()
    mirror.requested_names.clear()
    assert mirror.fetch("mimic4-demo").exit_code == 0
    assert mirror.requested_names == [downloads.CHECKSUMS_FILE, LAST_FILE]
    assert read_directory(tmp_path) == expected


@pytest.mark.parametrize(
    ("inject_failure", "message"),
    [
        (lambda mirror: mirror.files.update({LAST_FILE: b"other"}), "does not match its checksum"),
        (lambda mirror: mirror.truncated_names.add(LAST_FILE), "cannot download"),
        (lambda mirror: mirror.files.pop(LAST_FILE), "returned HTTP 404"),
        (
            lambda mirror: mirror.files.update({downloads.CHECKSUMS_FILE: b"<html>Sign in</html>"}),
            "has no checksum",
        ),
        (lambda mirror: mirror.files.update({LAST_FILE: bytes(5001)}), "over the limit"),
    ],
)
def test_failed_download_leaves_no_files(mirror, tmp_path, monkeypatch, inject_failure, message):
    monkeypatch.setattr(downloads, "MAX_BYTES", 5000)
    inject_failure(mirror)
    result = mirror.fetch("mimic4-demo")
    assert result.exit_code == 1 and message in result.output
    assert not list(tmp_path.iterdir())


def test_existing_files_are_not_overwritten(mirror, tmp_path):
    (tmp_path / "hosp").mkdir()
    (tmp_path / LAST_FILE).write_bytes(b"mine")
    assert "was not overwritten" in mirror.fetch("mimic4-demo", "--out", ".").output
    assert "is not a directory" in mirror.fetch("mimic4-demo", "--out", LAST_FILE).output
    assert read_directory(tmp_path) == {LAST_FILE: b"mine"}

    (tmp_path / LAST_FILE).rename(tmp_path / "notes.txt")
    assert mirror.fetch("mimic4-demo", "--out", ".").exit_code == 0
    assert read_directory(tmp_path) == {"notes.txt": b"mine"} | {
        name: mirror.files[name] for name in DEMO_FILES
    }


@pytest.mark.parametrize(
    ("name", "directory"),
    [
        ("mimic3-demo", "mimic-iii-demo-1.4"),
        ("mimic4-demo", "mimic-iv-demo-2.2"),
        ("eicu-demo", "eicu-crd-demo-2.0.1"),
    ],
)
def test_real_demos_match_checksums_and_include_required_files(mirror, tmp_path, name, directory):
    source_directory = support.require_open_data(f"ehr/{directory}")
    mirror.files = read_directory(source_directory)
    # The test data omits the largest tables, and eICU's licence differs, so placeholders replace those.
    checksums = mirror.files[downloads.CHECKSUMS_FILE].decode()
    for file in set(downloads.DOWNLOADS[name].files) - mirror.files.keys() | {"LICENSE.txt"}:
        mirror.files[file] = b"placeholder"
        checksums = re.sub(rf"\w+(?= {file}\n)", hashlib.sha256(b"placeholder").hexdigest(), checksums)
    mirror.files[downloads.CHECKSUMS_FILE] = checksums.encode()
    result = mirror.fetch(name, "--out", "demo")
    assert result.exit_code == 0, result.stderr[-300:]

    def list_required_files(path):
        data = support.make_params({"data.source": name.removesuffix("-demo"), "data.path": path}).data
        return {str(file.relative_to(path)) for file in locate.list_input_files(data)}

    assert read_directory(tmp_path / "demo").keys() == list_required_files(tmp_path / "demo") | {
        "LICENSE.txt"
    }
    assert list_required_files(source_directory) <= read_directory(tmp_path / "demo").keys()


def test_physionet2012_is_checked_without_checksums(mirror, tmp_path):
    outcomes, archive = b"RecordID,SOFA\n" + b"1,2\n" * 4000, gzip.compress(b"records")
    files = {
        name: archive if name.endswith(".gz") else outcomes
        for name in downloads.DOWNLOADS["physionet2012"].files
    }
    for name, message in (("set-c.tar.gz", "not a gzip file"), ("Outcomes-b.txt", "did not return")):
        mirror.files = files | {name: b"<html>Sign in</html>"}
        assert message in mirror.fetch("physionet2012").output and not list(tmp_path.iterdir())
    mirror.files = files
    assert "experiment physionet2012 --data data/physionet2012" in mirror.fetch("physionet2012").output
    assert read_directory(tmp_path / "data/physionet2012") == files


def test_diabetes_file_is_extracted(mirror, tmp_path):
    content = gzip.decompress(
        support.require_open_data("ehr/uci-diabetes-130/diabetic_data.csv.gz").read_bytes()
    )
    [archive_name] = downloads.DOWNLOADS["diabetes"].files
    mirror.files = {archive_name: build_zip({"diabetic_data.csv": content[:5000]})}
    assert "did not return" in mirror.fetch("diabetes").output
    mirror.files = {archive_name: build_zip({"diabetic_data.csv": content, "IDS_mapping.csv": b""})}
    assert "diabetes-full --data data/diabetes/diabetic_data.csv" in mirror.fetch("diabetes").output
    assert read_directory(tmp_path) == {"data/diabetes/diabetic_data.csv": content}


def test_code_maps_are_validated_and_not_overwritten(mirror, tmp_path):
    source_directory = support.require_open_data("ehr/code-maps")
    mirror.files = read_directory(source_directory) | {"ATC.csv": b"<html>Sign in</html>"}
    assert "lacks the columns code and name" in mirror.fetch("code-maps").output
    assert not list(tmp_path.iterdir())

    mirror.files = read_directory(source_directory)
    assert mirror.fetch("code-maps").exit_code == 0
    output_directory = tmp_path / "data/code-maps"
    assert read_directory(output_directory) == {
        file.name: file.read_bytes() for file in list_code_map_files(source_directory)
    }

    (output_directory / "ATC.csv").write_text("code,name\nA,mine\n")
    assert "was not overwritten" in mirror.fetch("code-maps").output


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    return buffer.getvalue()


@pytest.mark.slow
def test_failed_corpus_does_not_block_other_downloads(mirror, tmp_path):
    source_files = read_directory(support.require_open_data("records"))
    mirror.files = source_files | {"medmcqa/dev.json": b"<html>Sign in</html>"}
    for name in CORPORA["ncbi_disease"].files:
        member_name = name.replace(".zip", ".txt")
        mirror.files[f"ncbi_disease/{name}"] = build_zip(
            {member_name: source_files[f"ncbi_disease/{member_name}"]}
        )
    for archive in ("bc5cdr/CDR_Data.zip", "maccrobat/21489405"):
        members = {name: body for name, body in source_files.items() if name.startswith(archive[:6])}
        mirror.files[archive] = build_zip(members)

    result = mirror.fetch("records")
    assert result.exit_code == 1 and "could not fetch medmcqa;" in result.output
    assert "CC BY 4.0; cite Caufield" in result.output
    assert {directory.name for directory in (tmp_path / "data").iterdir()} == CORPORA.keys() - {"medmcqa"}
    assert read_directory(tmp_path / "data").items() <= {
        (name.replace("brat/", ""), body) for name, body in source_files.items()
    }

    mirror.files = {"dev.json": source_files["medmcqa/dev.json"]}
    assert "corpora.path is data." in mirror.fetch("medmcqa").output


def test_archive_members_are_extracted_only_into_output_directory(mirror, tmp_path, monkeypatch):
    monkeypatch.setitem(CORPORA, "maccrobat", CORPORA["maccrobat"]._replace(verify_directory=bool))
    members = {
        "../../a.txt": b"a",
        f"{tmp_path}/b.txt": b"b",
        "..\\c.ann": b"c",
        "__MACOSX/._a.txt": b"",
        "d": b"",
    }
    mirror.files = {"21489405": build_zip(members)}
    for _ in range(2):
        assert mirror.fetch("maccrobat").exit_code == 0
    assert read_directory(tmp_path) == {
        f"data/maccrobat/{name}": name[:1].encode() for name in ("a.txt", "b.txt", "c.ann")
    }


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"<html>Sign in</html>", "not a valid zip archive"),
        (build_zip({f"{number}.txt": b"" for number in range(4)}), "over the limit"),
        (
            build_zip({"1.txt": b"cough", "1.ann": b"T1\tSign_symptom 0 5\tcough"}),
            "did not return the published data",
        ),
    ],
    ids=["html_page", "too_many_members", "too_few_documents"],
)
def test_invalid_archive_leaves_no_files(mirror, tmp_path, monkeypatch, body, message):
    monkeypatch.setattr(downloads, "MAX_MEMBERS", 3)
    mirror.files = {"21489405": body}
    assert message in mirror.fetch("maccrobat").output
    assert not list(tmp_path.iterdir())
