"""Latent disease profiles of the synthetic source. Codes are real ICD-9-CM; the rates are arbitrary."""

from typing import NamedTuple


class DiseaseProfile(NamedTuple):
    prevalence: float
    mean_age: int
    median_los_days: float
    death_logit: float  # log-odds of in-hospital death, at age 65 and average severity
    readmission_logit: float  # log-odds of any later admission
    median_gap_days: float  # from discharge to the next admission
    conditions: str  # each list is in descending frequency; the first condition is the primary diagnosis
    procedures: str
    drugs: str

    @property
    def codes(self) -> tuple[str, str, str]:
        return self.conditions, self.procedures, self.drugs


# fmt: off
PROFILES = {
    "heart failure": DiseaseProfile(
        0.17, 76, 5.0, -2.0, 1.7, 25, "4280 42731 42823 5859 4254 4240 2761", "8872 3491 3721",
        "furosemide carvedilol spironolactone warfarin digoxin"),
    "coronary disease": DiseaseProfile(
        0.14, 66, 3.0, -3.2, 0.0, 160, "41401 41071 412 4111 V4582 4271", "8856 3722 0066 3607 3615",
        "aspirin clopidogrel metoprolol nitroglycerin heparin"),
    "sepsis": DiseaseProfile(
        0.12, 70, 8.0, -1.1, 0.8, 40, "0389 99592 5990 486 2760 5070", "3893 3891 0331",
        "vancomycin cefepime meropenem metronidazole ceftriaxone"),
    "lung disease": DiseaseProfile(
        0.12, 69, 4.0, -2.5, 1.3, 50, "49121 486 3051 4168 32723 V462", "9390 3324 9394",
        "albuterol prednisone ipratropium azithromycin tiotropium"),
    "liver disease": DiseaseProfile(
        0.09, 55, 6.0, -1.4, 1.7, 18, "5712 78959 5723 5722 30391 2875", "5491 4513 4233",
        "lactulose rifaximin spironolactone thiamine octreotide"),
    "cancer": DiseaseProfile(
        0.10, 64, 6.0, -1.1, 1.6, 22, "1629 1985 1977 1983 28522 3383", "9925 9229 3491",
        "ondansetron morphine dexamethasone carboplatin filgrastim"),
    "kidney failure": DiseaseProfile(
        0.08, 61, 4.0, -2.6, 1.9, 35, "5856 40391 25040 28521 2767 V4511", "3995 3895 3927",
        "sevelamer epoetin calcitriol insulin labetalol"),
    "stroke": DiseaseProfile(
        0.07, 74, 5.0, -1.9, -0.3, 140, "43491 34290 7843 42731 78720", "8841 9910 4311",
        "aspirin alteplase nicardipine levetiracetam atorvastatin"),
    "joint replacement": DiseaseProfile(
        0.06, 66, 2.5, -5.0, -0.9, 320, "71536 2851 27800 73300 V4365", "8154 0481 9339",
        "oxycodone enoxaparin cefazolin celecoxib docusate"),
    "appendicitis": DiseaseProfile(
        0.05, 34, 1.2, -5.5, -1.6, 400, "5409 78701 27651 5601", "4701 8801 5421",
        "ketorolac cefoxitin ondansetron ibuprofen"),
}
# fmt: on

# Conditions, procedures and drugs associated with age (chronic) and severity, in every profile.
CHRONIC_CODES = (
    "4019 2724 25000 53081 2449 311 2859 V1582",
    "",
    "acetaminophen lisinopril simvastatin pantoprazole metformin levothyroxine",
)
SEVERE_CODES = (
    "5849 51881 2762 78552 34831",
    "9604 9671 9904 966",
    "norepinephrine propofol fentanyl vasopressin",
)
