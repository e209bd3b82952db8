# Task definitions, shared by training, inference and evaluation.
#
#   instruction  precedes the prompt, except for a model that was tuned without it
#   prompt       the text comes before the question, so that questions about one text share its tokens
#   schema       the JSON schema that constrains decoding; a free string must be a quotation from the text
#   scorer       spans, fields or exact

boundary:
  instruction: Below are the end of one page and the top of the next. Does a new document begin on the next page?
  prompt: "{before}\n--- page ---\n{text}\nNew document?"
  schema: {type: boolean}
  scorer: exact

header:
  instruction: >-
    Describe this medical document as JSON. Quote dates and names exactly as they are written, and leave out
    what the text does not say.
  prompt: "{text}\nHeader?"
  schema:
    type: object
    additionalProperties: false
    required: [type]
    properties:
      type:
        enum: [progress note, consultation, history and physical, discharge summary, emergency note,
               operative note, radiology report, pathology report, lab report, telephone note, letter,
               summary, other]
      date: &quote {type: string}
      provider: *quote
      specialty: *quote
      facility: *quote
      visit: {enum: [inpatient, outpatient, emergency, remote]}
      admitted: *quote
      discharged: *quote
      born: *quote
      sex: {enum: [female, male]}
  scorer: fields

section:
  instruction: Which section of a clinical note is this? Answer with one JSON string.
  prompt: "{text}\nSection?"
  schema:
    enum: [chief complaint, present illness, medical history, surgical history, family or social history,
           gynecologic history, other history, medications, allergies, immunizations, review of systems,
           exam, vital signs, labs, imaging, results, procedures, hospital course, emergency course,
           assessment, diagnosis, plan, assessment and plan, disposition, other]
  scorer: exact

conditions: &mentions
  instruction: Quote every disease and symptom that the text names, as a JSON list of strings.
  prompt: "{text}\nConditions?"
  schema: {type: array, items: *quote}
  scorer: spans

medications:
  <<: *mentions
  instruction: Quote every medication that the text names, without its dose, as a JSON list of strings.
  prompt: "{text}\nDrugs?"

procedures:
  <<: *mentions
  instruction: Quote every operation and treatment procedure that the text names, as a JSON list of strings.
  prompt: "{text}\nProcedures?"

labs:
  <<: *mentions
  instruction: Quote every laboratory test or other investigation that the text names, as a JSON list of strings.
  prompt: "{text}\nTests?"

vitals:
  <<: *mentions
  instruction: Quote the name of every vital sign in the text, without its value, as a JSON list of strings.
  prompt: "{text}\nVitals?"

chemicals:
  <<: *mentions
  instruction: Quote every chemical and drug that the text names, as a JSON list of strings.
  prompt: "{text}\nChemicals?"

attributes:
  instruction: >-
    Describe the term after the text as JSON: its dose, route and frequency, or its value, unit and reference
    range, quoted exactly; whether it is negated; and whose it is if not the patient's. Leave out the rest.
  prompt: "{text}\nAbout{term}?"
  schema:
    type: object
    additionalProperties: false
    properties:
      negated: {const: true}
      subject: {enum: [family, other]}
      dose: *quote
      route: *quote
      frequency: *quote
      value: *quote
      unit: *quote
      range: *quote
  scorer: fields

link:
  instruction: Which numbered concept means the same as the term? Answer with its number, or 0 for none.
  prompt: "Term:{term}\n{candidates}\nSame?"
  schema: {type: integer, minimum: 0, maximum: 5}
  scorer: exact

era:
  instruction: >-
    List what the note says about the patient's own use of the item, as JSON. The event is start, stop, taking,
    or off (stopped at an unstated time). Quote when and why exactly. If it was only discussed, answer [].
  prompt: "{protocol}\n[{section}]{text}\nUse of{term}?"
  schema:
    type: array
    maxItems: 6
    items:
      type: object
      additionalProperties: false
      required: [event]
      properties:
        event: {enum: [start, stop, taking, "off"]}
        when: *quote
        why: *quote
  scorer: exact

episode:
  instruction: >-
    List each episode of the item that the patient had, as JSON. The event is now (going on at this visit) or
    past. Quote when exactly. If it is denied or only feared, answer [].
  prompt: "{protocol}\n[{section}]{text}\nEpisodes of{term}?"
  schema:
    type: array
    maxItems: 6
    items:
      type: object
      additionalProperties: false
      required: [event]
      properties:
        event: {enum: [now, past]}
        when: *quote
  scorer: exact

fact:
  instruction: Quote the patient's own value of the item, as a JSON list of one string, or [] if it is not stated.
  prompt: "{protocol}\n[{section}]{text}\nValue of{term}?"
  schema: {type: array, maxItems: 1, items: *quote}
  scorer: exact

# The three tasks above, as abstraction/masking.py rewrites them for a model that was tuned on masked prompts.
masked_era:
  instruction: >-
    List the patient's own use of the drug X as JSON strings. Each is start, stop, taking or off, then any
    date, then a colon and any quoted reason. If it was only discussed, answer [].
  prompt: "{text} =>"
  schema: &masked_events {type: array, maxItems: 6, items: *quote}
  scorer: exact

masked_episode:
  instruction: >-
    List the patient's episodes of X as JSON strings. Each is now or past, then any date. If it is denied or
    only feared, answer [].
  prompt: "{text}\nEpisodes?"
  schema: *masked_events
  scorer: exact

masked_fact:
  instruction: Quote the patient's own value of the item, as a JSON list of one string, or [] if it is not stated.
  prompt: "{text}\nValue of{term}?"
  schema: {type: array, maxItems: 1, items: *quote}
  scorer: exact

yes_no:
  instruction: Answer the question about this abstract with "yes", "no" or "maybe".
  prompt: "{text}\n{question}"
  schema: {enum: ["yes", "no", maybe]}
  scorer: exact

choice:
  instruction: Answer this medical question with the number of the right option.
  prompt: "{question}\n{candidates}\nWhich?"
  schema: {type: integer, minimum: 1, maximum: 4}
  scorer: exact
