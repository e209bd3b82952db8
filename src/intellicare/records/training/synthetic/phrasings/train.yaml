# Model-written and synthetic. <a|b> is a choice, <name> is one of `parts`, and [[...]] marks the stop reason.
# No generic name here starts with L, N, R, T, V or Z: those are held out.

parts:
  who: ["{he}", "{he}", "the patient", "patient", "pt"]
  by: ["{his} PCP", "cardiology", "neurology", "an outside provider", "the hospitalist", "{his} psychiatrist",
       "rheumatology", "the ED physician", "oncology", "our clinic", "{his} GP", "the nurse practitioner"]
  now: [" today", " today", " now", " tonight", " this morning", " at this time", " effective immediately",
        " from this visit", " as of now", " at this appointment", " right away", " at discharge", "", "", "", ""]
  d: [" {dose}", " {dose}", " at {dose}", "", "", ""]
  for: [" for {condition}", " to treat {his} {condition}", " for {reason}", " due to {reason}", "", "", "", "", ""]
  since_cause: [because of, because of, due to, due to, for, secondary to, owing to, after developing, given, 2/2,
                d/t, on account of, in light of, as a result of, following, in the setting of, after, over,
                in response to, with complaints of, in view of]
  clause: ["it was not working", "it was too expensive", "{he} could not afford it", "it caused {reason}",
           "it gave {him} {reason}", "{he} felt better", "{he} ran out of refills", "the infection had cleared",
           "{he} is planning a pregnancy", "it interacts with {his} other pills", "{he} developed {reason}",
           "it made no difference", "{he} disliked the injections", "the course was complete",
           "{his} symptoms resolved", "it is contraindicated", "the level was too high", "{he} kept forgetting it",
           "the risks outweigh the benefits", "it is off formulary", "{he} could not tolerate it",
           "the disease has progressed", "{he} needs a procedure", "there is no indication"]
  because: [" <since_cause> {reason}", " <since_cause> {reason}", " <since_cause> {reason}",
            " <since_cause> {reason}", " <because|because|as|since> [[<clause>]]"]
  why: ["<because>", "<because>", "<because>", "", ""]
  lead: ["<Because of|Due to|In light of|Given|With|Owing to|After|In view of> {reason},"]
  start: [start, start, begin, initiate, add, commence, introduce, try, prescribe, institute, trial, add on]
  starting: [starting, beginning, initiating, adding, prescribing, introducing, commencing, trying]
  started: [started, started, begun, initiated, added, commenced, introduced, first prescribed, instituted,
            first given, ordered and started]
  began: [started, began, started taking, began using, started on, was started on, was put on, was placed on, got on,
          commenced, was begun on, first took, was first prescribed, initiated, embarked on, went onto]
  stop: [stop, stop, discontinue, discontinue, d/c, cease, withdraw, drop, end, hold, DC, stop taking, cancel,
         eliminate, remove, suspend, come off, halt]
  stopping: [stopping, discontinuing, withdrawing, dropping, holding, ceasing, removing, suspending, halting]
  stopped: [stopped, stopped, discontinued, discontinued, withdrawn, ceased, held, dropped, d/c'd, halted, ended,
            suspended, terminated, abandoned, tapered off, taken away, removed, pulled, given up]
  quit: [stopped, stopped, discontinued, quit, stopped taking, ceased, went off, got off, was taken off, dropped,
         finished, completed, weaned off, gave up on, self-discontinued, stopped using, came off of, last took]
  will: ["We will", "Will", "I will", "Plan to", "We agreed to", "We decided to", "Advised {him} to", "Pt to",
         "{he} is to", "Instructed to", "We are going to", "I asked {him} to", "Plan:", "{he} elects to"]
  well: [" and is doing well", " with good effect", " without side effects", ", tolerating it", " with relief",
         " with partial benefit", "", "", "", ""]
  restart: [restart, restart, resume, reinitiate, reintroduce, go back to, get back on, re-start, retry, recommence]
  restarted: [restarted, resumed, reinitiated, reintroduced, started again, recommenced, reinstituted, added back]
  switched: [switched, changed, transitioned, converted, moved, rotated, stepped up, crossed over, shifted]
  switch: [switch, change, transition, convert, move, rotate, cross over, escalate]
  complaint: ["<who> <has|had|developed|reports|noticed|complained of|described|came in with|was found to have> {reason}",
              "<who> <has been having|suffered from|kept getting|was struggling with|mentions|endorses> {reason}",
              "<Tests|Blood work|The examination|Monitoring|Imaging> <revealed|found|confirmed|was notable for> {reason}",
              "{reason} <appeared|set in|has persisted|became a problem|was noted|is getting worse|recurred>",
              "<There was|There has been|Course was complicated by|The main issue is|Main concern:> {reason}"]
  pointer: ["<Because of|Due to|Given|In light of|Owing to|On account of> <this|that|the above|these symptoms|this problem|these findings>,",
            "<Therefore|Consequently|Hence|Thus|Accordingly|So|On that basis|In response|For this>,",
            "<This is why|That is why|Which is why|This explains why>"]
  pointer_after: [" <because of|due to|on account of|over|owing to> <this|that|it|these complaints|the above>",
                  " <accordingly|in consequence|for the same reason|in response>"]
  span: [three months, a year, 6 weeks, several years, a few days, two years]
  by_route: [" intravenous", " oral", " high-dose", " empiric", " low-dose", " topical", "", "", "", ""]
  kin: [mother, father, sister, brother, wife, husband, daughter, son, aunt, cousin, neighbor, partner, coworker]

start_today:
  - "<We have|I have> <started|added|commenced|introduced|prescribed> {drug}<d>< today| this visit|><for>."
  - "<Recommend|Advise|Suggest we> <starting|adding|beginning> {drug}<d><now><, {he} agrees|; prescription sent>."
  - "<Time to|Reasonable to|OK to|Good time to|Best to> <start> {drug}<d><now>."
  - "<who> <leaves|goes home|is sent home|walks out> with a <new|first> <prescription|script|supply> <for|of> {drug}."
  - "{he} has <not had|never taken|never tried> {drug}<, so|;| and> <we will start it|will begin it|it is started> today."
  - "<who> <takes|will take|gets|is getting|had> <the|{his}> <first|initial|very first> <dose|shot|tablet|capsule> of {drug} <today|this afternoon|before leaving>."
  - "<Kicking off|Launching|Embarking on|Moving forward with|Proceeding to start|Going ahead with> {drug}<d> <today|now|as of today>."
  - "<start> {drug}<d><now><for>."
  - "<start> {drug}<d><now><for>."
  - "<will> <start> {drug}<d><now><for>."
  - "<will> <start> {drug}<d><now>."
  - "<starting> {drug}<d><now><for>."
  - "<We are|I am|Will be> <starting> {drug}<d><now>."
  - "{drug}<d> <was |is |><started> <today|this morning|at this visit|in clinic today><for>."
  - "<Started|Placed|Begun|Initiated> on {drug}<d><now>."
  - "<who> <will|is going to|agreed to|is ready to> <start|begin|go on|try|get started on> {drug}<d><now>."
  - "<Rx|Script|A prescription|An order> <written|given|sent|provided|placed> for {drug}<d>, <to begin|starting|to start> <today|tonight|now>."
  - "<Prescribed|Wrote for|Ordered|E-prescribed> {drug}<d><for>; <first dose today|this is new for {him}|has not had it before>."
  - "<First|Initial|Loading> <infusion|injection|dose> of {drug} <was |><administered|given|received|taken> <today|in clinic|this afternoon>."
  - "<New medication|New today|New start|Started|NEW|START>: {drug}<d>."
  - "<lead> <we will|I will|will> <start> {drug}<d><now>."
  - "{condition} <is worse|uncontrolled|- poorly controlled|persists>, <so we |will |><start> {drug}<d><now>."
  - "<Let's|We'll|I'll|Will> <put|place|start|get> {him} on {drug}<d><now>."
  - "We <discussed|reviewed|went over> <options|the risks|alternatives> and <who> <chose|opted for|decided on|consented to> {drug}, <starting|beginning|first dose> <today|tonight>."
  - "<Today|At this visit|This afternoon> <we|I> <started|began|added|initiated|prescribed> {drug}<d>."
  - "{drug}<d> <starts|begins|to start|will begin|commences|kicks off> <today|tonight|this evening>."
  - "<Today is|This is> <day one|the first day|{his} first day> <of|on> {drug}."
  - "{drug}<d> <(new)|- new today|(start today)|, newly prescribed>"

start_dated:
  - "<who> <was seen|had surgery|was hospitalized|was diagnosed> {on}<, at which point|, when|, and then|; at that time> {drug} was <started>."
  - "<who> <was seen|was evaluated|went to the ER> {on}. {drug} was <started> <then|at that time|during that visit>."
  - "<Since|After|Ever since> <starting|beginning|going on> {drug} {on}<,|> <{he} feels better|symptoms have eased|labs are improved>."
  - "<Better|Improved|No change|Steady> since {drug} was <started> {on}."
  - "<who> <came to be on|ended up on|was switched onto|was given a first script for|first filled|picked up {his} first> {drug} {on}."
  - "<Initiation|Introduction|Onset|The start> of {drug} <was|occurred|took place> {on}."
  - "<First|Initial> {drug} <dose|injection|prescription|fill><:| was| -> {date}."
  - "<who> <began> {drug}<d> {on}<for>."
  - "<who> <began> {drug}<d> {on}<for>."
  - "<began> {drug} {on}."
  - "{drug}<d> <was |was |><started> {on}<for>."
  - "{drug} was <started> by <by> {on}."
  - "{on}<,|> <who> <began> {drug}<d><for>."
  - "{on}<,|> {drug} was <started><for>."
  - "<by> <started|added|began|introduced|prescribed> {drug}<d> {on}."
  - "<by> <started|placed|put|got> {him} on {drug} {on}."
  - "<The first|{his} first|The initial> <dose|infusion|injection|tablet|cycle> of {drug} <was|was given|came|was taken> {on}."
  - "<Records|Notes|Pharmacy records> <show|indicate|confirm> <that |>{drug} <was <started>|began|started> {on}."
  - "<Was admitted|Presented|Was diagnosed with {condition}|Saw <by>> {on} and <was |><started|placed|put> on {drug}<| then| that day>."
  - "{drug} <therapy|treatment> <started|commenced|dates from|was launched|got going> {on}."
  - "{drug} (<started|begun|initiated|added|start> {date})"
  - "<Start date|Date started|Initiation> <for|of> {drug}<:| was> {date}."
  - "<lead> {drug} was <started> {on}."

start_planned:
  - "<will> <start> {drug}<d> {ahead}."
  - "{drug} <will be <started>|to begin|starts> {ahead}."

taking_since:
  - "<who> has been <consistent with|reliable about|compliant with|established on|stable on|relying on|managed with> {drug} {since}."
  - "<who> <takes|uses|is on|remains on> {drug}<d><,| and has| as {he} has> {since}."
  - "<who> has been <on|taking|using|receiving|treated with|kept on> {drug}<d> {since}<well>."
  - "<who> has been <on|taking> {drug} {since}<for>."
  - "<On|Taking|Using|Receiving|Maintained on|Continues on> {drug}<d> {since}<well>."
  - "{since}<,|> <who> has <been on|taken|used|been receiving> {drug}<d>."
  - "<who> has <taken|used|received|had|tolerated> {drug} <daily |regularly |continuously |>{since}."
  - "{condition}<,|:| -> <on|managed with|controlled on|stable on> {drug} {since}."
  - "{drug}<d><,|> <taken |in use |ongoing |>{since}"
  - "<Doing well|Improved|Symptom-free|In remission> on {drug}<, taken|, used| which {he} has been on> {since}."
  - "<Continuous|Ongoing|Daily|Regular> {drug} <use|therapy|treatment> {since}."
  - "<by> has <kept|had|maintained> {him} on {drug} {since}."
  - "{drug} has been <on board|in place|{his} treatment|prescribed|a daily medication> {since}."

taking:
  - "<No changes to|Leave|No adjustment to|Keeping|Not changing|Persist with|Press on with|Refills sent for> {drug}<d><| for now| today>."
  - "<A|The> {drug} <level|trough|refill|monitoring panel> {on} was <fine|normal|done|acceptable><; continue|, no change|>."
  - "<Labs|An ECG|Imaging|A scan> {on} <looked fine|was stable|showed improvement> <on|while taking> {drug}."
  - "<who> <quit|stopped|gave up> <smoking|alcohol|therapy|work>< {on}|> <but|and> <still takes|remains on|keeps using> {drug}."
  - "<BP|Pain|Mood|Sleep|Breathing|Glucose> <is|has been|remains> <better|controlled|steady|acceptable> <on|with|thanks to> {drug}."
  - "<who> <likes|relies on|swears by|gets by on|manages with|is good about|has no trouble with|benefits from> <the |{his} |>{drug}."
  - "<Today's|This month's|The scheduled|Another|The third|A maintenance> <dose|infusion|cycle|injection> of {drug} <was given|went well|is due {ahead}>."
  - "{drug}<d> <was|is|will be|should be> <continued|maintained|kept|carried on|left unchanged><| on discharge| during the admission>."
  - "<Counseled|Reminded|Taught> {him} <to take|how to use|not to skip|not to run out of> {his} {drug}."
  - "<Continue|Continue|Cont|Maintain|Keep taking|Stay on|Remain on|Carry on with|C/w|Renew|Refill> {drug}<d><for>."
  - "<will> <continue|keep|stay with|maintain|stick with|keep going with> {drug}<d>< for now| unchanged||>."
  - "<who> <takes|is on|is taking|uses|continues|remains on|is still on|continues to take|is compliant with|receives> {drug}<d><well>."
  - "<Currently|Still|Presently|Now> <on|taking|using> {drug}<d><well>."
  - "<Tolerating|Adherent to|Doing well on|Stable on|Happy with|Good response to|No problems with> {drug}<d>."
  - "{condition}<:| is| -> <stable|well controlled|improving|managed|quiet> <on|with> {drug}<d>."
  - "{drug} <is working well|continues|is helping|unchanged|was refilled|renewed today|level is therapeutic|to continue|stays the same>."
  - "<No|Denies> <side effects|problems|missed doses|{reason}> <from|on|with> {drug}."
  - "<Do not|Should not|No need to|No reason to|Advised not to|We will not> <stop|discontinue|hold|change|interrupt> {drug}."
  - "<We|I> <considered|discussed|thought about> <stopping> {drug} but <will continue it|decided to keep it|left it in place|it stays for now>."
  - "<who> <wants|would like|hopes> to <stop|come off|get off> {drug} <eventually|someday|next year>; <continue for now|not yet|still taking it>."
  - "<If|Should> {reason} <develops|occurs|gets worse>, <we may|we would|we might> <stop> {drug}."
  - "<May|Might|Could> <stop> {drug} <at the next visit|later|in the future> if <stable|labs allow|{he} does well>."
  - "<Reports|Has|Notes> <mild|some|occasional> {reason} <with|from|since starting> {drug}<, but wishes to continue|; will continue|, tolerable>."
  - "<Missed|Skipped|Forgot> <a dose|two doses|a few doses> of {drug} <last week|while traveling|recently> but <is taking it|otherwise takes it>."
  - "<Has not|Never> <stopped|missed|interrupted> {drug}."
  - "<Here|Presents|Came in> for <{his} next|a scheduled|{his} regular> {drug} <infusion|injection|refill>."
  - "<Check|Monitor|Repeat> <labs|CBC|a level|an ECG> <while on|as {he} is on|for> {drug}."
  - "<Takes|Continues|Still on> {drug}, <started|prescribed|begun> by <by>."
  - "<who> <keeps|sets|has> <an alarm|a reminder|a diary> for {his} {drug}< doses|>."

dose_change:
  - "<Increase|Decrease|Reduce|Raise|Lower|Titrate|Adjust|Step up|Cut|Drop|Taper|Push|Halve> {drug} to {dose}<now>."
  - "<will> <increase|decrease|reduce|go up on|go down on|back off|double> <{his} |the |>{drug}< to {dose}|><why>."
  - "{drug} <was |is |dose ><increased|decreased|reduced|raised|lowered|changed|titrated> to {dose}< {on}| today|>."
  - "<lead> <reduce|lower|we will decrease|increase> {drug} to {dose}<| instead of stopping>."
  - "<New|Higher|Lower> dose of {drug}<:| is> {dose}."
  - "<Switch|Change|Move> {drug} <to|timing to|schedule to|from the old dose to> {dose}."
  - "<Increasing|Decreasing|Reducing|Downtitrating|Escalating> {drug}< to {dose}|; now {dose}>."

restart_today:
  - "<restart> {drug}<d><now>."
  - "<will> <restart> {drug}<d><now>."
  - "{drug} <is |was |><restarted> <today|at this visit|this morning>."
  - "<Restarting|Resuming|Reintroducing|Retrying|Going back on|Back on|Adding back> {drug}<d> <today|now|tonight>."
  - "{reason} <has resolved|is gone|has settled>, so <we will|{he} can|OK to> <restart> {drug}<now>."
  - "<will> <start|try|take|begin> {drug} <again|once more|a second time><now>."
  - "<Will|We will|I will> <put|place|start|get> {him} back on {drug}<now>."

restart_dated:
  - "<who> <restarted|resumed|got back on|returned to|was put back on|was restarted on|took up> {drug}<d> {on}."
  - "{drug} <was |><restarted> {on}<| by <by>>."
  - "{on}<,|> <who> <restarted|resumed|was back on|retried> {drug}."
  - "<by> <restarted|resumed|reintroduced|added back> {drug} {on}."
  - "<who> <started|began|tried> {drug} <again|a second time|once more> {on}<| after a flare| because of {reason}>."
  - "<Another|A repeat|A new> <course|round|attempt> <of|with> {drug} <started|was begun> {on}."

stop_today:
  - "<complaint>. <pointer> <we will|I will|{he} should|we are going to> <stop> {drug}<now>."
  - "<complaint>. <pointer> {drug} <is|will be|is being> <stopped><now>."
  - "<complaint>. <will> <stop> {drug}<now><pointer_after>."
  - "{reason}<:|;|,| -> <stop> {drug}<now>."
  - "<Time to|OK to|May now|Safe to|Best to|Need to|Recommend {he}> <stop> {drug}<now><why>."
  - "<We have|I have> <stopped|discontinued|withdrawn|cancelled> {drug} today<why>."
  - "<will> <stop> {drug}<now>. <It has caused|It is causing|The reason is|This is because of|{he} cannot stand the> {reason}."
  - "<stop> {drug}<now><why>."
  - "<stop> {drug}<now><why>."
  - "<will> <stop> {drug}<now><why>."
  - "<will> <stop> <the |{his} |>{drug}<now><why>."
  - "<We are |I am ||><stopping> {drug}<now><why>."
  - "{drug} <is|was|will be|is being|has been> <stopped> <today|at this visit|as of today|effective today><why>."
  - "{drug} <stopped> today<why>."
  - "<lead> <we will|I will|will|{he} should|we must> <stop> {drug}<now>."
  - "<lead> {drug} <is|will be> <stopped><now>."
  - "<who> <has|developed|complains of|describes|has had> {reason}< on| with| since starting| from> {drug}<, so we will|; will|. We will|. Will therefore> <stop|discontinue|hold> it<now>."
  - "{drug} <is causing|has caused|likely explains|led to> {reason}<, so|; therefore| and> <we are stopping it|it is discontinued|it must be stopped><now>."
  - "<who> <has|reports|now has|is bothered by> {reason}. <We will therefore|For this we will|Because of this,|So we will> <stop> {drug}<now>."
  - "<Will take|Taking|I am taking|We will get> {him} off <of |>{drug}<now><why>."
  - "<No more|No further> {drug} <after today|from today|from now on><why>."
  - "<Today's|Tonight's> <dose|infusion|injection> of {drug} <is|will be> <the last|{his} final one><why>."
  - "<Last|Final> <dose|day|cycle> of {drug} <is |given |>today<why>."
  - "<stop> {drug}<now> <({reason})|- {reason}|; reason: {reason}>"
  - "<STOP|Discontinued today|Stop taking|Medications stopped today>: {drug}<why>."
  - "<Today|At this visit> <we|I> <stopped|discontinued|ended|withdrew> {drug}<why>."
  - "{drug} <ends|stops|goes|is to come off> <today|now><why>."
  - "<Told|Instructed|Advised> {him} <not to take|to avoid|to throw out> <any more|the remaining|further> {drug}<why>."
  - "{reason} <means|is why|is the reason> <we are stopping|we must stop|I am discontinuing> {drug}<now>."

stop_dated:
  - "<complaint>. <pointer> <who> <quit> {drug} {on}."
  - "<complaint>. <pointer> {drug} was <stopped> {on}."
  - "<complaint>. <who> <quit> {drug} {on}<pointer_after>."
  - "<complaint>. <This|That|It> <led to|prompted|ended in|forced> <stopping|discontinuation of|withdrawal of> {drug} {on}."
  - "<complaint>. {drug} was <therefore|thus|consequently|accordingly> <stopped> {on}."
  - "<complaint>, <so|and so|whereupon|and hence> {drug} was <stopped> {on}."
  - "<Resolved|Improved|No recurrence|Has felt fine|Settled> <since|after|once> {drug} was <stopped> {on}."
  - "<Since|After> <stopping|quitting|coming off|finishing> {drug} {on}<,|> <{he} feels better|there has been no change|symptoms are back>."
  - "<As noted|To recap|Of note|As you know|Per prior notes>, {drug} was <stopped> {on}."
  - "<who> <completed|finished|wrapped up|got through> a <10-day |6-week |short |>course of {drug} {on}."
  - "<who> <quit> {drug} {on}<why>."
  - "<who> <quit> <{his} |the |>{drug} {on}<why>."
  - "<quit> {drug} {on}<why>."
  - "{drug} <was |was |had to be |><stopped> {on}<why>."
  - "{drug} was <stopped><because> {on}."
  - "{drug} was <stopped> by <by> {on}<why>."
  - "{on}<,|> <who> <quit> {drug}<why>."
  - "{on}<,|> {drug} was <stopped><why>."
  - "<lead> <who> <quit> {drug} {on}."
  - "<by> <stopped|discontinued|held|withdrew|ended|pulled> {drug} {on}<why>."
  - "<by> <took {him} off|told {him} to stop|had {him} discontinue|weaned {him} off> {drug} {on}<why>."
  - "<{his} last|The last|Last|The final> <dose|infusion|injection|tablet> of {drug} <was|was taken|was given> {on}<; stopped<because>|, and it was not renewed|, then discontinued>."
  - "<who> <developed|had|experienced|noticed> {reason} and <quit> {drug} {on}."
  - "{reason} <prompted|forced|caused|made> <{him} to stop|us to discontinue|discontinuation of|withdrawal of> {drug} {on}."
  - "{drug} <caused|gave {him}|was complicated by|resulted in> {reason} and was <stopped> {on}."
  - "<who> <quit> {drug} {on}. <The reason was|This was due to|{he} blames|It had caused|Reason:> {reason}."
  - "{drug} <therapy|treatment|use> <ended|finished|stopped|came to an end|was over> {on}<why>."
  - "{drug}<d> <(<stopped> {date})|- <stopped> {date}<why>|(<stopped> {date}, {reason})>"
  - "<Was on|Took|Used> {drug} <until|up until|through> {date}<, when it was <stopped><why>|>."

"off":
  - "{drug} was <subsequently |then |later |eventually |promptly |><stopped|discontinued|withdrawn|withheld|ceased|tapered off><why>."
  - "<complaint>. <pointer> {drug} was <stopped>."
  - "<Resolved|Improved|No recurrence|Has felt fine|Settled> <since|after|once> <{drug} was <stopped>|<stopping> {drug}|discontinuation of {drug}>."
  - "<who> <took|tried|was on|used> {drug} for <span><, then stopped| and quit| before giving it up| in the past><why>."
  - "<Symptoms|Labs|Readings> <normalized|improved|are stable|have settled> <off|without|now that {he} is off> {drug}."
  - "<who> <is no longer taking|no longer takes|is off|is not on|no longer uses|has stopped|has discontinued|has quit> {drug}<why>."
  - "<No longer on|Off|Not currently taking|Now off|Not using|No longer taking> {drug}<why>."
  - "<who> <previously|formerly|once|used to> <take|use|be on> {drug}."
  - "<Previously|Formerly|At one time|Years ago> <on|took|treated with|used|was on> {drug}<for>."
  - "<who> <tried|took|was on|used> {drug} <in the past|before|previously|long ago|at one point>< but stopped| and quit it|, discontinued| but came off it><why>."
  - "{drug} was <stopped> <previously|in the past|some time ago|at an unknown date|a while ago|before {he} came to us><why>."
  - "<Prior|Past|Previous|Failed|Discontinued|Former> <medications|therapies|treatments|meds><:| include| were> {drug}."
  - "<Failed|Did not tolerate|Could not stay on|Has been taken off> {drug}< previously| in the past|><why>."
  - "<An earlier|A previous|A past> <trial|course> of {drug} <was <stopped>|ended><why>."
  - "<who> <quit> {drug}<why> <but cannot say when|, date unknown|, unsure when|at some stage>."
  - "{drug} <is still on|appears on|remains on> <the list|{his} chart|the med list> <but|although> <{he} is not taking it|it was <stopped>|{he} no longer takes it>."
  - "<Remains|Stays|Still|Doing well|Feels better> off {drug}."
  - "{drug}<d> <(not taking)|- no longer taking|(discontinued)|- inactive|(<stopped><because>)>"
  - "<History of|Remote|Past> {drug} <use|therapy|exposure><, <stopped><why>|>."
  - "<lead> <who> <no longer takes|is off|had stopped> {drug}."

off_since:
  - "<who> <has been|is|remains|has remained> off <of |>{drug} since {date}<why>."
  - "<Not on|Not taking|Without|Has had no|Has not used|Has not been on|Free of> {drug} since {date}<why>."
  - "Since {date}<,|> <who> has <not taken|been without|stayed off|not had any|gone without> {drug}<why>."
  - "{drug} has been <stopped|on hold|held|off {his} list|withheld> since {date}<why>."
  - "<lead> <who> has <been off|not taken|not used> {drug} since {date}."
  - "<Stable|Well|Symptom-free|No worse> <off|without> {drug} since {date}."

switch_today:
  - "<complaint>. <pointer> <we will|I will|we can> <switch> <from |>{drug} to {other}<now>."
  - "<We have|I have> <switched> {him} from {drug} to {other} today<why>."
  - "<switch> <from |>{drug} to {other}<d><now><why>."
  - "<will> <switch> <{him} |>from {drug} to {other}<now><why>."
  - "<will> <switch> to {other} from {drug}<now><why>."
  - "<stop> {drug}<why> and <start> {other}<d><now>."
  - "<stop> {drug}<why><.|;> <start> {other}<d>< instead|>."
  - "<start> {other}<d> and <stop> {drug}<why>."
  - "<start> {other} <in place of|instead of|to replace|as a substitute for> {drug}<now><why>."
  - "<Replace|Replacing|Will replace|Swap|Exchange|Trade> {drug} <with|for> {other}<now><why>."
  - "<lead> <we will|will> <switch> {drug} to {other}<now>."
  - "{drug} <is|will be> <replaced by|changed to|switched to|swapped for> {other}<now><why>."
  - "{other} <will replace|takes over from|is substituted for|will be used instead of> {drug}<now><why>."
  - "<Switching|Changing|Transitioning|Converting> <from |>{drug} to {other}<now><why>."

switch_dated:
  - "<complaint>. <pointer> <who> was <switched> from {drug} to {other} {on}."
  - "<who> <was |><switched> from {drug} to {other} {on}<why>."
  - "<who> <was |><switched> to {other} from {drug} {on}<why>."
  - "{drug} was <switched to|changed to|replaced by|exchanged for|swapped for|stopped in favor of> {other} {on}<why>."
  - "{on}<,|> <by> <switched> {him} from {drug} to {other}<why>."
  - "{on}<,|> <who> <quit> {drug}<why> and <began> {other}."
  - "<lead> <who> was <switched> from {drug} to {other} {on}."
  - "{other} <replaced|superseded|took over from|was started in place of|was begun instead of> {drug} {on}<why>."
  - "<by> <replaced|swapped|exchanged|traded> {drug} <with|for> {other} {on}<why>."
  - "<who> <quit> {drug} {on}<why> and <began> {other} <at the same time|that day|instead>."

course_dated:
  - "<who> <had|used|was given|was kept on|tried> {drug} between {date} and {date2}<|; it was <stopped><because>>."
  - "{drug} ({date} <to|-> {date2}<)|, {reason})|; <stopped><because>)>"
  - "<who> <began> {drug} {date}. <It|This|The drug|The medication> was <stopped> {date2}<why>."
  - "{drug} was <started> {date}. <complaint>, so it was <stopped> {date2}."
  - "<who> <took|was on|received|used|was treated with|was maintained on> {drug}<d> from {date} <to|until|through|till> {date2}< for {condition}|>."
  - "<Took|On|Treated with|Was on> {drug} from {date} <to|until> {date2}<, <stopped>|; <stopped>| and stopped|, ending><because>."
  - "{drug}<:|,|> {date} <to|-|until|through> {date2}<|, <stopped><because>| ({reason})>"
  - "{drug} was <started> {date} and <stopped> {date2}<why>."
  - "<who> <began> {drug} {date} <and|but> <stopped|quit|discontinued|came off> it {date2}<why>."
  - "<From|Between> {date} <to|and|until> {date2}<,|> <who> <took|was on|received> {drug}."
  - "<Previous|Past|Earlier> <treatment|medication|regimen>: {drug} <({date} - {date2})|from {date} to {date2}>."
  - "{drug}<,|:| -> <start|started|begun|first dose> {date}<,|;> <end|stop|stopped|last dose> {date2}<why>."
  - "<A course|A trial|Treatment> <of|with> {drug} <lasted|ran|went> from {date} to {date2}<| and ended<because>>."

course_relative:
  - "<who> <began> {drug} {on} <and|but> <stopped|quit|discontinued> it {later}<why>."
  - "{drug} was <started> {on} and <stopped> {later}<why>."
  - "<began> {drug} {on}. It was <stopped> {later}<why>."

course_today:
  - "<start> {drug}<d><now> for {days}."
  - "<will> <start|take|give|use> {drug}<d> for {days}<, starting today|, then stop|, first dose now|>."
  - "{drug}<d> for {days}<, starting today|, then discontinue| from now|, begin tonight>."
  - "<Prescribed|Gave|Sent in|Ordered|Treat with|Will treat with|Rx> {drug}<d> for {days}<, to start today|>."
  - "<A brief|A limited|One> course of {drug}<,|> for {days}<, begins today|, starting now>."
  - "<start> {drug}<now> for {days}<, then stop| and then discontinue><because>."

pause:
  - "{drug} was <stopped> {date}<why> and <restarted> {date2}."
  - "<who> <quit> {drug} {date}<why> <but|and then> <restarted|resumed|went back on> it {date2}."

both_taking:
  - "<Takes|On|Meds:|Home medications are|Regimen:> {other}<d>, {drug}<d><| and vitamins>."
  - "<Tolerates|Is adherent to|Uses|Will stay on> <both |>{other} and {drug}."
  - "<Continue|Takes|Remains on|Currently on|Refilled|Medications include> {drug}<d> and {other}."

both_start:
  - "<starting> {other} <and|plus|together with> {drug}<now>."
  - "<start> {drug}<d> and {other}<now>."

both_stop:
  - "<stop> <both |>{drug} and {other}<now><why>."

stop_keep:
  - "{drug} is <stopped> today<why>, <while|but|and> {other} <continues|stays|is unchanged>."
  - "<stop> {drug}<now><why><, but|;| and> <continue|keep|stay on> {other}."
  - "<Continue|Keep> {other}<d><, but|;| and> <stop> {drug}<why>."

start_keep:
  - "<Add|Will add|Adding> {drug}<d> <to|on top of> <{his} |>{other}<now>."
  - "<Continue|Keep> {other}<d> and <start> {drug}<now>."

given:
  - "<who> <was treated with|received|was given|was managed with|was started on|was placed on|required|was prescribed><by_route> {drug}<d><for>."
  - "<who> <was treated with|received|was given|was discharged on><by_route> {drug}<d> <and fluids|and oxygen|with good response|and recovered>."
  - "{drug}<d> was <administered|given|initiated|started|added|infused|prescribed|used><for>."
  - "<Treatment|Therapy|Management|The regimen> <included|consisted of|was begun with|comprised><by_route> {drug}<d>."
  - "<Symptoms|The fever|The pain|{his} condition> <improved|resolved|persisted|did not improve|subsided> <with|after|despite|under> {drug}<| therapy| treatment>."
  - "<After|Following|During> <treatment with|administration of|a cycle of|therapy with> {drug}, <{he} improved|labs normalized|{he} was discharged|the lesion shrank>."

both_given:
  - "<who> <was treated with|received|was given|was started on><by_route> {drug}<d> <and|plus|followed by|along with> {other}."
  - "<Chemotherapy|Treatment|Combination therapy|Sedation> <with|using|consisting of> {drug} and {other} was <given|administered|initiated|performed>."

start_ongoing:
  - "<who> <began> {drug}<d> {on} and <still takes it|continues it|remains on it|tolerates it well|has kept it up|is doing well on it>."
  - "{drug} was <started> {on} and <is ongoing|continues|is helping|has been taken ever since|remains in use>."
  - "<who> <takes|is on|continues|is tolerating> {drug}<d>, <which was |><started> {on}."
  - "<Continue|Refill|Maintain> {drug} (<started|begun> {on})."

stop_planned:
  - "<Continue|Keep taking|Stay on> {drug}<d> <and stop it|, then discontinue|, last dose> {ahead}."

course_length:
  - "<start> a {length} <course|taper|trial> of {drug}<d><now>."
  - "<Prescribed|Giving|Will give|Sent in> a {length} course of {drug}<, starting today|>."

course_past:
  - "<who> <began> {drug}<d> {on} and <took|used|stayed on> it for {days}."
  - "{drug} was <started> {on} <and given|and continued|> for {days}<, then stopped|>."

both_start_dated:
  - "<who> <began> {drug} <and|plus|with> {other} {on}."
  - "{drug} and {other} were <both |><started> {on}."

both_stop_dated:
  - "<who> <quit> <both |>{drug} and {other} {on}<why>."

stop_then_start:
  - "{drug} was <stopped> {date}<why><, and|;|.> {other} was <started> {date2}."
  - "<who> <quit> {drug} {date}<why> and <began> {other} {date2}."

discussed:
  - "{drug} <might help|may be worth trying|is something to keep in mind|is on the table|would be next|can be considered> <later|at some point|if needed|next time>."
  - "<We|I> <brought up|raised|floated|proposed|weighed> {drug}<, but will wait|, no decision yet|; {he} said no| as a backup>."
  - "<who> <was treated|was managed|recovered|did well> without {drug}."
  - "<No|Neither steroids nor> {drug} was <given|administered|needed|used|required>."
  - "{drug} was <not|never> <given|administered|started|required|used>."
  - "<Discussed|Reviewed|We discussed|Talked over|Counseled on|Explained|Mentioned> <starting |the option of |possibly adding |>{drug}<; {he} will think about it|, but {he} declined|; deferred for now|; not started| as a future option|>."
  - "<Consider|Could consider|May try|Might add|Would consider|Could start|Will think about> {drug} <if|should> <symptoms worsen|this fails|there is no improvement|{he} agrees>."
  - "<If|Should> <there is no response|{condition} progresses|this recurs|labs stay high>, <we will start|we could add|would begin|we may switch to> {drug}."
  - "<who> <declined|refuses|is not interested in|does not want|prefers to avoid|is hesitant about|turned down|is not ready for> {drug}<| because of {reason}| for fear of {reason}>."
  - "<who> <asked|inquired|read|is curious|has questions> about {drug}."
  - "{drug} <was recommended|was offered|was suggested|was prescribed {on}> but <{he} never started it|{he} declined|was never filled|{he} did not take it>."
  - "{drug} <is contraindicated|is not indicated|should be avoided|remains a possibility|could be tried later|is an alternative|would be second line|may be needed eventually>."
  - "<Will not|Do not|No need to|Too early to|Decided not to|Would not|No plan to> <start|begin|add|prescribe|use> {drug}<now><| given {reason}>."
  - "<Avoid|Defer|Deferring|Postpone starting|Hold off on|Wait on> {drug}<| for now| until after surgery>."
  - "<Awaiting|Pending|Need> <prior authorization|insurance approval|screening tests> <for|before starting> {drug}."
  - "<Options|Alternatives|Possible next steps> <include|are|would be> {drug} <or surgery|and observation|or physical therapy>."
  - "<Provided|Sent|Handed over> <literature|information|a leaflet> <about|on> {drug}."
  - "<May be|Could be|Is not> <a candidate|eligible|suitable> for {drug}<| in the future>."

not_own:
  - "{his} <kin> <takes|is on|was on|uses|took|did well on|was started on> {drug}<for>."
  - "{his} <kin> <quit> {drug}< {on}|><why>."
  - "<Allergy|Allergies|Drug allergy|ADR|Intolerances><:| to> {drug}< (rash)| - anaphylaxis|, swelling|>."
  - "<who> <is allergic to|has an allergy to|reports an allergy to> {drug}."
  - "<who> <has never taken|never used|has not tried|denies taking|was never prescribed|has no history of|is naive to> {drug}."
  - "<Never|Has never> <took|received|tried|been treated with|had> {drug}."
  - "<No|Denies> <history of|previous|past> {drug} <use|therapy|exposure>."
  - "{drug} <was listed by mistake|is a charting error|belongs to another patient|is {his} <kin>'s, not {his} own>."
  - "<who> <picks up|gives|organizes|looks after> {his} <kin>'s {drug}."

list_line:
  - "<- |* |1. |2. |3) |||>{drug} {dose}"
  - "<- |* |1. ||>{drug}<,|:| -| |> {dose}< PO| by mouth| as needed|, #30|, refills 2| for {condition}| (active)|>"
  - "{drug} <tablet|capsule|oral tablet|injection|ER><,|:|> <take |sig: |>{dose}"
  - "<- |>{drug}<| as prescribed| PRN| daily| per pharmacy| ({dose})>"

episode_now:
  - "<who> <presents|comes in|is here|is seen|is admitted> <today |>with <a|an acute|a new|another|an active> {event}."
  - "<Acute|Active|New|Ongoing|Current> {event}<, will treat| today|, moderate|>."
  - "<who> is <having|now having|in|going through|suffering> a {event}< right now| today|>."
  - "<Assessment|Diagnosis|Today>: <acute |>{event}<, ongoing|>."
  - "<Exam|The picture|Presentation> <is consistent with|confirms|shows> <an acute|a current|a> {event}."
  - "A {event} is <under way|in progress|ongoing|happening now>."

episode_dated:
  - "<who> <had|experienced|suffered|reports|sustained|was hospitalized for|was seen for|recovered from> <a|another|one|a mild|a severe> {event} {on}."
  - "{on}<,|> <who> <had|developed|was admitted with|was treated for> a {event}."
  - "<{his} last|The first|The latest|A second|A previous|Most recent> {event} <was|occurred|happened|began|came> {on}."
  - "<History of|Records show|There was|Notable for|ED visit for|Stayed home with> a {event} {on}."

episode_twice:
  - "<who> had a {event} {date} and <another|again|a second one> {date2}."

episode_denied:
  - "<No|Denies|Reports no|Without any|There has been no|Free of any> <new |recent |further |>{event}<| since the last visit| this year>."
  - "<who> <has not had|never had|did not have|denies having> a {event}."
  - "<Return|Go to the ER|Call us|Seek care> <if|in the event of|for signs of> <there is |>a {event}."
  - "<who> <fears|is at risk of|is anxious about|wants to avoid|asked about> a {event}."
  - "<This is not|Unlikely to be|No evidence of|No sign of|Tests ruled out|Doubt> a {event}."
  - "{his} <kin> had a {event}< {on}|>."
  - "<Counseled on|Discussed|Treatment lowers> <the risk|prevention|warning signs> of a {event}."

diagnosis:
  - "<Primary|Principal|Main|Chief|Leading> <diagnosis|dx|problem|condition><:| is| -| remains> {condition}."
  - "{condition} is <{his}|the> <primary|main|principal|underlying> <diagnosis|problem|condition|illness>."
  - "<who> <has|was given|is followed for|is treated for> <a|the> <primary|principal|main> diagnosis of {condition}."
  - "<Followed|Seen|Treated|Under our care> <primarily|mainly|principally> for {condition}."
  - "{condition}<, primary| - principal diagnosis| (main problem)| (primary)>."
  - "<Testing|Biopsy|Evaluation> <confirmed|showed|established> {condition}<, the primary diagnosis| as {his} principal diagnosis>."

diagnosis_not:
  - "<Secondary|Other|Additional|Differential> <diagnosis|problem|dx><:| is| includes> {condition}."
  - "{his} <kin> <has|had|was diagnosed with|has a primary diagnosis of|died of> {condition}."
  - "{condition} <was excluded|is unlikely|was not confirmed|was a misdiagnosis|is not the primary diagnosis|runs in the family|is only a minor problem>."
  - "<No sign of|Negative for|Rule out|Screened for|Does not have|No diagnosis of|Workup excluded> {condition}."
  - "The <primary|main> diagnosis <is still unclear|is not {condition}|has not been established>."

list_heading: [Medications, Current Medications, MEDICATIONS, Medication List, Home Medications]
history_heading: [History of Present Illness, Subjective, HPI, Interval History]
plan_heading: [Plan, Assessment and Plan, ASSESSMENT/PLAN, Impression]

# Text around a sentence that does not change its events.
prefixes: ["{condition}: ", "{condition} - ", "- ", "2. ", "Plan: ", "# {condition}: "]
suffixes: ["; recheck labs in 2 weeks", ", follow up in 3 months", "; return next month", ", risks explained",
           "; call with questions", ", pharmacy notified"]

fillers:
  - "<Feels|Appears|Looks> <well|tired|comfortable> <today|overall>."
  - "<Follow up|Recheck|See again> in <two weeks|6 months|a year>."
  - "<Labs|Imaging|An ECG> <reviewed|ordered|done {on}>."
  - "<Stopped|Quit> <smoking|drinking|driving|running> {on}."
  - "<Started|Began> <physical therapy|a new job|swimming> {on}."
  - "<Reports|Denies|Has some> {reason}."
  - "<Lives|Came> with {his} <kin>."
  - "<Heart|Exam|Weight> <is unremarkable|unchanged|normal>."

events: [exacerbation, flare, fall, stroke, asthma attack, syncopal episode, bleed, infection, convulsion, crisis,
         MS attack, colitis flare, angina episode, hemolytic crisis, manic episode, kidney stone, UTI, blackout,
         heart failure decompensation, thrombosis, recurrence, fainting spell, breakthrough hemolysis]

doses: [10 mg daily, 20 mg BID, 500 mg twice a day, 1 g IV, 0.5 mg qhs, 81 mg, 40 mg PO qd, 300 mg TID, 15 mg weekly,
        2.5 mg every morning, 12 units at night, 2 puffs q4h, 250 mg q6h, 60 mg once daily, 1000 mg, 88 mcg daily,
        120 mg monthly, 4 mg at bedtime, 30mg daily, one tablet daily, 600 mg every 6 months, 7.5 mg with food]

conditions: [hypertension, multiple sclerosis, asthma, depression, heart failure, COPD, psoriasis, gout, anxiety,
             Crohn's disease, breast cancer, hyperlipidemia, chronic kidney disease, GERD, Parkinson's disease,
             schizophrenia, paroxysmal nocturnal hemoglobinuria, lupus, insomnia, neuropathic pain, glaucoma,
             relapsing-remitting MS, diabetes mellitus, myasthenia gravis, iron deficiency anemia, pneumonia,
             prostate cancer, sickle cell disease, ADHD, cirrhosis, osteoarthritis, pulmonary fibrosis]

reasons: [cough, dry cough, rash, hives, diarrhea, vomiting, dizziness, headaches, fatigue, insomnia, hyperkalemia,
          elevated liver enzymes, angioedema, GI upset, myalgia, cost, side effects, inefficacy, pregnancy,
          bradycardia, hypotension, leg edema, dry mouth, sedation, neutropenia, lymphopenia, GI bleeding, anemia,
          disease progression, injection site reactions, an infusion reaction, patient preference, remission,
          QT prolongation, acute kidney injury, hypoglycemia, confusion, falls, flushing, joint pain, mood changes,
          sexual dysfunction, night sweats, mouth sores, pancreatitis, poor response, insurance denial, intolerance,
          a drug interaction, upcoming surgery, new lesions on MRI, positive JC virus antibodies, stomach pain,
          shortness of breath, chest tightness, numbness in the feet, memory problems, urinary retention, agitation,
          trouble swallowing, a metallic taste, ringing in the ears, low blood pressure, high calcium, leg cramps,
          worsening depression, recurrent infections, excessive thirst, skin thinning, sun sensitivity, bloating,
          a supply shortage, formulary change, treatment failure, abnormal LFTs, thrombocytopenia, irritability,
          persistent hiccups, severe itching, morning grogginess, unintended weight loss, breakthrough symptoms,
          elevated CK, fluid retention, loss of efficacy, poor adherence, gum swelling, restlessness, wheezing]

# A drug without a brand name has a one-element list.
drugs: [[acetaminophen, Tylenol], [acyclovir, Zovirax], [adalimumab, Humira], [albuterol, Ventolin],
  [alendronate, Fosamax], [allopurinol, Zyloprim], [alprazolam, Xanax], [amiodarone, Pacerone],
  [amitriptyline, Elavil], [amlodipine, Norvasc], [amoxicillin, Amoxil], [anastrozole, Arimidex],
  [apixaban, Eliquis], [aripiprazole, Abilify], [aspirin], [atenolol, Tenormin], [atomoxetine, Strattera],
  [atorvastatin, Lipitor], [azathioprine, Imuran], [azithromycin, Zithromax], [baclofen], [benazepril, Lotensin],
  [bisoprolol], [budesonide], [bumetanide, Bumex], [buprenorphine], [bupropion, Wellbutrin], [buspirone, Buspar],
  [canagliflozin, Invokana], [candesartan, Atacand], [capecitabine, Xeloda], [captopril], [carbamazepine, Tegretol],
  [carvedilol, Coreg], [cefdinir], [ceftriaxone, Rocephin], [celecoxib, Celebrex], [cephalexin, Keflex],
  [cetirizine, Zyrtec], [chlorthalidone], [ciprofloxacin, Cipro], [citalopram, Celexa], [cladribine, Mavenclad],
  [clindamycin], [clonazepam, Klonopin], [clonidine, Catapres], [clopidogrel, Plavix], [clozapine, Clozaril],
  [colchicine, Colcrys], [cyclobenzaprine, Flexeril], [cyclosporine], [dabigatran, Pradaxa],
  [dapagliflozin, Farxiga], [denosumab, Prolia], [dexamethasone, Decadron], [diazepam, Valium], [diclofenac],
  [digoxin, Lanoxin], [diltiazem, Cardizem], [dimethyl fumarate, Tecfidera], [donepezil, Aricept], [doxazosin],
  [doxycycline], [dulaglutide, Trulicity], [duloxetine, Cymbalta], [dupilumab, Dupixent], [eculizumab, Soliris],
  [empagliflozin, Jardiance], [enalapril, Vasotec], [enoxaparin, Lovenox], [escitalopram, Lexapro],
  [esomeprazole, Nexium], [estradiol], [etanercept, Enbrel], [ezetimibe, Zetia], [famotidine, Pepcid],
  [febuxostat, Uloric], [fenofibrate, Tricor], [ferrous sulfate], [finasteride, Proscar], [fingolimod, Gilenya],
  [flecainide], [fluconazole, Diflucan], [fluoxetine, Prozac], [folic acid], [furosemide, Lasix],
  [gabapentin, Neurontin], [glatiramer acetate, Copaxone], [glimepiride, Amaryl], [glipizide, Glucotrol],
  [haloperidol, Haldol], [hydralazine], [hydrochlorothiazide, HCTZ], [hydroxychloroquine, Plaquenil],
  [hydroxyurea, Hydrea], [hydroxyzine, Atarax], [ibuprofen, Motrin], [imatinib, Gleevec], [indomethacin],
  [infliximab, Remicade], [insulin glargine, Lantus], [interferon beta-1a, Avonex], [irbesartan, Avapro],
  [isosorbide mononitrate, Imdur], [ketorolac, Toradol], [meloxicam, Mobic], [memantine, Namenda], [mesalamine],
  [metformin, Glucophage], [methimazole, Tapazole], [methotrexate], [methylphenidate, Ritalin],
  [methylprednisolone, Medrol], [metoclopramide, Reglan], [metoprolol, Lopressor], [metronidazole, Flagyl],
  [mirtazapine, Remeron], [modafinil, Provigil], [montelukast, Singulair], [morphine], [mycophenolate, CellCept],
  [ocrelizumab, Ocrevus], [olanzapine, Zyprexa], [olmesartan, Benicar], [omeprazole, Prilosec],
  [ondansetron, Zofran], [oseltamivir, Tamiflu], [oxcarbazepine, Trileptal], [oxybutynin, Ditropan], [oxycodone],
  [pantoprazole, Protonix], [paroxetine, Paxil], [pembrolizumab, Keytruda], [phenytoin, Dilantin],
  [pioglitazone, Actos], [potassium chloride], [pramipexole, Mirapex], [pravastatin, Pravachol], [prazosin],
  [prednisone], [pregabalin, Lyrica], [propranolol, Inderal], [quetiapine, Seroquel], [semaglutide, Ozempic],
  [sertraline, Zoloft], [sildenafil, Revatio], [simvastatin, Zocor], [sitagliptin, Januvia], [sotalol, Betapace],
  [spironolactone, Aldactone], [sulfasalazine], [sumatriptan, Imitrex], [ustekinumab, Stelara], [warfarin, Coumadin]]
