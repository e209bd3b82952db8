name: primary_diagnosis
concept: primary diagnosis
type: distinct
source:
  terms: [diagnosis, dx, main problem, primary, principal]
protocol: Report the patient's own current value.
