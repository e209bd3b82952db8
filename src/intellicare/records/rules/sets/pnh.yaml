# Paroxysmal nocturnal hemoglobinuria: an example set, after Table 2 of the LLMD paper.
# docs/records/rules.md describes how each row of that table is interpreted.
format: 1

define:
  - &breakthrough {table: events, words: [breakthrough hemolysis, breakthrough haemolysis]}
  - &inhibitors
    table: drug_eras
    words: [eculizumab, soliris, ravulizumab, ultomiris, pegcetacoplan, empaveli, aspaveli, iptacopan,
            fabhalta, crovalimab, piasky]

rules:
  - name: pnh-breakthrough-on-treatment
    level: error
    check: within_era
    of: *breakthrough
    era: *inhibitors
    message: hemolysis is a breakthrough only during treatment, and no complement inhibitor covers this date

  - name: pnh-breakthrough-ldh
    level: warn
    check: near
    of: *breakthrough
    other: {table: mentions, kind: labs, words: [ldh, lactate dehydrogenase], codes: [LOINC:2532-0, LOINC:14804-9]}
    days: 3
    message: no LDH was measured within 3 days of this episode

  - name: pnh-kidney-injury-length
    level: warn
    check: duration
    of: {table: drug_eras, words: [acute kidney injury, acute renal failure, aki]}
    max_days: 100
    message: an acute kidney injury that lasts over 100 days is doubtful

  # Danicopan is excluded from the class: it is an add-on to eculizumab or ravulizumab.
  - name: pnh-one-treatment
    level: warn
    check: no_overlap
    of: *inhibitors
    across: selection
    message: the era overlaps that of another complement inhibitor

  - name: pnh-eculizumab-dose
    level: warn
    check: range
    of: {table: mentions, words: [eculizumab, soliris]}
    field: dose
    unit: mg
    min: 600
