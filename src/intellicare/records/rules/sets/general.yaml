# Always applied. docs/records/rules.md explains the keys.
#
# The ranges are model-written and have had no clinical review. They are deliberately wide, to detect a
# misread number or unit, not an abnormal result or an unusual prescription.
format: 1

define:
  - &everything {table: [mentions, drug_eras, events, attributes]}
  - &dose {level: warn, check: range, field: dose}
  - &value {level: warn, check: range, field: value}

rules:
  # Conformance
  - {name: valid-dates, level: error, check: valid_dates, of: *everything}
  - {name: known-code, level: error, check: known_code, of: {table: [mentions, drug_eras]}}
  - name: mention-fields
    level: error
    check: required
    of: {table: mentions}
    fields: [document_id, kind]
    message: the document or kind is missing
  - name: era-fields
    level: error
    check: required
    of: {table: drug_eras}
    fields: drug
    message: the drug is missing
  - name: event-fields
    level: error
    check: required
    of: {table: events}
    fields: concept
    message: the concept is missing
  - name: attribute-fields
    level: error
    check: required
    of: {table: attributes}
    fields: [concept, value]
    message: the concept or value is missing
  - name: era-start
    level: warn
    check: required
    of: {table: drug_eras}
    fields: start
    message: the start is unknown

  # Plausibility. Birth date and sex are also extracted from documents, so a reviewer decides.
  - {name: end-before-start, level: error, check: end_after_start, of: {table: [mentions, drug_eras]}}
  - {name: before-birth, level: warn, check: after_birth, of: *everything}
  - {name: far-future, level: warn, check: not_future, of: *everything, days: 400}
  - {name: header-dates, level: warn, check: valid_dates, of: {table: headers}}
  - {name: header-before-birth, level: warn, check: after_birth, of: {table: headers}}
  - {name: header-future, level: warn, check: not_future, of: {table: headers}, days: 400}
  - name: future-start
    level: warn
    check: not_future
    days: 0
    start_only: true
    of: {table: [mentions, drug_eras], kind: [medications, procedures]}
    message: it starts after its documents were written, so it may only be planned
  - name: stay-order
    level: warn
    check: end_after_start
    of: {table: headers}
    message: the discharge is before the admission
  - name: overlapping-eras
    level: warn
    check: no_overlap
    of: {table: drug_eras}
    message: the era overlaps another of the same drug

  - name: female-only
    level: warn
    check: sex
    sex: female
    of:
      table: [mentions, events, attributes]
      kind: [conditions, procedures]
      words: [pregnancy, pregnant, preeclampsia, pre-eclampsia, eclampsia, gestational diabetes, miscarriage,
              ovarian, ovary, ovaries, uterine, uterus, endometriosis, endometrial, cervix, cervical cancer,
              vaginal, vaginitis, vulvar, menopause, menorrhagia, dysmenorrhea, amenorrhea, hysterectomy,
              oophorectomy, tubal ligation]
      unless: [newborn, neonatal, birth, delivery]
      codes: [ICD10CM:O, ICD10CM:C51, ICD10CM:C52, ICD10CM:C53, ICD10CM:C54, ICD10CM:C55, ICD10CM:C56,
              ICD10CM:C57, ICD10CM:C58, ICD10CM:D25, ICD10CM:D26, ICD10CM:D27, ICD10CM:E28, ICD10CM:N7,
              ICD10CM:N8, ICD10CM:N90, ICD10CM:N91, ICD10CM:N92, ICD10CM:N93, ICD10CM:N94, ICD10CM:N95,
              ICD10CM:N96, ICD10CM:N97, ICD10CM:Z33, ICD10CM:Z34, ICD10CM:Z3A]
  - name: male-only
    level: warn
    check: sex
    sex: male
    of:
      table: [mentions, events, attributes]
      kind: [conditions, procedures]
      words: [prostate, prostatic, prostatitis, prostatectomy, bph, testicular, testis, orchitis, orchiectomy,
              epididymitis, varicocele, penile, erectile dysfunction, vasectomy]
      codes: [ICD10CM:C60, ICD10CM:C61, ICD10CM:C62, ICD10CM:C63, ICD10CM:D29, ICD10CM:E29, ICD10CM:N4,
              ICD10CM:N50, ICD10CM:N51, ICD10CM:N52, ICD10CM:N53]

  # Doses: from the minimum pediatric dose to above the maximum adult daily dose.
  - {<<: *dose, name: acetaminophen-dose, unit: mg, min: 10, max: 4000,
     of: {table: mentions, names: [acetaminophen, paracetamol]}}
  - {<<: *dose, name: amlodipine-dose, unit: mg, min: 0.5, max: 20,
     of: {table: mentions, names: [amlodipine]}}
  - {<<: *dose, name: amoxicillin-dose, unit: mg, min: 20, max: 6000,
     of: {table: mentions, names: [amoxicillin]}}
  - {<<: *dose, name: apixaban-dose, unit: mg, min: 1, max: 20,
     of: {table: mentions, names: [apixaban]}}
  - {<<: *dose, name: aspirin-dose, unit: mg, min: 20, max: 6000,
     of: {table: mentions, names: [aspirin]}}
  - {<<: *dose, name: atorvastatin-dose, unit: mg, min: 5, max: 80,
     of: {table: mentions, names: [atorvastatin]}}
  - {<<: *dose, name: clopidogrel-dose, unit: mg, min: 5, max: 900,
     of: {table: mentions, names: [clopidogrel]}}
  - {<<: *dose, name: digoxin-dose, unit: mg, min: 0.005, max: 1.5,
     of: {table: mentions, names: [digoxin]}}
  - {<<: *dose, name: furosemide-dose, unit: mg, min: 1, max: 1000,
     of: {table: mentions, names: [furosemide]}}
  - {<<: *dose, name: gabapentin-dose, unit: mg, min: 25, max: 4800,
     of: {table: mentions, names: [gabapentin]}}
  - {<<: *dose, name: hydrochlorothiazide-dose, unit: mg, min: 3, max: 200,
     of: {table: mentions, names: [hydrochlorothiazide]}}
  - {<<: *dose, name: ibuprofen-dose, unit: mg, min: 20, max: 3200,
     of: {table: mentions, names: [ibuprofen]}}
  - {<<: *dose, name: levothyroxine-dose, unit: mg, min: 0.01, max: 0.6,
     of: {table: mentions, names: [levothyroxine]}}
  - {<<: *dose, name: lisinopril-dose, unit: mg, min: 1, max: 80,
     of: {table: mentions, names: [lisinopril]}}
  - {<<: *dose, name: losartan-dose, unit: mg, min: 5, max: 150,
     of: {table: mentions, names: [losartan]}}
  - {<<: *dose, name: metformin-dose, unit: mg, min: 125, max: 3000,
     of: {table: mentions, names: [metformin]}}
  - {<<: *dose, name: metoprolol-dose, unit: mg, min: 1, max: 450,
     of: {table: mentions, names: [metoprolol]}}
  - {<<: *dose, name: omeprazole-dose, unit: mg, min: 2.5, max: 360,
     of: {table: mentions, names: [omeprazole]}}
  - {<<: *dose, name: prednisone-dose, unit: mg, min: 0.5, max: 1250,
     of: {table: mentions, names: [prednisone]}}
  - {<<: *dose, name: sertraline-dose, unit: mg, min: 12.5, max: 400,
     of: {table: mentions, names: [sertraline]}}
  - {<<: *dose, name: simvastatin-dose, unit: mg, min: 5, max: 80,
     of: {table: mentions, names: [simvastatin]}}
  - {<<: *dose, name: warfarin-dose, unit: mg, min: 0.5, max: 30,
     of: {table: mentions, names: [warfarin]}}

  # Vital signs and laboratory results
  - {<<: *value, name: temperature, unit: C, min: 25, max: 45,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:8310-5],
          names: [temperature, temp, body temperature, tmax]}}
  - {<<: *value, name: heart-rate, unit: /min, min: 15, max: 320,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:8867-4],
          names: [heart rate, pulse, pulse rate, hr]}}
  - {<<: *value, name: respiratory-rate, unit: /min, min: 3, max: 120,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:9279-1],
          names: [respiratory rate, respirations, resp, rr]}}
  - {<<: *value, name: blood-pressure, unit: mmHg, min: 15, max: 320,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:8480-6, LOINC:8462-4],
          names: [blood pressure, bp, systolic blood pressure, diastolic blood pressure]}}
  - {<<: *value, name: oxygen-saturation, unit: "%", min: 30, max: 100,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:59408-5, LOINC:2708-6],
          names: [oxygen saturation, spo2, sao2, o2 sat, pulse oximetry]}}
  - {<<: *value, name: weight, unit: kg, min: 0.2, max: 650,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:29463-7, LOINC:3141-9],
          names: [weight, wt, body weight]}}
  - {<<: *value, name: height, unit: cm, min: 20, max: 275,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:8302-2],
          names: [height, ht, body height]}}
  - {<<: *value, name: body-mass-index, unit: kg/m2, min: 7, max: 200,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:39156-5],
          names: [bmi, body mass index]}}
  - {<<: *value, name: sodium, unit: mmol/L, min: 95, max: 200, convert: {mEq/L: 1},
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:2951-2],
          names: [sodium, serum sodium, na]}}
  - {<<: *value, name: potassium, unit: mmol/L, min: 1, max: 12, convert: {mEq/L: 1},
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:2823-3],
          names: [potassium, serum potassium, k]}}
  - {<<: *value, name: glucose, unit: mg/dL, min: 5, max: 2700, convert: {mmol/L: 18.016},
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:2345-7, LOINC:2339-0],
          names: [glucose, blood glucose, serum glucose, fasting glucose, blood sugar]}}
  - {<<: *value, name: creatinine, unit: mg/dL, min: 0.05, max: 40, convert: {umol/L: 0.01131},
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:2160-0],
          names: [creatinine, serum creatinine, cr]}}
  - {<<: *value, name: hemoglobin, unit: g/dL, min: 1, max: 27, convert: {mmol/L: 1.611},
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:718-7],
          names: [hemoglobin, haemoglobin, hgb, hb]}}
  - {<<: *value, name: hemoglobin-a1c, unit: "%", min: 2.5, max: 25, convert: {mmol/mol: [0.0915, 2.15]},
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:4548-4],
          names: [hba1c, a1c, hemoglobin a1c, haemoglobin a1c]}}
  - {<<: *value, name: cholesterol, unit: mg/dL, min: 20, max: 2000, convert: {mmol/L: 38.67},
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:2093-3],
          names: [cholesterol, total cholesterol]}}
  - {<<: *value, name: white-cells, unit: 10^9/L, min: 0, max: 1000,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:6690-2],
          names: [wbc, white blood cell count, white count, leukocytes]}}
  - {<<: *value, name: platelets, unit: 10^9/L, min: 0, max: 4000,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:777-3],
          names: [platelets, platelet count, plt]}}
  - {<<: *value, name: lactate-dehydrogenase, unit: U/L, min: 10, max: 50000,
     of: {table: mentions, kind: [labs, vitals], codes: [LOINC:2532-0],
          names: [ldh, lactate dehydrogenase]}}
