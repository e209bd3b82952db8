name: drug_eras
concept: every drug
type: era
protocol: Report when the patient started and stopped the drug, and why.
