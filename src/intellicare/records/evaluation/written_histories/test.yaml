# The test set of `eras_written`: fictional patients, written and labelled by a language model as whole notes.
# Do not copy its phrasings into training data or rules.
# An era is [drug, start, end, stop reason]. Without a stated start or stop, a date is the first or last known use.

- notes:
    - |
      Family Medicine Office Visit
      Date of visit: 03/14/2019

      HPI: 58 yo F here for BP recheck. Home readings 150s/90s. She has been faithful with her levothyroxine since 2011. No chest pain.

      A/P:
      1. HTN, above goal. Going to get her going on lisinopril 10 mg daily today. BMP in 2 wks.
      2. Hypothyroidism. TSH at goal, same dose of levothyroxine.
    - |
      Family Medicine Office Visit
      Date of visit: 06/20/2019

      HPI: By late April she had a nagging cough. That is what made her give up the lisinopril on 05/02/2019. Cough is gone now.

      A/P:
      1. HTN. Losartan 50 mg daily, first pill tonight.
      2. Hypothyroidism. Refilled levothyroxine.
    - |
      Family Medicine Office Visit
      Date of visit: 01/16/2020

      HPI: Feels good. Recall that she came off lisinopril sometime last year. Her husband is on amlodipine and she wonders if it is better.

      Current Medications:
      losartan 50 mg daily
      levothyroxine 75 mcg daily
  eras:
    - [levothyroxine, "2011", "2020-01-16", null]
    - [lisinopril, "2019-03-14", "2019-05-02", nagging cough]
    - [losartan, "2019-06-20", "2020-01-16", null]

- notes:
    - |
      Neurology Clinic Note
      Date of service: September 9, 2021

      Interval history: 34-year-old woman with RRMS. Her first DMT was teriflunomide, which she took between June 2016 and February 2018 and gave up over hair thinning. Natalizumab infusions began in April 2018 and she has not missed one.

      Plan: Proceed with natalizumab as scheduled. JCV index today. We touched on ocrelizumab in case the index rises.
    - |
      Neurology Clinic Note
      Date of service: March 22, 2022

      Interval history: Labs showed a rising JCV index. For that reason natalizumab was discontinued on January 18, 2022. She has leg stiffness at night.

      Plan: Tizanidine 2 mg at bedtime is prescribed today as a new medication. MRI in June.
    - |
      Neurology Clinic Note
      Date of service: October 4, 2022

      Interval history: No new deficits since natalizumab was stopped earlier this year. Sleeping better with the tizanidine, which she takes nightly.
  eras:
    - [teriflunomide, "2016-06", "2018-02", hair thinning]
    - [natalizumab, "2018-04", "2022-01-18", rising JCV index]
    - [tizanidine, "2022-03-22", "2022-10-04", null]

- notes:
    - |
      DISCHARGE SUMMARY
      Date: 2020-11-17

      HOSPITAL COURSE:
      71M admitted with MRSA cellulitis of the left leg. IV vancomycin was begun 2020-11-10. It was discontinued 2020-11-13 because of rising creatinine. He was covered with linezolid from 2020-11-13 through 2020-11-16. Home rivaroxaban was continued throughout the stay.

      DISCHARGE MEDICATIONS:
      1. rivaroxaban 20 mg with dinner
      2. tamsulosin 0.4 mg nightly
    - |
      Progress Note
      Date: 2021-02-23

      SUBJECTIVE: Leg has healed. Two episodes of lightheadedness on standing.

      PLAN: Orthostasis, so tamsulosin is being discontinued as of this visit. No change to rivaroxaban.
  eras:
    - [vancomycin, "2020-11-10", "2020-11-13", rising creatinine]
    - [linezolid, "2020-11-13", "2020-11-16", null]
    - [rivaroxaban, "2020-11-17", "2021-02-23", null]
    - [tamsulosin, "2020-11-17", "2021-02-23", Orthostasis]

- notes:
    - |
      Psychiatry Intake
      Date of service: 08/15/2018

      Medication history:
      Medication | Began | Ended | Why stopped
      venlafaxine 150 mg | 02/2014 | 09/2015 | sweating
      trazodone 50 mg | 10/2015 | 01/2016 | daytime drowsiness
      lamotrigine 100 mg | 03/2017 | |

      Assessment: Bipolar II, currently depressed. She has never been on lithium. Stay the course with lamotrigine.
    - |
      Psychiatry Follow-up
      Date of service: 12/19/2018

      Subjective: Mood is still low. She says venlafaxine years back "never agreed with me". Takes lamotrigine every morning.

      Plan: After a discussion of risks she is agreeable to lurasidone 20 mg, which she will begin this evening.
    - |
      Psychiatry Follow-up
      Date of service: 03/27/2019

      Subjective: She quit the lurasidone on her own three weeks ago as it made her restless. Lamotrigine as before.
  eras:
    - [venlafaxine, "2014-02", "2015-09", sweating]
    - [trazodone, "2015-10", "2016-01", daytime drowsiness]
    - [lamotrigine, "2017-03", "2019-03-27", null]
    - [lurasidone, "2018-12-19", "2019-03-06", it made her restless]

- notes:
    - |
      Cardiology Consultation
      Date: 14 May 2017

      Thank you for referring this 66 year old man. He had a stent placed on 2 April 2017 and ticagrelor was commenced the same day. He has taken rosuvastatin 20 mg for the last three years. He is troubled by breathlessness.

      Plan: In view of the breathlessness I have today changed ticagrelor over to clopidogrel 75 mg od.
    - |
      Cardiology Clinic Letter
      Date: 21 November 2017

      He is much improved. Unfortunately he went on to develop aching thighs. His GP therefore withdrew the rosuvastatin in September 2017. He remains compliant with clopidogrel. We might look at ezetimibe if his LDL climbs.
    - |
      Cardiology Clinic Letter
      Date: 16 April 2018

      A year has passed since his stent. He has been statin-free since rosuvastatin was dropped in 2017. Clopidogrel can be stopped today.
  eras:
    - [ticagrelor, "2017-04-02", "2017-05-14", breathlessness]
    - [rosuvastatin, "2014", "2017-09", aching thighs]
    - [clopidogrel, "2017-05-14", "2018-04-16", null]

- notes:
    - |
      Urgent Care Note
      Date of service: 7/18/2022

      CC: dysuria x2d
      Meds: loratadine 10 mg daily
      Allergies: sulfamethoxazole (hives)

      A/P: Uncomplicated cystitis. Nitrofurantoin 100 mg BID x 5 days, first dose given here. Push fluids.
    - |
      Primary Care Progress Note
      Date of service: 10/25/2022

      S: Urinary sx resolved after the abx in July. Migraines 6x/mo. Still uses loratadine daily for allergies.

      P: Trial of topiramate 25 mg qhs starting tonight.
    - |
      Telephone Note
      Date: 12/13/2022

      Pt called c/o tingling in her fingers. Because of this she took her last topiramate on 12/9/2022 and does not want to go back on it. Offered nortriptyline, she would rather wait.
  eras:
    - [loratadine, "2022-07-18", "2022-10-25", null]
    - [nitrofurantoin, "2022-07-18", "2022-07-23", null]
    - [topiramate, "2022-10-25", "2022-12-09", tingling in her fingers]

- notes:
    - |
      Oncology Progress Note
      Date of service: February 6, 2020

      Oncologic history: ER-positive breast cancer, lumpectomy 2015. Adjuvant tamoxifen 08/2015 - 11/2018, ended for a DVT. Letrozole since December 2018.

      Assessment and plan: No evidence of recurrence. She is to keep on with letrozole. DEXA shows osteoporosis, and she received her first zoledronic acid infusion in clinic today.
    - |
      Oncology Progress Note
      Date of service: August 13, 2020

      Interval history: Hand stiffness became disabling over the summer. We had her stop letrozole on July 20, 2020 due to arthralgias.

      Assessment and plan: Second zoledronic acid infusion given today. Exemestane 25 mg daily is started today.
    - |
      Oncology Progress Note
      Date of service: February 18, 2021

      Interval history: Joints are better since letrozole was discontinued about six months ago. She is tolerating exemestane nicely.
  eras:
    - [tamoxifen, "2015-08", "2018-11", DVT]
    - [letrozole, "2018-12", "2020-07-20", arthralgias]
    - [zoledronic acid, "2020-02-06", "2020-08-13", null]
    - [exemestane, "2020-08-13", "2021-02-18", null]

- notes:
    - |
      Rheumatology Visit
      Date: 04/23/2016

      History: Seropositive RA. Leflunomide was introduced in January 2016 and she takes it daily. Uses naproxen most days.

      Plan: Epigastric pain is concerning. No more naproxen as of today, on account of the epigastric pain. Carry on with leflunomide.
    - |
      Rheumatology Visit
      Date: 11/15/2016

      History: Leflunomide was put on hold 08/30/2016 for transaminitis. LFTs have since normalized.

      Medications:
      - leflunomide 20 mg daily
      - naproxen 500 mg BID

      Plan: The list above is out of date. Begin tofacitinib 5 mg BID.
    - |
      Rheumatology Visit
      Date: 05/19/2017

      History: Partial response on tofacitinib. She went back on leflunomide on 03/14/2017 and is taking both without trouble.

      Medications:
      - tofacitinib 5 mg BID
      - leflunomide 10 mg daily
  eras:
    - [leflunomide, "2016-01", "2016-08-30", transaminitis]
    - [leflunomide, "2017-03-14", "2017-05-19", null]
    - [naproxen, "2016-04-23", "2016-04-23", epigastric pain]
    - [tofacitinib, "2016-11-15", "2017-05-19", null]

- notes:
    - |
      Endocrinology Note
      Date of service: 2023-01-24

      MEDICATIONS
      Drug                 Dose          Start date    Stop date
      metformin            1000 mg BID   2015-06-15
      linagliptin          5 mg daily    2019-09-20    2022-10-14
      liraglutide          1.2 mg daily  2022-10-17

      ASSESSMENT
      A1c 7.9. Some queasiness with liraglutide, but he wants to push on. Metformin unchanged.
    - |
      Endocrinology Note
      Date of service: 2023-05-30

      SUBJECTIVE
      His insurer stopped covering it, and liraglutide was discontinued 2023-04-15 due to lack of coverage. Never misses metformin.

      PLAN
      Tirzepatide would be a good fit if we can get it approved.
  eras:
    - [metformin, "2015-06-15", "2023-05-30", null]
    - [linagliptin, "2019-09-20", "2022-10-14", null]
    - [liraglutide, "2022-10-17", "2023-04-15", lack of coverage]

- notes:
    - |
      Epilepsy Clinic
      Date of visit: June 17, 2014

      HPI: 22 y/o man, first seizure in March. The ED loaded him with levetiracetam on March 28, 2014 and he has stayed on it. His mother takes valproate for her own epilepsy. His girlfriend describes angry outbursts.

      Plan: These are the reason we are switching from levetiracetam to lacosamide today.
    - |
      Epilepsy Clinic
      Date of visit: December 16, 2014

      HPI: Temper is back to normal off levetiracetam. One seizure in October. Neurology on call added zonisamide on October 21, 2014. He is taking lacosamide and zonisamide as directed.
    - |
      Epilepsy Clinic
      Date of visit: July 14, 2015

      HPI: He passed a kidney stone. Zonisamide was stopped for this on May 19, 2015.

      Plan: Go up on lacosamide to 200 mg BID.
  eras:
    - [levetiracetam, "2014-03-28", "2014-06-17", angry outbursts]
    - [lacosamide, "2014-06-17", "2015-07-14", null]
    - [zonisamide, "2014-10-21", "2015-05-19", kidney stone]

- notes:
    - |
      Geriatrics Home Visit
      Date: 09/26/2019

      Daughter manages the pillbox. Pt has been getting zolpidem at bedtime since Jan 2017, and ranitidine twice a day. Two falls this month.

      Plan:
      - d/c zolpidem (falls)
      - cont ranitidine
      - would avoid lorazepam
    - |
      Geriatrics Home Visit
      Date: 01/21/2020

      No further falls. The pharmacy pulled her ranitidine on 10/18/2019 because of the recall. Famotidine was started 10/25/2019 and she takes it each evening. Zolpidem was stopped last fall.

      Plan:
      - famotidine, no change
      - new: rivastigmine patch 4.6 mg, apply the first one today
    - |
      Geriatrics Home Visit
      Date: 04/28/2020

      Medications:
      famotidine 20 mg qPM
      rivastigmine 4.6 mg patch daily
  eras:
    - [zolpidem, "2017-01", "2019-09-26", falls]
    - [ranitidine, "2019-09-26", "2019-10-18", recall]
    - [famotidine, "2019-10-25", "2020-04-28", null]
    - [rivastigmine, "2020-01-21", "2020-04-28", null]

- notes:
    - |
      Pulmonary Clinic Note
      Date of service: Nov 13, 2021

      HPI: COPD, 40 pack-years. On tiotropium x 4 years. He started varenicline on Aug 16, 2021 but stopped it two weeks later because of vivid dreams. Increased sputum this week.

      Plan: Levofloxacin 750 mg daily for 7 days, starting today. Tiotropium to be continued. Roflumilast is an option down the road.
    - |
      Pulmonary Clinic Note
      Date of service: Apr 19, 2022

      HPI: Two more exacerbations over the winter. He did not get on with varenicline last year. Using his tiotropium inhaler every morning.

      Plan: We are adding roflumilast 250 mcg today.
    - |
      Pulmonary Clinic Note
      Date of service: Sep 27, 2022

      HPI: He lost 12 lb. Roflumilast was discontinued in July 2022 secondary to weight loss. Remains on tiotropium.
  eras:
    - [tiotropium, "2017", "2022-09-27", null]
    - [varenicline, "2021-08-16", "2021-08-30", vivid dreams]
    - [levofloxacin, "2021-11-13", "2021-11-20", null]
    - [roflumilast, "2022-04-19", "2022-07", weight loss]

- notes:
    - |
      Transplant Nephrology
      Date: 02/17/2015

      Kidney transplant 12/15/2014. Tacrolimus dates back to 12/15/2014, troughs are in range. Valganciclovir prophylaxis was initiated 12/18/2014. WBC today is 1.9.

      Plan: Leukopenia - will have him stop valganciclovir now. Same tacrolimus dose. Do not start trimethoprim until counts recover.
    - |
      Transplant Nephrology
      Date: 08/25/2015

      Counts recovered after valganciclovir was held in February. Ankle swelling is new since his PCP put him on nifedipine on 06/22/2015.

      Plan: Discontinue nifedipine given the ankle swelling. Start labetalol 100 mg BID. Tacrolimus level is 6, continue.
    - |
      Transplant Nephrology
      Date: 02/23/2016

      Doing well. BP 128/76 on labetalol. He is no longer on nifedipine. Reports taking tacrolimus at 8 and 8.
  eras:
    - [tacrolimus, "2014-12-15", "2016-02-23", null]
    - [valganciclovir, "2014-12-18", "2015-02-17", Leukopenia]
    - [nifedipine, "2015-06-22", "2015-08-25", ankle swelling]
    - [labetalol, "2015-08-25", "2016-02-23", null]

- notes:
    - |
      Gastroenterology Note
      Date of service: 22 March 2018

      History: Ulcerative colitis. Vedolizumab induction was given from 15 January 2018 and maintenance is ongoing. She has taken lansoprazole since 2016 for reflux. She used tramadol from May 2017 until August 2017.

      Plan: Next vedolizumab infusion in 8 weeks.
    - |
      Gastroenterology Note
      Date of service: 18 October 2018

      History: Colonoscopy in September showed persistent inflammation. As a result, vedolizumab was abandoned on 25 September 2018. Reflux has not been a problem and she ran out of lansoprazole in June 2018 and never refilled it.

      Plan: Ustekinumab, first infusion today.
    - |
      Gastroenterology Note
      Date of service: 14 March 2019

      History: In remission. She failed vedolizumab in 2018. She self-injects ustekinumab every 8 weeks.
  eras:
    - [vedolizumab, "2018-01-15", "2018-09-25", persistent inflammation]
    - [lansoprazole, "2016", "2018-06", null]
    - [tramadol, "2017-05", "2017-08", null]
    - [ustekinumab, "2018-10-18", "2019-03-14", null]
