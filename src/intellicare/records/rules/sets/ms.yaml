# Multiple sclerosis: an example of a drug before its diagnosis, and of a drug class.
format: 1

define:
  # Drugs with few other indications.
  - &therapies
    table: drug_eras
    words: [interferon beta, peginterferon beta, glatiramer, teriflunomide, dimethyl fumarate,
            diroximel fumarate, fingolimod, siponimod, ponesimod, ocrelizumab, ublituximab]

rules:
  - name: ms-therapy-after-diagnosis
    level: warn
    check: after_diagnosis
    of: *therapies
    diagnosis:
      table: [mentions, attributes]
      kind: conditions
      words: [multiple sclerosis, rrms, spms, ppms]
      names: ms
      codes: ICD10CM:G35
    message: the therapy starts before the first record of multiple sclerosis

  - name: ms-one-therapy
    level: warn
    check: no_overlap
    of: *therapies
    across: selection
    message: the era overlaps that of another disease-modifying therapy
