import pytest
import support

from intellicare.errors import InputError
from intellicare.terminology import icd
from intellicare.terminology.code_map_files import list_code_map_files
from intellicare.terminology.code_maps import CodeMaps, build_name_code, parse_ndc


@pytest.mark.parametrize(
    ("code", "title", "group", "match"),
    [
        ("ICD9CM:4280", "Congestive heart failure, unspecified", "CCSCM:108", "mapped"),
        ("ICD10CM:I509", "Heart failure, unspecified", "CCSCM:108", "mapped"),
        ("ICD10CM:I4820", "Chronic atrial fibrillation, unspecified", "CCSCM:106", "by_prefix"),
        ("ICD10CM:N1830", "Chronic kidney disease, stage 3 unspecified", "CCSCM:158", "by_prefix"),
        ("ICD10CM:U071", "COVID-19", "ICD10CM:U07", "unmapped"),
        ("ICD9CM:585", "Chronic kidney disease, unspecified or similar", "CCSCM:158", "mapped"),
        ("ICD9CM:428", "Congestive heart failure, unspecified or similar", "ICD9CM:428", "unmapped"),
        ("ICD9CM:38600", "Ménière's disease, unspecified", "CCSCM:93", "mapped"),
        ("ICD9PROC:9604", "Insertion of endotracheal tube", "ICD9PROC:960", "unmapped"),
        ("ICD10CM:U999", "ICD-10-CM code U999", "ICD10CM:U99", "unmapped"),
        ("NDC:00409610204", "NDC code 00409610204", "NDC:00409610204", "unmapped"),
        ("NAME:heparin: flush", "heparin: flush", "NAME:heparin: flush", "unmapped"),
    ],
)
def test_describe_falls_back_to_packaged_tables(code, title, group, match):
    assert CodeMaps.load(None).describe(code) == (title, (group,), match)


@pytest.mark.slow
def test_describe_uses_code_map_tables(write_tables):
    maps = CodeMaps.load(
        write_tables(
            {
                "NDC_to_ATC": [
                    ("NDC", "ATC"),
                    ("409610204", "C03CA01"),
                    ("00001000101", "N02BA01"),
                    ("00001000101", "B01AC06"),
                ],
                "ATC": [("code", "name"), ("C03C", "loop diuretics"), ("C03CA01", "furosemide")],
                "ICD9PROC_to_CCSPROC": [("ICD9PROC", "CCSPROC"), ("96.04", "216")],
            }
        )
    )
    assert maps.describe("NDC:00409610204") == ("furosemide", ("ATC:C03C",), "mapped")
    assert maps.describe("NDC:00409610299", "Lasix") == ("Lasix", ("ATC:C03C",), "by_prefix")
    assert maps.describe("NDC:00001000101").groups == ("ATC:B01A", "ATC:N02B")
    assert maps.describe("NDC:12345678901", " New  Drug") == ("New Drug", ("NAME:new drug",), "unmapped")
    assert maps.describe("ICD9PROC:9604").groups == ("CCSPROC:216",)
    assert maps.describe("ICD9CM:4280").groups == ("CCSCM:108",)  # no table: falls back to the package
    assert maps.get_group_title("ATC:C03C") == "loop diuretics"


def test_published_maps_agree_with_packaged_groups():
    maps = CodeMaps.load(support.require_open_data("ehr/code-maps"))
    recent_code_groups = [maps.describe(f"ICD10CM:{code}").groups for code in ("U071", "I4820", "N1830")]
    assert recent_code_groups == [("ICD10CM:U07",), ("CCSCM:106",), ("CCSCM:158",)]
    assert maps.describe("ICD10PROC:5A1955Z").groups == ("CCSPROC:216",)
    assert len(icd.load_groups("ICD9CM")) == 15_072
    for code, group in icd.load_groups("ICD9CM").items():
        assert maps.describe(f"ICD9CM:{code}")[1:] == ((f"CCSCM:{group}",), "mapped")


def test_directory_without_code_maps_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"data\.code_maps.*fetch code-maps"):
        list_code_map_files(tmp_path)


def test_names_and_ndcs_are_normalized():
    assert build_name_code(" Sodium\u00a0 Chloride\t") == "NAME:sodium chloride"
    assert {parse_ndc(text) for text in ("00409610204", "409610204", " 409610204.0")} == {"NDC:00409610204"}
    assert {parse_ndc(text) for text in ("0", "0.0", "", "00000000000", "4.1E+08")} == {None}
