# Model-written, synthetic and held out: used for testing only, and written without access to train.yaml.
# The two held-out files share no template, reason or drug. Their generic names start with L, N, R, T, V or Z,
# and those for training do not.

drugs:
  - [losartan, Cozaar]
  - [levetiracetam, Keppra]
  - [liraglutide, Victoza]
  - [lacosamide, Vimpat]
  - [letrozole, Femara]
  - [linezolid, Zyvox]
  - [lorazepam, Ativan]
  - [labetalol, Trandate]
  - [levofloxacin, Levaquin]
  - [nifedipine, Procardia]
  - [nadolol, Corgard]
  - [nabumetone, Relafen]
  - [nintedanib, Ofev]
  - [rivaroxaban, Xarelto]
  - [ramipril, Altace]
  - [ranolazine, Ranexa]
  - [rasagiline, Azilect]
  - [rituximab, Rituxan]
  - [rabeprazole, Aciphex]
  - [tizanidine, Zanaflex]
  - [teriflunomide, Aubagio]
  - [torsemide, Demadex]
  - [tolterodine, Detrol]
  - [terbinafine, Lamisil]
  - [tacrolimus, Prograf]
  - [valsartan, Diovan]
  - [varenicline, Chantix]
  - [vortioxetine, Trintellix]
  - [ziprasidone, Geodon]
  - [zafirlukast, Accolate]

reasons:
  - "elevated liver enzymes"
  - "dry mouth"
  - "watery diarrhea"
  - "intolerable fatigue"
  - "out-of-pocket cost"
  - "inadequate response"
  - "facial flushing"
  - "ringing in the ears"
  - "high potassium"
  - "mouth ulcers"
  - "irritability"
  - "trouble sleeping"
  - "QT prolongation"
  - "rectal bleeding"
  - "throbbing headaches"
  - "slow heart rate"
  - "metallic taste"
  - "night sweats"
  - "low white count"
  - "numbness in the feet"
  - "formulary restrictions"
  - "memory problems"
  - "urinary retention"
  - "joint stiffness"
  - "repeated falls"

conditions:
  - "multiple sclerosis"
  - "heart failure"
  - "psoriatic arthritis"
  - "Parkinson disease"
  - "major depression"
  - "Crohn disease"
  - "essential hypertension"
  - "pulmonary fibrosis"
  - "chronic kidney disease"
  - "myasthenia gravis"
  - "overactive bladder"
  - "generalized anxiety disorder"

doses:
  - "20 mg each evening"
  - "500 mg twice a day"
  - "4 mg TID"
  - "80 mg daily"
  - "1 mg qHS"
  - "250 mg every 12 hours"
  - "15 mg with dinner"
  - "30 mg PO qAM"
  - "60 mg once daily"
  - "2.5 mg b.i.d."

fillers:
  - "Heart rhythm is regular, with no murmur."
  - "{he} recently moved to a ground-floor apartment."
  - "Appetite and weight are unchanged."
  - "Cranial nerves are intact."
  - "Thank you for involving me in {his} care."
  - "Denies chest pain or shortness of breath."
  - "Has been attending physical therapy twice a week."
  - "Skin is warm and dry."
  - "I will see {him} again in the spring."
  - "Does not smoke and seldom drinks."
  - "Home readings were brought in and reviewed."
  - "Alert, pleasant and in no distress."

start_today:
  - "I have started {him} on {drug} {dose} in clinic today."
  - "Let's try {drug}; {he} will begin this afternoon."
  - "Rx written for {drug} {dose}, a new medication, to be taken from today."
  - "{he} has decided to go ahead with {drug}, and treatment begins today."
  - "Introduce {drug} {dose} now for {condition}."
  - "Today is day 1 of {drug}."
  - "Will add on {drug} {dose}, starting with tonight's dose."
  - "Consent obtained and {drug} started during this appointment."
  - "For {his} {condition} we are beginning {drug} today."
  - "New start: {drug} {dose}."
  - "{he} has not had {drug} before. We are starting it today at {dose}."

start_dated:
  - "{drug} was first introduced {on}."
  - "As you know, {he} commenced {drug} {on}."
  - "{on} {his} family doctor started {drug} for {condition}."
  - "Initial dose of {drug} was given {on}."
  - "{he} tells me that {he} began {drug} {dose} {on}."
  - "Was admitted {on}, and {drug} was started that same day."
  - "{drug} was added to the regimen {on}."
  - "Got started on {drug} {on} through the specialty clinic."
  - "It was {on} that {he} first went onto {drug}."
  - "S/p initiation of {drug} {on}."
  - "My colleague began treating {him} with {drug} {on}."

taking_since:
  - "{he} has been established on {drug} {since}."
  - "Has taken {drug} {dose} faithfully {since}."
  - "{his} {condition} has been managed with {drug} {since}."
  - "Continues {drug}, on it {since}."
  - "{he} has been receiving {drug} {since} and has no complaints about it."
  - "{drug} {dose}, ongoing {since}."
  - "By {his} account {he} has been on {drug} continuously {since}."
  - "Has relied on {drug} {since} to keep symptoms in check."
  - "Treatment with {drug} has been in place {since}."
  - "Doing well, having been on {drug} {since}."

taking:
  - "{he} should carry on with {drug} {dose}."
  - "Compliant with {drug}."
  - "I see no reason to stop {drug}, so it continues unchanged."
  - "Currently managed with {drug} {dose} for {condition}."
  - "Renewed {his} {drug} for another year."
  - "{he} takes {drug} with food and has had no side effects."
  - "Maintain {drug} at the present dose."
  - "Despite {reason}, {he} wishes to stay on {drug} and I agree."
  - "Arrives on {drug}, prescribed elsewhere."
  - "Do not stop {drug} for the dental work; keep taking it as usual."
  - "Good symptom relief from {his} current {drug}."

dose_change:
  - "Step {drug} up to {dose}."
  - "I have trimmed {his} {drug} to {dose} today."
  - "{he} stays on {drug}, but at {dose}."
  - "In light of {reason}, we will decrease {drug} to {dose} and keep it going."
  - "Level is low; raise {drug} to {dose}."
  - "The dose of {drug} is revised to {dose}."
  - "Push {drug} to {dose} as tolerated."
  - "Rewrote {his} ongoing {drug} at a new dose of {dose}."
  - "Halve the {drug}, making it {dose}."
  - "Room to go higher on {drug}, so we will move to {dose}."

restart_today:
  - "Recommence {drug} {dose} from today."
  - "I have asked {him} to start taking {drug} again today."
  - "Back on {drug} starting with this evening's dose."
  - "{drug} can now be resumed, and {he} will do so today."
  - "We agreed to reintroduce {drug} at today's appointment."
  - "Re-start {drug} {dose}; new script sent."
  - "{he} returns to {drug} today."
  - "Cleared to resume {drug}, first dose this afternoon."
  - "Giving {drug} a second go, beginning now."
  - "The {condition} is active again, so I am restarting {drug} today."

restart_dated:
  - "{drug} was recommenced {on}."
  - "{he} returned to taking {drug} {on}."
  - "{on} {his} family doctor restarted {drug} {dose}."
  - "Got back on {drug} {on}."
  - "Resumption of {drug} took place {on}."
  - "{he} tells me {he} started {drug} up again {on}."
  - "Re-initiated on {drug} {on} for {condition}."
  - "After a break, {drug} was started once more {on}."
  - "My colleague had {him} resume {drug} {on}."
  - "Treatment with {drug} was re-established {on}."

stop_today:
  - "I have stopped {his} {drug} today on account of {reason}."
  - "No further {drug} from today."
  - "{drug} is to be ceased immediately because of {reason}."
  - "We agreed at this appointment that {he} will come off {drug} now."
  - "Cancel {drug} and remaining refills, effective today."
  - "{reason} is the reason we are discontinuing {drug} today."
  - "Pulling {drug} today because [[the risks now outweigh the benefit]]."
  - "{he} has been taking {drug} up to now. It stops today in view of {reason}."
  - "Advised to quit {drug} as of this visit."
  - "Withdraw {drug} today, since [[{he} cannot swallow the tablets]]."
  - "Stopping {drug} now 2/2 {reason}."

stop_dated:
  - "{drug} was ceased {on} on account of {reason}."
  - "{he} discontinued {drug} of {his} own accord {on}."
  - "{on} {his} family doctor stopped {drug} because of {reason}."
  - "Finished with {drug} for good {on}."
  - "{he} tells me {he} abandoned {drug} {on}, as [[it was too expensive]]."
  - "{drug} had to be halted {on} owing to {reason}."
  - "Was taken off {drug} {on}."
  - "Developed {reason}, for which {drug} was stopped {on}."
  - "Discontinuation of {drug} occurred {on}."
  - "Dropped {drug} {on} because [[{he} kept forgetting doses]]."
  - "It was {on} that {he} stopped {drug}, citing {reason}."

"off":
  - "{he} has since come off {drug}, though I do not know when."
  - "An earlier course of {drug} was cut short by {reason}."
  - "{drug} is a former medication."
  - "Was once on {drug}, but not now."
  - "{he} could not stay on {drug} because of {reason} and no longer takes it."
  - "Remote use of {drug}, long discontinued."
  - "{drug} had been stopped before {he} came to us, reportedly for {reason}."
  - "Says {he} quit {drug} some time back because [[it did nothing for {him}]]."
  - "Previous treatments for {condition} have included {drug}."
  - "Hx of {drug} use, d/c'd 2/2 {reason}."
  - "Confirms that {he} does not take {drug} any longer."

off_since:
  - "{he} has remained off {drug} since {date}."
  - "Not on {drug} since {date}, when it was stopped for {reason}."
  - "Has managed without {drug} since {date}, when {he} quit it."
  - "{drug}: off since {date}."
  - "Because of {reason} {he} has been off {drug} ever since {date}."
  - "I note that {he} has been off {his} {drug} since {date}."
  - "Since {date}, when it was withdrawn, {he} has had no {drug}."
  - "Completely off {drug} since {date} on account of {reason}."
  - "Has been off {drug} since {date}, as [[{he} did not like how it felt]]."
  - "Symptoms are no worse even though {he} has been off {drug} since {date}."

switch_today:
  - "I have changed {him} over from {drug} to {other} today."
  - "{drug} ends today and {other} {dose} begins, because of {reason}."
  - "From today, {other} in place of {drug}."
  - "Convert {drug} to {other} at this appointment."
  - "In view of {reason}, we are trading {drug} for {other} effective today."
  - "{he} will start {other} tonight and take no more {drug}."
  - "Replace {drug} with {other} now, as [[it has lost its effect]]."
  - "Today we rotate from {drug} to {other} on account of {reason}."
  - "Direct switch today: {drug} to {other} {dose}."
  - "Begin {other} today and at the same time discontinue {drug} for {reason}."

switch_dated:
  - "{he} crossed over from {drug} to {other} {on}."
  - "{on} {his} family doctor exchanged {drug} for {other} because of {reason}."
  - "{drug} gave way to {other} {on}."
  - "Was rotated from {drug} to {other} {on} on account of {reason}."
  - "{he} began {other} instead of {his} {drug} {on}."
  - "The change from {drug} to {other} was made {on}."
  - "Owing to {reason}, {he} left {drug} for {other} {on}."
  - "{on}, {drug} was ceased and {other} commenced."
  - "We changed {him} to {other} from {drug} {on} because [[insurance would not renew it]]."
  - "S/p switch from {drug} to {other} {on}."

course_dated:
  - "{he} was treated with {drug} starting {date} and ending {date2}."
  - "{drug} from {date} till {date2}, ceased on account of {reason}."
  - "Treatment history: {drug} (from {date} to {date2})."
  - "{his} time on {drug} lasted from {date} to {date2}."
  - "Was maintained on {drug} from {date} until {reason} forced {him} to stop, which was {date2}."
  - "{drug} {dose}: first dose {date}, final dose {date2}."
  - "A trial of {drug} from {date} to {date2} was ended by {reason}."
  - "From {date} until {date2}, {his} {condition} was managed with {drug}."
  - "Had {drug} from {date} through {date2}, stopping because [[{he} saw no improvement]]."
  - "Commenced {drug} {date}; came off it {date2}."

course_today:
  - "I have started {drug} today, to run for {days}."
  - "{drug} {dose} for {days}, commencing now."
  - "Beginning with tonight's dose, {he} is to have {drug} for {days} and no longer."
  - "Will cover with {drug} for {days}; day 1 is today."
  - "Issued a script for {drug}, to be taken from today for {days}."
  - "Limited course starting today: {drug} {dose} for {days}."
  - "We begin {drug} at this appointment and will discontinue it after {days}."
  - "First dose of {drug} given here; {he} will take it for {days} in all."
  - "{drug} from today for {days}, ending then because [[{his} kidneys cannot take more]]."
  - "Commence {drug} today for {days}, stopping at that point out of concern for {reason}."

discussed:
  - "I raised the possibility of {drug}, and {he} will think it over."
  - "Should this fail, we could turn to {drug}."
  - "{he} is not interested in trying {drug}."
  - "{drug} was recommended by another clinic, but {he} never filled it."
  - "We might think about {drug} down the road."
  - "{he} refuses to begin {drug} for fear of {reason}."
  - "Options for {condition} include {drug}; nothing was prescribed today."
  - "I will check whether {drug} would be covered before we decide."
  - "It is too early to commit {him} to {drug}."
  - "Asked what I thought of {drug}, and I advised against starting it."
  - "Would only begin {drug} if the repeat scan is abnormal."

not_own:
  - "Known allergy to {drug}."
  - "{his} daughter was recently started on {drug}."
  - "{he} is naive to {drug}."
  - "Has at no point been prescribed {drug}."
  - "Drug allergy: {drug}, anaphylaxis."
  - "An uncle had {reason} while on {drug}."
  - "{his} partner uses {drug}, but {he} never has."
  - "The referral lists {drug}, but that was another patient's medication."
  - "Both parents are on {drug}."
  - "When asked, {he} said {he} has not ever tried {drug}."
  - "{his} grandmother came off {drug} last year."

list_line:
  - "{drug}  {dose}  PO"
  - "> {drug} {dose}"
  - "{drug}; sig: {dose}"
  - "{drug} {dose} for {condition}"
  - "{drug} / {dose}"
  - "{drug} capsule {dose}"
  - "{drug} [{dose}]"
  - "{drug} {dose} (taking)"
  - "{drug} {dose}, qty 90"
  - "{drug}, dose per pharmacy"

list_heading:
  - "Regular Medications"
  - "CURRENT DRUG THERAPY"
  - "Medications on File"
  - "Reconciled Medications"
  - "Ongoing Medications"
  - "Rx List"
  - "Medication Profile"
  - "MEDS AT THIS VISIT"
  - "Usual Medicines"
  - "Outpatient Meds"

history_heading:
  - "Clinical History"
  - "Background"
  - "INTERVAL EVENTS"
  - "History of Presenting Complaint"
  - "Progress"
  - "S"
  - "Recent Course"
  - "Reason for Visit and History"
  - "Update"
  - "CASE HISTORY"

plan_heading:
  - "Management"
  - "Management Plan"
  - "IMPRESSION/RECOMMENDATIONS"
  - "Plan Going Forward"
  - "A&P"
  - "Summary and Plan"
  - "Actions"
  - "P"
  - "Opinion and Plan"
  - "DECISIONS TODAY"

events:
  - "convulsion"
  - "clinical relapse"
  - "sickle cell crisis"
  - "syncopal episode"
  - "Crohn flare"
  - "cluster headache"
  - "manic episode"
  - "myasthenic crisis"
  - "gallbladder attack"
  - "psoriasis flare"

episode_now:
  - "{he} comes in today in the midst of a {event}."
  - "I believe {he} is having a {event} right now."
  - "Acute {event}, ongoing at this appointment."
  - "A {event} is under way as I examine {him}."
  - "Brought in today with a {event} that has not let up."
  - "Today's presentation is a {event}."
  - "Assessment: {event}, currently active."
  - "Added to the schedule for a {event} happening now."
  - "{he} is presently suffering a {event}."
  - "Actively in a {event} on arrival."

episode_dated:
  - "{he} experienced a {event} {on}."
  - "There was a single {event} {on}."
  - "{on} {he} was hospitalized with a {event}."
  - "Got over a {event} that struck {on}."
  - "{his} diary records a {event} {on}."
  - "S/p {event} {on}."
  - "{he} tells me about a {event} {on}, which settled by itself."
  - "The family witnessed a {event} {on}."
  - "Needed urgent care for a {event} {on}."
  - "It was {on} that {he} last had a {event}."

episode_denied:
  - "There has been no {event} since I last saw {him}."
  - "{he} has not experienced a {event}."
  - "I do not think this was a {event}."
  - "Counseled on the warning signs of a {event}."
  - "Remains free of any {event}."
  - "At risk for a {event}, though none so far."
  - "Should {he} have a {event}, {he} is to go to the emergency room."
  - "Evaluation excluded a {event}."
  - "Asked directly about a {event}, {he} says no."
  - "{he} is afraid that travel could bring on a {event}."

diagnosis:
  - "{his} principal diagnosis is that of {condition}."
  - "Chief diagnosis: {condition}."
  - "The main condition for which I treat {him} is {condition}."
  - "{condition} is confirmed and is {his} primary diagnosis."
  - "Dx (primary): {condition}."
  - "First and foremost {he} has {condition}, which is the main diagnosis."
  - "I have recorded {condition} as the principal diagnosis."
  - "{he} attends with a main diagnosis of {condition}."
  - "The primary underlying disorder is {condition}."
  - "Principal problem: {condition}."

diagnosis_not:
  - "Testing excluded {condition}."
  - "{his} mother carries a main diagnosis of {condition}."
  - "Additional, secondary diagnoses include {condition}."
  - "I do not believe {he} has {condition}."
  - "{condition} runs in the family but does not affect {him}."
  - "Screening for {condition} came back normal."
  - "The picture is not one of {condition}."
  - "{condition} is only an incidental comorbidity."
  - "Referred with a query of {condition}, which we have now discounted."
  - "{his} son is being treated for {condition}."
