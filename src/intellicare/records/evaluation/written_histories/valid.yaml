# The development set of `eras_written`: fictional patients, written and labelled by a language model.
# An era is [drug, start, end, stop reason]. Without a stated start or stop, a date is the first or last known use.

- notes:
    - |
      Internal Medicine Progress Note
      Date of service: 02/15/2018

      Subjective: 63 yo man with gout and T2DM. No flares on allopurinol, which he has had since 2013. Sugars run 180-220.

      Assessment/Plan:
      # Diabetes - not at target. Let's bring in glipizide 5 mg with breakfast. A1c in 3 months.
      # Gout - quiet. No change in allopurinol.
    - |
      Internal Medicine Progress Note
      Date of service: 07/24/2018

      Subjective: He had several episodes of hypoglycemia. His wife called us, and we told him on 06/13/2018 to stop glipizide because of them. No rash or other problems from allopurinol.

      Assessment/Plan:
      # Diabetes - sitagliptin 100 mg daily, sample and script given, to start today.
    - |
      Internal Medicine Progress Note
      Date of service: 12/18/2018

      Subjective: No lows since he went off glipizide around five months ago.

      Medications:
      1. allopurinol 300 mg daily
      2. sitagliptin 100 mg daily
  eras:
    - [allopurinol, "2013", "2018-12-18", null]
    - [glipizide, "2018-02-15", "2018-06-13", hypoglycemia]
    - [sitagliptin, "2018-07-24", "2018-12-18", null]

- notes:
    - |
      Dermatology Clinic
      Date: March 19, 2021

      Prior systemic therapy
      | Agent | From | To | Reason for stopping |
      |---|---|---|---|
      | methotrexate | Jan 2015 | Aug 2016 | nausea |
      | cyclosporine | Oct 2016 | Mar 2017 | hypertension |

      History: Plaque psoriasis. He has been injecting adalimumab every other week for the past 2 years, with diminishing benefit.

      Plan: Loss of response. We will end adalimumab and move to secukinumab today.
    - |
      Dermatology Clinic
      Date: September 24, 2021

      History: Skin is 90% clear on secukinumab. His brother had a bad reaction to infliximab, and he would not want it.
  eras:
    - [methotrexate, "2015-01", "2016-08", nausea]
    - [cyclosporine, "2016-10", "2017-03", hypertension]
    - [adalimumab, "2019", "2021-03-19", Loss of response]
    - [secukinumab, "2021-03-19", "2021-09-24", null]

- notes:
    - |
      Discharge Summary
      Date: 10/22/2016

      Hospital Course: 80-year-old woman with new atrial fibrillation. Rate was controlled with diltiazem, begun on 10/18/2016. Warfarin was started on 10/19/2016 with a goal INR of 2-3. Amiodarone was considered but not given.

      Discharge Medications:
      - diltiazem 180 mg daily
      - warfarin 4 mg daily
    - |
      Anticoagulation Clinic
      Date: 03/16/2017

      Her INRs have been labile. Given this, warfarin is discontinued today and she will start apixaban 5 mg BID. She continues diltiazem.
    - |
      Cardiology Follow-up
      Date: 08/29/2017

      HPI: No bleeding on apixaban. Diltiazem was stopped 2 weeks ago by her PCP. It was making her constipated. Warfarin was stopped in the spring.
  eras:
    - [diltiazem, "2016-10-18", "2017-08-15", It was making her constipated]
    - [warfarin, "2016-10-19", "2017-03-16", INRs have been labile]
    - [apixaban, "2017-03-16", "2017-08-29", null]

- notes:
    - |
      Behavioral Health Note
      Date of visit: 2020-05-14

      Pt is a 29 y/o F w/ MDD. Sertraline from 2017 to 2018, d/c'd for low libido. Went on bupropion 2020-02-17, feels it helps. Denies ever using alprazolam.

      Plan
      - c/w bupropion XL 300
      - add hydroxyzine 25 mg prn
      - RTC 8 wks
    - |
      Behavioral Health Note
      Date of visit: 2020-07-16

      Reports excessive sleepiness with hydroxyzine. Last dose was on 2020-06-25. Bupropion going fine.
  eras:
    - [sertraline, "2017", "2018", low libido]
    - [bupropion, "2020-02-17", "2020-07-16", null]
    - [hydroxyzine, "2020-05-14", "2020-06-25", excessive sleepiness]

- notes:
    - |
      Medication Reconciliation
      Date: 11/14/2019

      Current Medications:
      atorvastatin 40 mg tablet
        Sig: one at bedtime
        Start date: 04/23/2014
      omeprazole 20 mg capsule
        Start date: 01/15/2019
        End date: 09/30/2019
        Discontinue reason: low magnesium

      Plan: Sinusitis. Amoxicillin 875 mg BID for 10 days.
    - |
      Office Visit
      Date: 06/17/2020

      HPI: Myalgias all winter. He took himself off the atorvastatin in February because of muscle pain. He finished amoxicillin last year.

      Plan: He is willing to try pravastatin 20 mg and will pick it up today.
  eras:
    - [atorvastatin, "2014-04-23", "2020-02", muscle pain]
    - [omeprazole, "2019-01-15", "2019-09-30", low magnesium]
    - [amoxicillin, "2019-11-14", "2019-11-24", null]
    - [pravastatin, "2020-06-17", "2020-06-17", null]

- notes:
    - |
      Heart Failure Clinic
      Date of service: 23 January 2015

      He has been on carvedilol and furosemide since November 2013. Spironolactone was added on 15 December 2014. Today his potassium is 5.9.

      Plan: Hold spironolactone for hyperkalemia. Keep the carvedilol and furosemide as they are.
    - |
      Heart Failure Clinic
      Date of service: 26 June 2015

      Potassium came down and spironolactone was reintroduced on 14 April 2015. He then developed gynecomastia. It was stopped again on 29 May 2015. He is taking carvedilol 25 mg BID and furosemide 40 mg daily.
  eras:
    - [carvedilol, "2013-11", "2015-06-26", null]
    - [furosemide, "2013-11", "2015-06-26", null]
    - [spironolactone, "2014-12-15", "2015-01-23", hyperkalemia]
    - [spironolactone, "2015-04-14", "2015-05-29", gynecomastia]

- notes:
    - |
      Pain Clinic Consultation
      Date: April 25, 2022

      HPI: Low back pain for years. Gabapentin was tried from June 2020 to January 2021 without benefit. She has relied on meloxicam 15 mg daily since March 2021. She does not take oxycodone.

      Recommendations:
      1. Duloxetine 30 mg daily - begin today, increase in 2 weeks.
      2. If no relief, pregabalin would be next.
    - |
      Pain Clinic Follow-up
      Date: August 15, 2022

      HPI: An endoscopy found a gastric ulcer.
      Meloxicam was therefore discontinued on July 19, 2022.
      Pain is 4/10 with duloxetine 60 mg.
  eras:
    - [gabapentin, "2020-06", "2021-01", without benefit]
    - [meloxicam, "2021-03", "2022-07-19", gastric ulcer]
    - [duloxetine, "2022-04-25", "2022-08-15", null]

- notes:
    - |
      Pediatric Visit
      Date: 9/18/2017

      9 yo with asthma and ADHD. Mom says he gets montelukast every night; it was first prescribed in 8/2016. Dad uses albuterol. Teachers report inattention.

      Plan: methylphenidate 10 mg qAM, new today.
    - |
      Pediatric Visit
      Date: 1/22/2018

      Mother stopped his montelukast on 12/15/2017 after he had nightmares. Grades are up with methylphenidate and he has no appetite loss from it.
    - |
      Pediatric Visit
      Date: 6/25/2018

      Off montelukast since last winter and asthma is quiet. Methylphenidate refilled.
  eras:
    - [montelukast, "2016-08", "2017-12-15", nightmares]
    - [methylphenidate, "2017-09-18", "2018-06-25", null]
