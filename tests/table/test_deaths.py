"""Encodings of death that would produce incorrect labels without validation."""

import pytest

from intellicare.errors import InputError

HEADER = "patient_id,age,sex,conditions,admitted,discharged,{}\n"


def build_csv(rows, death_header="died"):
    return HEADER.format(death_header) + "".join(
        f"{patient_id},70,F,gout,{admitted},{discharged},{died}\n"
        for patient_id, admitted, discharged, died in rows
    )


def build_readmitted_rows(first_death_flag):
    stays = (("2020-01-01", "2020-01-05", first_death_flag), ("2020-06-01", "2020-06-05", 1))
    return [(patient_id, *stay) for patient_id in "abc" for stay in stays]


@pytest.mark.parametrize("header", ["hospital_expire_flag", "Expired", "death"])
def test_death_flag_alias_is_not_parsed_as_custom_label(read_table, header):
    with pytest.raises(InputError, match=f"{header}: died"):
        read_table(build_csv(build_readmitted_rows(0), header))
    assert (
        read_table(build_csv(build_readmitted_rows(0), header), columns={header: "died"})["died"].to_pylist()
        == [False, True] * 3
    )


def test_ever_died_flag_is_rejected(read_table):
    with pytest.raises(InputError, match=r"row 2, column 'died'.*only the fatal stay"):
        read_table(build_csv(build_readmitted_rows(1)))
    assert read_table(build_csv(build_readmitted_rows(1)[:2]))["died"].to_pylist() == [True, True]


@pytest.mark.parametrize(
    ("second_admission", "death", "expected"),
    [
        ("2021-03-04 20:00", "2021-03-04", [False, True]),  # readmitted that evening
        ("2021-03-05 01:00", "2021-03-04", [True, True]),  # an organ donor's account
        ("2021-03-04 20:00", "2021-03-04 08:00", [True, True]),  # the time of death resolves the ambiguity
    ],
)
def test_death_date_is_assigned_to_last_stay_on_that_date(read_table, second_admission, death, expected):
    rows = [
        ("a", "2021-03-01 10:00", "2021-03-04 08:00", death),
        ("a", second_admission, "2021-03-05 09:00", death),
    ]
    assert read_table(build_csv(rows))["died"].to_pylist() == expected
