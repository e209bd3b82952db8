# Model-written, synthetic and held out: used for validation only, and written without access to train.yaml.
# The two held-out files share no template, reason or drug. Their generic names start with L, N, R, T, V or Z,
# and those for training do not.

drugs:
  - [lisinopril, Zestril]
  - [lamotrigine, Lamictal]
  - [levothyroxine, Synthroid]
  - [linagliptin, Tradjenta]
  - [leflunomide, Arava]
  - [lurasidone, Latuda]
  - [lansoprazole, Prevacid]
  - [lovastatin, Mevacor]
  - [naproxen, Naprosyn]
  - [nebivolol, Bystolic]
  - [nitrofurantoin, Macrobid]
  - [natalizumab, Tysabri]
  - [nortriptyline, Pamelor]
  - [rosuvastatin, Crestor]
  - [risperidone, Risperdal]
  - [ropinirole, Requip]
  - [raloxifene, Evista]
  - [repaglinide, Prandin]
  - [rifaximin, Xifaxan]
  - [tamsulosin, Flomax]
  - [topiramate, Topamax]
  - [trazodone, Desyrel]
  - [ticagrelor, Brilinta]
  - [tofacitinib, Xeljanz]
  - [telmisartan, Micardis]
  - [venlafaxine, Effexor]
  - [valacyclovir, Valtrex]
  - [verapamil, Calan]
  - [zolpidem, Ambien]
  - [zonisamide, Zonegran]

reasons:
  - "ankle swelling"
  - "persistent nausea"
  - "daytime drowsiness"
  - "rising creatinine"
  - "hair loss"
  - "muscle aches"
  - "lack of benefit"
  - "loss of insurance coverage"
  - "vivid dreams"
  - "low sodium"
  - "itchy rash"
  - "frequent nosebleeds"
  - "weight gain"
  - "severe constipation"
  - "blurred vision"
  - "hand tremor"
  - "easy bruising"
  - "abdominal cramping"
  - "high copay"
  - "worsening heartburn"
  - "low platelets"
  - "palpitations"
  - "lightheadedness on standing"
  - "poor appetite"
  - "recurrent yeast infections"

conditions:
  - "rheumatoid arthritis"
  - "hypothyroidism"
  - "atrial fibrillation"
  - "bipolar disorder"
  - "ulcerative colitis"
  - "chronic migraine"
  - "osteoporosis"
  - "type 2 diabetes"
  - "restless legs syndrome"
  - "coronary artery disease"
  - "focal epilepsy"
  - "sarcoidosis"

doses:
  - "5 mg daily"
  - "25 mg twice daily"
  - "50 mg at bedtime"
  - "100 mg every morning"
  - "10 mg PO daily"
  - "200 mg BID"
  - "2 mg nightly"
  - "40 mg once a day"
  - "75 mg q12h"
  - "150 mg with breakfast"

fillers:
  - "Lungs are clear bilaterally without wheeze."
  - "Sleeping about six hours a night."
  - "Accompanied to the visit by {his} sister."
  - "No fevers, chills or night sweats."
  - "Walks the dog most mornings without difficulty."
  - "Abdomen soft, nontender, no organomegaly."
  - "We went over diet and portion sizes."
  - "Mood is described as fair."
  - "Return in three months, sooner if needed."
  - "Gait steady, no assistive device."
  - "Works part time at a hardware store."
  - "All of {his} questions were answered."

start_today:
  - "We will get {him} going on {drug} {dose} as of today."
  - "New prescription for {drug} {dose} sent to the pharmacy, first dose tonight."
  - "After going over the options {he} agrees to {drug}, and begins it today."
  - "Adding {drug} {dose} today for {condition}."
  - "Initiate {drug} at {dose}. Side effects reviewed."
  - "First dose of {drug} given in the office this morning and tolerated well."
  - "I am putting {him} on {drug} today."
  - "{condition}: not at goal. Begin {drug} {dose}."
  - "Commenced on {drug} {dose} at today's visit."
  - "{drug} is new as of this visit; {he} will take the first dose this evening."
  - "Trial of {drug} {dose}, beginning today."

start_dated:
  - "{drug} was initiated {on} by the covering physician."
  - "{he} went on {drug} {on} for {condition}."
  - "Took {his} first dose of {drug} {on}."
  - "{on}, {he} was placed on {drug} {dose}."
  - "We added {drug} {on}."
  - "Per outside records, therapy with {drug} began {on}."
  - "{drug} {dose} was begun {on} after the workup was complete."
  - "Seen in urgent care {on} and started on {drug} at that visit."
  - "Pt first began taking {drug} {on}."
  - "The specialist put {him} on {drug} {on}."
  - "Treatment of {his} {condition} with {drug} got under way {on}."

taking_since:
  - "{he} has been maintained on {drug} {since}."
  - "On {drug} {dose} {since} without problems."
  - "Has been using {drug} {since} and feels it helps."
  - "{condition}, treated with {drug} {since}."
  - "{since} {he} has been taking {drug} every day."
  - "{drug} has been part of {his} regimen {since}."
  - "Pt has now been on {drug} {since}, with good adherence."
  - "Stable on {drug}, which {he} has taken {since}."
  - "We have had {him} on {drug} {dose} {since}."
  - "Reports uninterrupted use of {drug} {since}."

taking:
  - "Remains on {drug} {dose}."
  - "{he} is tolerating {drug} well and rarely misses a dose."
  - "Keep {drug} as is."
  - "Refilled {drug} {dose}, 90-day supply."
  - "{condition} is controlled on {drug}."
  - "No change to {drug} today."
  - "{he} asked about stopping {drug}, but we agreed that {he} will stay on it."
  - "Still takes {drug}, which {his} previous doctor began."
  - "Cont. {drug} {dose}."
  - "Some {reason} on {drug}, but it is mild and {he} is carrying on with it."
  - "Uses a pillbox for {his} {drug} and takes it as directed."

dose_change:
  - "Bump {drug} up to {dose}."
  - "We will lower {his} {drug} to {dose}."
  - "{drug} dose adjusted to {dose} today."
  - "Because of {reason}, cut {drug} back to {dose} rather than stopping it."
  - "Partial response, so {drug} goes up to {dose}."
  - "Titrate current {drug} to {dose} and recheck in a month."
  - "Change {drug} dosing to {dose}."
  - "I asked {him} to take {his} {drug} as {dose} from now on."
  - "Reduce {drug} to {dose} given renal function."
  - "Uptitrating {drug}; new dose is {dose}."

restart_today:
  - "Resume {drug} {dose} today."
  - "{he} will go back on {drug} as of today."
  - "Reinitiating {drug} at this visit."
  - "OK to pick {drug} back up, beginning tonight."
  - "We are putting {him} back on {drug} {dose}."
  - "Symptoms have returned, so {drug} is restarted today."
  - "Rechallenge with {drug} {dose}, first dose today."
  - "{he} is willing to give {drug} another try and restarts it this evening."
  - "Reinstate {drug} at the previous dose."
  - "Labs have recovered. Restart {drug} now."

restart_dated:
  - "{he} went back on {drug} {on}."
  - "{drug} was resumed {on}."
  - "Restarted {drug} on {his} own {on}."
  - "{on}, {drug} was reintroduced at {dose}."
  - "We put {him} back on {drug} {on}."
  - "Pt picked {drug} back up {on}."
  - "The hospital team reinstated {drug} {on}."
  - "A second trial of {drug} began {on}."
  - "Began taking {drug} again {on} when symptoms returned."
  - "Rechallenged with {drug} {on}."

stop_today:
  - "D/C {drug} today."
  - "We are taking {him} off {drug} today because of {reason}."
  - "Given {reason}, {drug} is discontinued as of this visit."
  - "I told {him} to take no more {drug}, effective today."
  - "Stop {drug} now, as [[it is not helping]]."
  - "{he} reports {reason} on {drug}. For that reason we will stop it today."
  - "This morning's dose of {drug} was {his} last; it is now discontinued."
  - "Discontinue {drug} ({reason})."
  - "Ending {drug} today, no taper needed."
  - "Will stop {drug} at this visit since [[{he} is due for surgery]]."
  - "{drug} comes off today owing to {reason}."

stop_dated:
  - "{he} quit taking {drug} {on} because of {reason}."
  - "{drug} was withdrawn {on}."
  - "Came off {drug} {on} due to {reason}."
  - "{on}, {drug} was discontinued for {reason}."
  - "Took {his} final dose of {drug} {on} and has had none after that."
  - "We had {him} stop {drug} {on} as [[it was no longer needed]]."
  - "Pt self-discontinued {drug} {on}."
  - "{reason} led us to stop {drug} {on}."
  - "The inpatient team d/c'd {drug} {on}."
  - "Gave up {drug} {on} because [[the pharmacy could not get it]]."
  - "Therapy with {drug} ended {on} secondary to {reason}."

"off":
  - "{he} is no longer on {drug}."
  - "Previously tried {drug}, which was stopped for {reason}."
  - "Used to take {drug} but does not recall when {he} quit."
  - "Past medications include {drug}."
  - "{drug} was dropped at some point because of {reason}."
  - "Not taking {drug} anymore, as [[it made {him} feel foggy]]."
  - "Prior trial of {drug} was abandoned due to {reason}."
  - "{drug} still shows on the pharmacy list, but {he} stopped it a while back."
  - "Formerly on {drug} for {condition}."
  - "{he} took {drug} in the past and gave it up on account of {reason}."
  - "Has already come off {drug}; the date is not in our records."

off_since:
  - "Off {drug} since {date}."
  - "{he} has not taken {drug} since {date}, when {he} stopped it."
  - "Has been off {drug} since {date} because of {reason}."
  - "No {drug} since {date}, when it was discontinued."
  - "Since {date} {he} has been off {drug}."
  - "Pt has stayed off {drug} since {date} due to {reason}."
  - "{drug} has been discontinued since {date}."
  - "Doing fine off {drug} since {date}."
  - "Owing to {reason}, {he} has been without {drug} since {date}."
  - "Off {drug} since {date} because [[{his} plan stopped covering it]]."

switch_today:
  - "Change {drug} to {other} today."
  - "We will swap {drug} for {other} as of today because of {reason}."
  - "Stop {drug}; begin {other} {dose} in its place."
  - "{other} replaces {drug} from today."
  - "Given {reason}, I am moving {him} from {drug} to {other} at this visit."
  - "Transition from {drug} to {other} today, no washout."
  - "D/C {drug} due to {reason}. Start {other} tonight."
  - "Switching to {other} from {drug} today since [[the response has been poor]]."
  - "Beginning today {he} will take {other} instead of {drug}."
  - "Substitute {other} for {drug} now in view of {reason}."

switch_dated:
  - "{he} was changed from {drug} to {other} {on}."
  - "{drug} was replaced with {other} {on} because of {reason}."
  - "{on}, we swapped {drug} for {other}."
  - "Moved over to {other} from {drug} {on} due to {reason}."
  - "{other} took the place of {drug} {on}."
  - "Pt transitioned off {drug} and onto {other} {on}."
  - "Because of {reason}, {drug} was switched to {other} {on}."
  - "Stopped {drug} {on} and began {other} the same day."
  - "The specialist converted {him} from {drug} to {other} {on}, as [[it had stopped working]]."
  - "{other} was substituted for {drug} {on}."

course_dated:
  - "Took {drug} from {date} to {date2}."
  - "{he} was on {drug} from {date} until {date2}, when it was stopped for {reason}."
  - "Prior therapy: {drug}, {date} to {date2}."
  - "{drug} was begun {date} and discontinued {date2} because of {reason}."
  - "From {date} through {date2} {he} was treated with {drug}."
  - "Completed a course of {drug} that ran from {date} to {date2}."
  - "{drug} (started {date}, stopped {date2} due to {reason})."
  - "Received {drug} {dose} from {date} up to {date2}."
  - "Used {drug} from {date} to {date2} and quit because [[it upset {his} stomach]]."
  - "Records show {drug} with a start of {date} and an end of {date2}."

course_today:
  - "Start {drug} {dose} today for {days}."
  - "Prescribed {drug} for {days}, first dose now."
  - "{he} will take {drug} for {days} beginning today, then stop."
  - "Short course of {drug} for {days}, starting this evening."
  - "Begin {drug} today and take it for {days} only, no refills."
  - "Treating with {drug} {dose} for {days} from today."
  - "I have given {him} {drug} to take for {days}, starting now."
  - "New Rx today: {drug} {dose} for {days}."
  - "Begin {drug} today for {days}, then stop because [[longer use is unsafe]]."
  - "Start {drug} now, but only for {days}; it ends then to avoid {reason}."

discussed:
  - "We talked about {drug}, but {he} would rather wait."
  - "If symptoms persist, {drug} would be the next step."
  - "Offered {drug}; pt declined."
  - "{he} saw an advertisement for {drug} and asked whether it might be suitable."
  - "May consider {drug} at a future visit."
  - "I would not start {drug} given the risk of {reason}."
  - "Gave {him} a handout on {drug} to read before deciding."
  - "{drug} is an option should the {condition} worsen."
  - "Holding off on starting {drug} until the labs are back."
  - "Risks and benefits of {drug} were reviewed, and no decision was made."
  - "Not a candidate for {drug} at this time."

not_own:
  - "Allergic to {drug} (hives)."
  - "{his} mother takes {drug} for {condition}."
  - "{he} has never been on {drug}."
  - "Denies ever having used {drug}."
  - "Allergies: {drug}."
  - "{his} brother stopped {drug} because of {reason}."
  - "The {drug} in the bag {he} brought belongs to {his} spouse."
  - "No prior exposure to {drug}."
  - "{drug} was entered in this chart in error; {he} never took it."
  - "A friend did well on {drug}."
  - "{he} manages {his} father's {drug}."

list_line:
  - "{drug} {dose}"
  - "- {drug} {dose}"
  - "{drug}, {dose}, by mouth"
  - "{drug} - {dose} (for {condition})"
  - "* {drug} tablet, take {dose}"
  - "{drug} ({dose})"
  - "{drug} {dose}, 3 refills"
  - "{drug}: {dose}, active"
  - "{drug} oral, {dose}"
  - "{drug} as directed"

list_heading:
  - "Active Medications"
  - "Home Meds"
  - "MEDICATION LIST"
  - "Current Outpatient Medications"
  - "Meds"
  - "PRESENT MEDICATIONS"
  - "Medications Reviewed"
  - "Current Rx"
  - "Active Prescriptions"
  - "Medications Taking"

history_heading:
  - "Interval History"
  - "HPI"
  - "SUBJECTIVE"
  - "History"
  - "Since Last Visit"
  - "PRESENTING HISTORY"
  - "Interim History"
  - "History of Illness"
  - "Narrative"
  - "Patient Report"

plan_heading:
  - "A/P"
  - "Impression and Plan"
  - "PLAN"
  - "Recommendations"
  - "Assessment/Plan"
  - "TREATMENT PLAN"
  - "Plan of Care"
  - "Next Steps"
  - "Medical Decision Making"
  - "Today's Plan"

events:
  - "relapse"
  - "seizure"
  - "gout flare"
  - "migraine attack"
  - "pain crisis"
  - "COPD exacerbation"
  - "panic attack"
  - "hypoglycemic episode"
  - "vertigo attack"
  - "lupus flare"

episode_now:
  - "{he} is in the middle of a {event} today."
  - "Presents with an acute {event}."
  - "Findings on today's exam are those of an ongoing {event}."
  - "Seen urgently for a {event} that is still going on."
  - "Currently having a {event}."
  - "Impression: active {event}."
  - "Here today with a new {event}, not yet resolved."
  - "This is a {event} in progress, and we are treating it as such."
  - "Pt is experiencing a {event} at the time of this visit."
  - "Walk-in for a current {event}."

episode_dated:
  - "{he} had a {event} {on}."
  - "Last {event} was {on}."
  - "{on}, {he} went to the ER with a {event}."
  - "Reports one {event} {on}, now resolved."
  - "A {event} occurred {on}."
  - "Was treated for a {event} {on} and recovered fully."
  - "Outside notes document a {event} {on}."
  - "Suffered a {event} {on} while traveling."
  - "The most recent {event} took place {on}."
  - "Missed work {on} because of a {event}."

episode_denied:
  - "Denies any {event}."
  - "No {event} in the interval."
  - "{he} worries about having a {event} but has not had one."
  - "Nothing to suggest a {event}."
  - "Reviewed what to do in case of a {event}."
  - "Has never had a {event}."
  - "The symptoms were not felt to represent a {event}."
  - "Call the office if a {event} occurs."
  - "Negative for {event}."
  - "The aim of treatment is to prevent a {event}."

diagnosis:
  - "Primary diagnosis: {condition}."
  - "{his} main problem is {condition}."
  - "{he} is followed here chiefly for {condition}, {his} primary diagnosis."
  - "The principal diagnosis is {condition}."
  - "{condition} remains the primary diagnosis."
  - "Primary dx {condition}."
  - "Workup has established {condition} as the main diagnosis."
  - "Carries a primary diagnosis of {condition}."
  - "Main diagnosis for this patient: {condition}."
  - "{condition} (primary diagnosis)."

diagnosis_not:
  - "{condition} has been ruled out."
  - "{his} father's primary diagnosis was {condition}."
  - "Secondary diagnosis: {condition}."
  - "No evidence of {condition} on workup."
  - "Family history of {condition} in an aunt."
  - "{condition} was considered, but testing was negative."
  - "{he} does not meet criteria for {condition}."
  - "{condition} is a secondary issue and not the main diagnosis."
  - "The earlier label of {condition} proved to be wrong."
  - "A sibling has {condition}."
