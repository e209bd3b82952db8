# Model-written word lists and templates for synthetic notes. In a list of names, " / " separates synonyms.

# An ICD-10-CM code, then the condition's names. Entries are separated by semicolons.
conditions: >-
  I10 hypertension / HTN / high blood pressure / essential hypertension; E11.9 type 2 diabetes / T2DM / DM2 / type 2 diabetes mellitus / diabetes / diabetes mellitus type II;
  E10.9 type 1 diabetes / T1DM; I50.9 heart failure / CHF / congestive heart failure; I50.30 diastolic heart failure / HFpEF; I50.20 systolic heart failure / HFrEF;
  I25.10 coronary artery disease / CAD; I48.91 atrial fibrillation / AFib / AF; I48.0 paroxysmal atrial fibrillation; I48.92 atrial flutter;
  I21.9 myocardial infarction / heart attack / MI; I21.4 NSTEMI; I20.9 angina; I20.0 unstable angina; I35.0 aortic stenosis; I34.0 mitral regurgitation;
  I42.9 cardiomyopathy; I63.9 stroke / CVA / ischemic stroke; G45.9 TIA / transient ischemic attack; I73.9 peripheral vascular disease / PAD;
  I82.409 deep vein thrombosis / DVT; I26.99 pulmonary embolism; I27.20 pulmonary hypertension; I95.1 orthostatic hypotension; I71.40 abdominal aortic aneurysm / AAA;
  I83.90 varicose veins; I38 endocarditis; I30.9 acute pericarditis; I65.29 carotid stenosis; E78.5 hyperlipidemia / HLD / dyslipidemia; E78.00 hypercholesterolemia / high cholesterol;
  E03.9 hypothyroidism / underactive thyroid; E05.90 hyperthyroidism; E05.00 Graves disease; E06.3 Hashimoto's thyroiditis; E04.1 thyroid nodule; E66.9 obesity; E66.01 morbid obesity;
  R73.03 prediabetes; E28.2 polycystic ovary syndrome / PCOS; E87.6 hypokalemia; E87.5 hyperkalemia; E87.1 hyponatremia; E83.52 hypercalcemia; E86.0 dehydration; E16.2 hypoglycemia;
  E11.40 diabetic neuropathy; E11.319 diabetic retinopathy; E84.9 cystic fibrosis; E46 malnutrition; M10.9 gout; J45.909 asthma; J45.901 asthma exacerbation;
  J44.9 COPD / chronic obstructive pulmonary disease; J44.1 COPD exacerbation; J43.9 emphysema; J18.9 pneumonia / community-acquired pneumonia; J69.0 aspiration pneumonia;
  J20.9 acute bronchitis; J06.9 upper respiratory infection / URI; J32.9 chronic sinusitis; J01.90 acute sinusitis; J30.9 allergic rhinitis; J02.9 pharyngitis; J02.0 strep throat;
  J11.1 influenza; U07.1 COVID-19; J90 pleural effusion; J93.9 pneumothorax; J84.10 pulmonary fibrosis; J47.9 bronchiectasis; J96.00 acute respiratory failure; J98.11 atelectasis;
  G47.33 obstructive sleep apnea / OSA; D86.9 sarcoidosis; A15.9 tuberculosis / TB; K21.9 GERD / acid reflux / gastroesophageal reflux disease; K27.9 peptic ulcer disease; K29.70 gastritis;
  K58.9 irritable bowel syndrome / IBS; K50.90 Crohn's disease; K51.90 ulcerative colitis; K57.92 diverticulitis; K57.90 diverticulosis; K90.0 celiac disease; K80.20 gallstones / cholelithiasis;
  K81.0 acute cholecystitis; K85.90 acute pancreatitis; K37 appendicitis; K74.60 cirrhosis; K76.0 fatty liver; B19.20 hepatitis C; B18.1 chronic hepatitis B; K92.2 GI bleed;
  K64.9 hemorrhoids; K40.90 inguinal hernia; K44.9 hiatal hernia; K56.609 small bowel obstruction / SBO; K52.9 gastroenteritis; K63.5 colon polyps; K22.70 Barrett's esophagus; K31.84 gastroparesis;
  N18.9 chronic kidney disease / CKD; N18.30 CKD stage 3; N18.6 end-stage renal disease / ESRD; N17.9 acute kidney injury / AKI; N39.0 urinary tract infection / UTI; N10 acute pyelonephritis;
  N20.0 kidney stones / nephrolithiasis; N40.0 BPH / benign prostatic hyperplasia; N32.81 overactive bladder; N52.9 erectile dysfunction; N80.9 endometriosis; D25.9 uterine fibroids; N83.209 ovarian cyst;
  O24.419 gestational diabetes; O14.90 preeclampsia; D64.9 anemia; D50.9 iron deficiency anemia; D57.1 sickle cell disease; D69.6 thrombocytopenia; D70.9 neutropenia; D66 hemophilia A; D56.9 thalassemia;
  C50.919 breast cancer; C61 prostate cancer; C34.90 lung cancer; C18.9 colon cancer; C25.9 pancreatic cancer; C56.9 ovarian cancer; C67.9 bladder cancer; C73 thyroid cancer; C43.9 melanoma;
  C44.91 basal cell carcinoma; C64.9 renal cell carcinoma; C85.90 non-Hodgkin lymphoma; C95.90 leukemia; C91.10 chronic lymphocytic leukemia / CLL; C90.00 multiple myeloma; C80.1 cancer / malignancy;
  G35 multiple sclerosis; G40.909 epilepsy / seizure disorder; G43.909 migraine / migraines; G20.A1 Parkinson's disease; G30.9 Alzheimer's disease; F03.90 dementia; G62.9 peripheral neuropathy;
  G56.00 carpal tunnel syndrome; G70.00 myasthenia gravis; G12.21 ALS / amyotrophic lateral sclerosis; G25.0 essential tremor; G25.81 restless legs syndrome; G51.0 Bell's palsy; G03.9 meningitis; H46.9 optic neuritis;
  G80.9 cerebral palsy; F32.A depression; F32.9 major depressive disorder / MDD; F41.9 anxiety; F41.1 generalized anxiety disorder / GAD; F31.9 bipolar disorder; F20.9 schizophrenia; F43.10 PTSD;
  F90.9 ADHD; F84.0 autism; F42.9 obsessive-compulsive disorder / OCD; F10.20 alcoholism / alcohol dependence; F11.20 opioid dependence; G47.00 insomnia; M19.90 osteoarthritis / OA / arthritis;
  M06.9 rheumatoid arthritis / RA; M32.9 lupus / SLE / systemic lupus erythematosus; L40.50 psoriatic arthritis; M45.9 ankylosing spondylitis; M79.7 fibromyalgia; M81.0 osteoporosis; M85.80 osteopenia;
  M48.061 lumbar spinal stenosis; M54.30 sciatica; M54.16 lumbar radiculopathy; M41.9 scoliosis; M72.2 plantar fasciitis; M75.100 rotator cuff tear; M35.3 polymyalgia rheumatica; M86.9 osteomyelitis;
  S72.009A hip fracture; S93.409A ankle sprain; S06.0X0A concussion; L40.9 psoriasis; L30.9 eczema; L20.9 atopic dermatitis; L70.9 acne; L71.9 rosacea; L03.90 cellulitis; L02.91 abscess; B02.9 shingles / herpes zoster;
  B20 HIV disease; A41.9 sepsis; R78.81 bacteremia; A69.20 Lyme disease; H40.9 glaucoma; H26.9 cataracts; H35.30 macular degeneration; H10.9 conjunctivitis; H66.90 otitis media / ear infection; H91.90 hearing loss
symptoms: >-
  R07.9 chest pain; R07.89 chest tightness / chest pressure; R06.02 shortness of breath / SOB; R06.00 dyspnea; R06.09 dyspnea on exertion; R06.01 orthopnea; R05.9 cough; R06.2 wheezing / wheezes; R04.2 hemoptysis;
  R50.9 fever / fevers; R68.83 chills; R61 night sweats / diaphoresis; R53.83 fatigue / tiredness; R53.81 malaise; R53.1 weakness; R63.4 weight loss; R63.5 weight gain; R63.0 loss of appetite; R11.0 nausea; R11.10 vomiting / emesis;
  R19.7 diarrhea; K59.00 constipation; R10.9 abdominal pain / belly pain; R10.13 epigastric pain; R10.31 right lower quadrant pain; R14.0 bloating; R12 heartburn; R13.10 dysphagia / trouble swallowing; K92.1 melena / blood in the stool;
  R17 jaundice; R30.0 dysuria; R31.9 hematuria; R35.0 urinary frequency; R35.1 nocturia; R32 urinary incontinence; R51.9 headache / headaches; R42 dizziness / lightheadedness / vertigo; R55 syncope / fainting; R56.9 seizures;
  R20.0 numbness; R20.2 tingling / paresthesias; R25.1 tremor; R41.0 confusion; R41.3 memory loss; H53.8 blurred vision; H53.2 double vision / diplopia; H93.19 tinnitus; R00.2 palpitations; R00.0 tachycardia; R00.1 bradycardia;
  R60.9 edema; R60.0 leg swelling / lower extremity edema; R21 rash; L29.9 itching / pruritus; L50.9 hives; M25.50 joint pain / arthralgia; M25.561 right knee pain; M25.512 left shoulder pain; M54.50 low back pain;
  M54.9 back pain; M54.2 neck pain; M79.10 myalgia / muscle aches; J02.9 sore throat; R09.81 nasal congestion; R04.0 nosebleeds; R49.0 hoarseness; R45.851 suicidal ideation; R26.81 unsteady gait; R52 pain
signs: >-
  R01.1 murmur / systolic murmur; R60.9 edema / pitting edema; R06.2 wheezes; R09.89 crackles / rales / rhonchi; R59.9 lymphadenopathy; R16.0 hepatomegaly; R16.1 splenomegaly; R23.0 cyanosis; R68.3 clubbing;
  R21 rash; L53.9 erythema; R10.819 abdominal tenderness; R18.8 ascites; R23.1 pallor; H55.00 nystagmus; R27.0 ataxia; M25.40 joint effusion; R17 jaundice
# Conditions without a code, which only clinic_sentences.yaml uses.
findings: >-
  infiltrate; consolidation; opacity; nodule; mass; lesion; effusion; pericardial effusion; cardiomegaly; pulmonary edema; vascular congestion; free air; free fluid; hydronephrosis; obstruction; fracture; dislocation;
  hemorrhage; hematoma; midline shift; mass effect; infarct; ischemia; stenosis; occlusion; thrombus; aneurysm; dissection; calcification; degenerative changes; disc bulge; atrophy; scarring; thickening; dilatation;
  hypertrophy; hypokinesis; wall motion abnormality; regurgitation; diastolic dysfunction; vegetation; ST elevation; arrhythmia; polyp; ulcer; erosion; stricture; varices; dysplasia; metastasis; cyst; inflammation; infection;
  tenderness; guarding; rebound; distension; organomegaly; bruit; gallop; rub; JVD; thyromegaly; icterus; exudate; stridor; retractions; swelling; bruising; ecchymosis; laceration; abrasion; induration; drainage; deformity;
  crepitus; spasm; focal deficit; facial droop; acute distress; respiratory distress; lethargy; hypoxia; hypotension; leukocytosis; bleeding; trauma
complaints: >-
  chest pain on exertion; shortness of breath on exertion; shortness of breath at rest; pain on urination; pain with swallowing; burning with urination; difficulty breathing; difficulty walking; difficulty sleeping;
  trouble concentrating; poor appetite; decreased appetite; low mood; loose stools; black stools; rectal bleeding; vaginal discharge; runny nose; sneezing; sputum production; ear pain; eye redness; vision changes;
  loss of consciousness; loss of balance; slurred speech; falls; cramps; stiffness; morning stiffness; ankle swelling; calf pain; flank pain; hip pain; foot ulcer; hot flashes; hair loss; dry mouth; excessive thirst; polyuria;
  urgency; indigestion; snoring; drowsiness; irritability; hallucinations; panic attacks; head injury; easy bruising; PND; DOE; CP; LOC; BRBPR; tobacco abuse; alcohol abuse; substance abuse; nicotine dependence

# Generic names that start with L, N, R, T, V or Z, and their brands, are held out for evaluation.
drugs: >-
  acetaminophen / Tylenol; acyclovir / Zovirax; adalimumab / Humira; albuterol / ProAir; alendronate / Fosamax; allopurinol / Zyloprim; alprazolam / Xanax; amiodarone / Pacerone; amitriptyline / Elavil; amlodipine / Norvasc;
  amoxicillin / Amoxil; amoxicillin-clavulanate / Augmentin; ampicillin; anastrozole / Arimidex; apixaban / Eliquis; aripiprazole / Abilify; aspirin / ASA; atenolol / Tenormin; atorvastatin / Lipitor; azathioprine / Imuran;
  azithromycin / Zithromax; baclofen; benazepril / Lotensin; benzonatate / Tessalon; bisoprolol; budesonide / Pulmicort; bumetanide / Bumex; buprenorphine; bupropion / Wellbutrin; buspirone / Buspar; calcitriol; calcium carbonate;
  candesartan / Atacand; captopril; carbamazepine / Tegretol; carboplatin; carvedilol / Coreg; cefazolin / Ancef; cefdinir; cefepime; ceftriaxone / Rocephin; celecoxib / Celebrex; cephalexin / Keflex; cetirizine / Zyrtec;
  chlorthalidone; cholecalciferol; ciprofloxacin / Cipro; cisplatin; citalopram / Celexa; clindamycin / Cleocin; clonazepam / Klonopin; clonidine / Catapres; clopidogrel / Plavix; colchicine / Colcrys; cyanocobalamin;
  cyclobenzaprine / Flexeril; cyclophosphamide / Cytoxan; dabigatran / Pradaxa; dapagliflozin / Farxiga; dexamethasone / Decadron; diazepam / Valium; diclofenac / Voltaren; digoxin / Lanoxin; diltiazem / Cardizem;
  dimethyl fumarate / Tecfidera; diphenhydramine / Benadryl; docusate / Colace; donepezil / Aricept; doxazosin / Cardura; doxycycline; dulaglutide / Trulicity; duloxetine / Cymbalta; empagliflozin / Jardiance; enalapril / Vasotec;
  enoxaparin / Lovenox; escitalopram / Lexapro; esomeprazole / Nexium; estradiol; etanercept / Enbrel; ezetimibe / Zetia; famotidine / Pepcid; fenofibrate / Tricor; fentanyl; ferrous sulfate; fexofenadine / Allegra; finasteride / Proscar;
  fingolimod / Gilenya; fluconazole / Diflucan; fluoxetine / Prozac; fluticasone / Flonase; folic acid; furosemide / Lasix; gabapentin / Neurontin; gentamicin; glatiramer acetate / Copaxone; glimepiride / Amaryl; glipizide / Glucotrol;
  guaifenesin / Mucinex; haloperidol / Haldol; heparin; hydralazine; hydrochlorothiazide / HCTZ; hydrocodone-acetaminophen / Norco; hydrocortisone; hydromorphone / Dilaudid; hydroxychloroquine / Plaquenil; hydroxyurea / Hydrea;
  hydroxyzine / Atarax; ibuprofen / Advil / Motrin; imatinib / Gleevec; infliximab / Remicade; insulin glargine / Lantus; insulin lispro / Humalog; ipratropium / Atrovent; irbesartan / Avapro; isosorbide mononitrate / Imdur;
  ketorolac / Toradol; magnesium oxide; meclizine / Antivert; melatonin; meloxicam / Mobic; memantine / Namenda; meropenem; mesalamine; metformin / Glucophage; methadone; methimazole; methocarbamol / Robaxin; methotrexate;
  methylphenidate / Ritalin; methylprednisolone / Medrol; metoclopramide / Reglan; metoprolol / Lopressor; metoprolol succinate / Toprol XL; metronidazole / Flagyl; mirtazapine / Remeron; montelukast / Singulair; morphine;
  mycophenolate / CellCept; ocrelizumab / Ocrevus; olanzapine / Zyprexa; olmesartan / Benicar; omeprazole / Prilosec; ondansetron / Zofran; oseltamivir / Tamiflu; oxybutynin / Ditropan; oxycodone / OxyContin; paclitaxel / Taxol;
  pantoprazole / Protonix; paroxetine / Paxil; pembrolizumab / Keytruda; penicillin; phenytoin / Dilantin; pioglitazone / Actos; polyethylene glycol / MiraLAX; potassium chloride / Klor-Con; pravastatin / Pravachol; prednisone;
  pregabalin / Lyrica; promethazine / Phenergan; propranolol / Inderal; quetiapine / Seroquel; semaglutide / Ozempic; senna; sertraline / Zoloft; sildenafil / Viagra; simvastatin / Zocor; sitagliptin / Januvia;
  spironolactone / Aldactone; sucralfate / Carafate; sulfasalazine; sumatriptan / Imitrex; warfarin / Coumadin
amounts: ["0.25", "0.5", "1", "2", "2.5", "4", "5", "10", "12.5", "15", "20", "25", "40", "50", "75", "81", "100", "150", "200", "250", "300", "325", "500", "650", "1000", "1,000"]
dose_units: [" mg", " mg", " mg", " mg", " mg", mg, mg, " MG", " mcg", " units", " milligrams", " mEq", " g"]
forms: [tablet, tab, capsule, oral tablet, extended-release tablet, ER]
routes: [PO, PO, po, p.o., by mouth, by mouth, orally, IV, intravenously, subcutaneously, SC, IM, inhaled, topically, sublingual]
frequencies: [daily, daily, once daily, once a day, twice daily, twice a day, BID, b.i.d., bid, TID, t.i.d., QID, QHS, qd, q.d., qAM, at bedtime, nightly, every morning,
  q6h, q8h, q12h, q4h PRN, every 6 hours as needed, every 8 hours, three times a day, weekly, every 2 weeks, monthly, every other day, PRN, as needed]

# Names, then a unit (- for none) and the bounds of the reference range.
labs: >-
  hemoglobin / Hgb / Hb g/dL 12.0 16.0; hematocrit / Hct % 36.0 48.0; WBC / white blood cell count / white count K/uL 4.0 11.0; platelets / Plt / platelet count 10*3/uL 150 400; RBC M/uL 4.20 5.90; MCV fL 80 100; MCH pg 27.0 33.0;
  RDW % 11.5 14.5; neutrophils % 40 70; lymphocytes % 20 45; eosinophils % 1 6; ANC / absolute neutrophil count K/uL 1.5 8.0; reticulocyte count % 0.5 2.5; sodium / Na mmol/L 135 145; potassium / K mEq/L 3.5 5.1;
  chloride / Cl mmol/L 98 107; bicarbonate / CO2 / HCO3 mmol/L 22 29; BUN / blood urea nitrogen mg/dL 7 20; creatinine / Cr / serum creatinine mg/dL 0.60 1.30; eGFR / GFR mL/min 60 120; glucose / blood sugar / fasting glucose mg/dL 70 99;
  calcium / Ca mg/dL 8.5 10.2; magnesium mg/dL 1.7 2.2; phosphorus / Phos mg/dL 2.5 4.5; anion gap mmol/L 6 14; albumin g/dL 3.5 5.0; total protein g/dL 6.0 8.3; total bilirubin / bilirubin mg/dL 0.2 1.2; AST / SGOT U/L 10 40;
  ALT / SGPT U/L 7 56; alkaline phosphatase / alk phos IU/L 44 147; GGT U/L 9 48; lipase U/L 13 60; amylase U/L 30 110; LDH U/L 140 280; ammonia umol/L 15 45; hemoglobin A1c / HbA1c / A1c % 4.0 5.6;
  total cholesterol / cholesterol mg/dL 125 200; LDL / LDL cholesterol mg/dL 50 100; HDL mg/dL 40 80; triglycerides mg/dL 50 150; TSH mIU/L 0.40 4.50; free T4 ng/dL 0.8 1.8; PTH pg/mL 15 65; cortisol mcg/dL 6 23;
  testosterone ng/dL 300 900; prolactin ng/mL 4 23; ferritin ng/mL 20 250; serum iron mcg/dL 60 170; TIBC mcg/dL 240 450; B12 / B12 level pg/mL 200 900; folate ng/mL 2.7 17.0; uric acid mg/dL 3.5 7.2; INR - 0.8 1.2;
  prothrombin time sec 11.0 13.5; PTT / aPTT seconds 25 35; D-dimer ng/mL 100 500; fibrinogen mg/dL 200 400; troponin / troponin I ng/mL 0.01 0.04; BNP / NT-proBNP pg/mL 10 100; creatine kinase / CK U/L 30 200;
  lactate / lactic acid mmol/L 0.5 2.2; CRP / C-reactive protein mg/L 1.0 8.0; ESR / sed rate mm/hr 2 20; procalcitonin ng/mL 0.05 0.25; PSA ng/mL 0.5 4.0; CEA ng/mL 0.5 3.0; CA-125 U/mL 5 35; CD4 count cells/uL 500 1500;
  pCO2 mmHg 35 45; pO2 mmHg 75 100; urine microalbumin mg/L 3 30; serum osmolality mOsm/kg 275 295; IgG mg/dL 700 1600; ejection fraction / LVEF % 50 70; FEV1 L 2.1 3.9
panels: CBC / complete blood count; BMP / basic metabolic panel; CMP; lipid panel; liver function tests / LFTs; urinalysis / UA; urine culture; blood cultures; ANA; rheumatoid factor; rapid strep test; urine drug screen; pregnancy test; thyroid panel; iron studies; Pap smear; ABG
studies: >-
  chest x-ray / CXR / chest radiograph; CT of the abdomen and pelvis; head CT; CT angiogram; CT scan; MRI of the brain / brain MRI; MRI; lumbar spine MRI; abdominal ultrasound; renal ultrasound; echocardiogram / echo / TTE;
  EKG / ECG / electrocardiogram; stress test; Holter monitor; EEG; EMG; mammogram; DEXA scan; PET scan; pulmonary function tests / PFTs; sleep study; knee x-ray; carotid Doppler; colonoscopy; EGD / upper endoscopy; lumbar puncture; biopsy
procedures: >-
  appendectomy; cholecystectomy / laparoscopic cholecystectomy / lap chole; hysterectomy / total abdominal hysterectomy; tonsillectomy; adenoidectomy; cesarean section / C-section; CABG / coronary artery bypass grafting;
  PCI / percutaneous coronary intervention; stent placement; angioplasty; pacemaker implantation; ICD placement; cardioversion; catheter ablation; aortic valve replacement / TAVR; mitral valve repair; carotid endarterectomy;
  total knee replacement / total knee arthroplasty; hip replacement / total hip arthroplasty; knee arthroscopy; ACL reconstruction; meniscectomy; shoulder surgery; ORIF / open reduction and internal fixation; closed reduction; laminectomy;
  spinal fusion; discectomy; back surgery; bunionectomy; below-knee amputation; herniorrhaphy; colectomy / right hemicolectomy; colostomy; ileostomy; bowel resection; gastric bypass; sleeve gastrectomy; fundoplication; hemorrhoidectomy;
  polypectomy; splenectomy; Whipple procedure; exploratory laparotomy; lysis of adhesions; mastectomy; lumpectomy; breast reconstruction; thyroidectomy; parathyroidectomy; prostatectomy; TURP; nephrectomy; lithotripsy; vasectomy;
  circumcision; tubal ligation; oophorectomy; myomectomy; D&C / dilation and curettage; LEEP; kidney transplant; liver transplant; stem cell transplant; hemodialysis / dialysis; blood transfusion; plasmapheresis;
  radiation therapy / radiotherapy; chemotherapy; physical therapy; occupational therapy; cognitive behavioral therapy; intubation; mechanical ventilation; tracheostomy; thoracentesis; paracentesis; chest tube placement; lobectomy;
  craniotomy; thrombectomy; phacoemulsification; vitrectomy; LASIK; septoplasty; myringotomy; incision and drainage / I&D; debridement; skin graft; Mohs surgery; cryotherapy; nerve block; central line placement; PEG tube placement
# Names, units, and the bounds of the values.
vitals:
  - [[BP, blood pressure, Blood Pressure, B/P], [mmHg, mm Hg], "92", "188"]
  - [[HR, heart rate, pulse, Pulse, P, Heart Rate], [bpm, /min, beats per minute], "48", "128"]
  - [[Temp, temperature, T, Tmax, Body Temperature], [F, °F, degrees], "96.8", "103.1"]
  - [[RR, respiratory rate, Resp, respirations], [/min, breaths per minute], "12", "28"]
  - [[SpO2, O2 sat, oxygen saturation, pulse ox], ["%"], "86", "100"]
  - [[weight, Wt, Weight, Body Weight], [kg, lb, lbs, pounds], "52.0", "190.0"]
  - [[height, Ht, Height], [cm], "150", "192"]
  - [[BMI, body mass index], [kg/m2], "18.0", "42.0"]

relatives: [mother, father, sister, brother, maternal grandmother, paternal grandfather, aunt, uncle, son, daughter, mom, dad, cousin]
others: [wife, husband, roommate, coworker, friend, partner, neighbor]

# Slots: c condition, s symptom, sign, drug, rx (a drug with its dose), p procedure, lab (with its value), test, study, v (a vital
# sign with its value). After the name, * makes a list, - negates, ^ sets the subject to family and ~ to other.
# (a|b) is a choice. Each key is a section type; `social` and `family` share one.
sentences:
  chief complaint: ["{s}.", "{s} (for|x) {span}.", "Follow-up (of|for) {c}.", "{s*}", "Here for (evaluation|management) of {c}.", "(Annual physical|Routine visit|Medication refill)."]
  present illness:
    - "{who} is a {age} with (a history of|PMH of|h/o|a past medical history significant for) {c*} who presents with {s}."
    - "{age} (presenting with|here for|referred for|c/o) {s*} (for|x) {span}."
    - "{he} (reports|endorses|complains of|describes|has noticed|admits to) {s*} (since|starting) {ago}."
    - "{he} (denies|denies any|has not had|reports no|has had no|does not have|is without) {s*-}."
    - "(Denies|No|Negative for|No associated|No recent) {s*-}."
    - "{he} (has|reports|notes) {s} but (no|denies|not) {s*-}."
    - "{he} denies {s-}(,|;) (but has|however reports|though admits to) {s}."
    - "(No history of|No prior|Never had|No known|No personal history of|There is no history of) {c*-}."
    - "(There has been no change in|No worsening of|No improvement in|No increase in) {his} ({c}|{s})."
    - "{his} {c} (is not well controlled|has not improved|is stable|has been flaring|was diagnosed in {year})."
    - "The {s} (did not respond to|improved with|is not relieved by|got worse despite|began after starting) {drug}."
    - "{he} (takes|is on|has been taking|was started on|was prescribed|continues) {rx} for ({c}|{s})."
    - "{he} (started|began|restarted|stopped|came off|finished a course of|ran out of|is tolerating) {drug} ({ago}|on {date}|in {year})."
    - "{drug} was (stopped|held|discontinued|started|increased|reduced) ({ago}|on {date}) (because of|due to|after) ({s}|{c})."
    - "{he} (switched|was changed|moved) from {drug} to ({drug}|{rx}) ({ago}|in {year})."
    - "{his} {relative} (takes|is on|did well on) {drug^}."
    - "{he} (is not taking|has never taken|denies using|does not take) {drug-}."
    - "{he} (underwent|had|is status post|is s/p) {p} (in {year}|{ago}) (for {c}|without complications|at an outside hospital)."
    - "{his} (last|most recent) {lab} {ago}."
    - "{his} {other} (was recently sick with|has|is being treated for) ({c~}|{s~})."
    - "{he} is worried because {his} {relative} (had|was diagnosed with|died of) {c^}."
    - "{his} {relative} (says|reports|has noticed) that {he} has (had|been having) {s*}."
    - "{he} is (brought in|accompanied) by {his} ({relative}|{other}) for ({s}|{c})."
    - "{he} (was last seen|returned from a trip|changed jobs) {ago} and (has been doing well|has no new concerns|is back at work)."
    - "It (comes and goes|is worse at night|started suddenly|is worse when climbing stairs) and lasts (a few minutes|several hours|all day)."
  medical history: ["(Significant for|Notable for|Includes|Positive for) {c*}.", "{c*}", "{c}, diagnosed in {year}.", "(No|No history of|Denies|Negative for) {c*-}.", "History of {c}, (on|treated with) {drug}.", "{c} s/p {p}."]
  surgical history: ["{p} in {year}.", "{p*}.", "(Status post|S/p|Prior|Remote) {p*}.", "{he} (has never had|denies any prior|has not undergone) {p-}.", "{he} had {p} (as a child|{ago}|for {c})."]
  family:
    - "{relative} (had|with|has|died of|was diagnosed with|-) {c*^}."
    - "{his} {relative} (had|developed|passed away from) {c^} (at age {number}|in {year})."
    - "{relative}: {c*^}"
    - "(Family history of|Family history is positive for|FH of|Strong family history of) {c*^}."
    - "(No family history of|Denies family history of|Family history is negative for|No relatives with) {c*-^}."
    - "{c^} in {his} {relative} and {c^} in {his} {relative}."
    - "{relative} (had|needed|underwent) {p^} for {c^}."
    - "{relative} is (alive and well|healthy|deceased, cause unknown)."
  social: ["{he} (lives alone|lives with {his} {other}|is married|is widowed) and (is retired|works as a teacher|drives a truck|is a student).", "(Never smoker|Quit smoking in {year}|Smokes half a pack a day).",
    "(Drinks socially|Denies alcohol or illicit drug use|Two beers on weekends).", "{he} (walks|swims|cycles) (daily|twice a week).", "{he} cares for {his} {other}, who has {c~}."]
  gynecologic history: ["(G2P2|G3P1|G0), (menarche at 13|menopause at 51|cycles regular).", "LMP {ago}.", "Two vaginal deliveries, the last in {year}."]
  other history: ["Born at term (after an uneventful pregnancy|in {year}).", "Met (all|most) developmental milestones.", "Traveled abroad {ago}."]
  medications: ["{rx}.", "{rx}, {rx}, (and |){rx}.", "{he} (takes|is currently on|uses) {drug*}.", "{rx} for ({c}|{s}).", "{drug*}"]
  allergies: ["(NKDA|No known drug allergies|None known|No known allergies).", "(Allergic to|Intolerant of) {drug*}.", "{drug} (causes|-|gives {him}) {s}.", "{drug}, reaction: {s}", "(Latex|Peanuts|Shellfish|Bee stings)."]
  immunizations: ["(Up to date|All childhood shots are current).", "(Tdap|Pneumovax|Shingrix|MMR|Flu shot) (given|received|declined) (in {year}|{ago})."]
  review of systems: ["{system}: (Denies|No|Negative for) {s*-}.", "{system}: (Positive for|Reports|Endorses) {s*}.", "{system}: (Positive for|+) {s}. (Negative for|No) {s*-}.", "No {s-}, no {s-}, no {s-}.", "All other systems (are negative|reviewed and negative)."]
  exam: ["{system}: (No|Without) {sign*-}.", "{system}: (Mild|Trace|Marked) {sign}(.| noted.|, no {sign-}.)", "(General|Gen): (Alert and oriented|Well appearing|Pleasant and cooperative).", "(Heart|CV): Regular rate and rhythm, no {sign-}.",
    "Lungs (are clear to auscultation|clear bilaterally).", "Abdomen (soft|is soft and flat), (bowel sounds present|without {sign-}).", "{sign-} is (absent|not present|not appreciated).", "On (exam|arrival), {v} and {v}.", "Cranial nerves II-XII intact, strength 5/5 throughout."]
  vital signs: ["{vitals}", "{vitals}", "{his} {v} today."]
  labs: ["{lab}, {lab}, {lab}.", "(Labs showed|Labs notable for|Blood work revealed) {lab} and {lab}.", "{lab}.", "{test*} (pending|within normal limits|unremarkable|negative).", "{his} {lab}, (up|down) from last time."]
  imaging: ["{study} (showed|revealed|demonstrates|is consistent with) {c}.", "{study} (showed no|shows no evidence of|was negative for|: no) {c*-}.", "{study} (on {date}|{ago}) was (normal|unremarkable|unchanged)."]
  results: ["{study} (was normal|is reviewed). {lab}.", "{test} and {study} (were reviewed|are unremarkable).", "(Findings are consistent with|There is) {c}.", "(There is no evidence of|No signs of) {c*-}.", "The specimen is received in one container and measures {number} mm."]
  procedures: ["{p} was performed (on {date}|without difficulty).", "After consent, the patient was prepped and draped (in the usual fashion|for {p}).", "{he} tolerated the {p} well(.|, with no {s-}.)", "Counts were correct and {he} went to recovery in stable condition."]
  hospital course:
    - "{he} was admitted (with|for) {c} and (treated with|started on|given) {rx}."
    - "({c-} was ruled out|Workup was negative for {c-}|{c-} was excluded)( by {study}|)."
    - "(The stay|{his} course) was complicated by {c}, (requiring {p}|managed with {drug})."
    - "On hospital day (2|3|4) {he} underwent {p}."
    - "{he} remained free of {s*-} and was discharged (home|to rehab)."
    - "At discharge {his} {lab} and {v}."
  emergency course: ["In the (ED|emergency department) {he} (received|was given) {rx} (and {drug}|with relief of {s}).", "On arrival in the ER, {v}, {v}.", "{he} was observed in the ED for (four|six) hours and re-examined."]
  assessment: ["{age} with {s}, (likely|most consistent with|probably due to) {c}.", "{c}, (stable|improving|poorly controlled|not at goal|well controlled on {drug}).", "(No evidence of|No signs of|I do not think this is) {c-}.", "{c} (cannot be ruled out|is not excluded).", "{c} without ({c-}|{s-})."]
  diagnosis: ["{c}.", "{c} (secondary to|due to|with) {c}.", "(Primary|Secondary): {c*}"]
  plan:
    - "(Start|Continue|Begin|Refill|Will prescribe|Resume|Add) {rx}( for {c}|)."
    - "(Stop|Discontinue|Hold|Taper) {drug}( because of {s}| and start {rx}|)."
    - "(Increase|Decrease|Reduce|Titrate) {rx_to}."
    - "(Check|Order|Repeat|Will obtain|Recheck) {test*} (today|in {span}|before the next visit)."
    - "(Schedule|Ordered|We will get) {study} to (evaluate|follow) {his} ({s}|{c})."
    - "(Refer for|Discussed the risks of|Scheduled for|Recommend) {p}."
    - "(Follow up|Return to clinic|RTC|See me again) in {span}( or sooner if needed|)."
    - "(Counseled on diet and exercise|All questions were answered|{he} agrees with the plan|Referral to {specialty} placed)."
  assessment and plan: ["{c}: (stable|at goal|worse), (continue|start) {rx}.", "{c} - (improving|uncontrolled). Check {test} in {span}.", "{s}, likely from {c}. (Try|Trial of) {rx}.", "{c}. {lab}. No change to {drug}."]
  disposition: ["(Discharged home|Transferred to a skilled nursing facility|Admitted to the floor|Home with services) in (stable|good|fair) condition.", "(Stable|Home|Improved)."]
  other: ["This message is confidential and meant only for its addressee.", "I spent {number} minutes with the patient, over half in counseling.", "Electronically signed by {provider} on {date}.", "Insurance: plan {number}, group {id}. Phone 555-01{number}.",
    "Thank you for (this referral|involving me in {his} care).", "Patient: {name} MRN: {id} DOB: {date}", "{facility}, Department of {specialty}", "Page 2 of 3. Printed {date}.", "Dictated but not read. Please call the office with questions."]

# Rows of lists and tables, for the sections that have them.
rows:
  medical history: ["{c}", "{c}", "{c} - {year}", "{c} | (Active|Resolved|Chronic) | {date}", "{date} | {c} | Active"]
  diagnosis: ["{c}", "{c}, (acute|chronic|resolved)"]
  surgical history: ["{p}", "{p}, {year}", "{p} | {date} | Completed"]
  family: ["{relative} | {c^}", "{c^} - {relative}", "{relative}: {c*^}", "{c^} | {relative} | {number}"]
  medications: ["{rx}", "{rx}", "{rx}", "{drug}", "{rx_row} | {date} | (Active|Completed)", "{rx_row}"]
  allergies: ["{drug} | {s} | (Mild|Moderate|Severe)", "{drug} - {s}"]
  labs: ["{lab_row}", "{lab_row}", "{lab_row} | {date}", "{lab_line}", "{lab_line}"]
  vital signs: ["{v_row}", "{v_row} | {date}", "{v}"]
columns: {medical history: Problem | Status | Date, surgical history: Procedure | Date | Status, family: Relation | Problem, medications: Medication | Dose | Directions | Status,
  allergies: Substance | Reaction | Severity, labs: Test | Result | Units | Reference Range, vital signs: Measure | Value, diagnosis: Diagnosis | Status}
systems: [Constitutional, General, HEENT, Cardiovascular, CV, Respiratory, GI, GU, Musculoskeletal, Neuro, Skin, Extremities, NECK, LUNGS, ABDOMEN]

# Headings that the table in sections.py lacks, so that the model is trained to classify them.
odd_headings:
  chief complaint: [Why seen, Visit purpose, Main concern]
  present illness: [History, Story so far, Since last visit, Presentation]
  medical history: [Background, Chronic conditions, Ongoing issues]
  surgical history: [Past operations, Operative history]
  family: [Relatives, Family background]
  social: [Lifestyle, Home and work, Substance use]
  gynecologic history: [Reproductive history]
  other history: [Early life]
  medications: [Current therapy, Taking now, Rx list]
  allergies: [Alerts, Sensitivities]
  immunizations: [Shots]
  review of systems: [Symptom review, Systems enquiry]
  exam: [Clinical findings, Bedside evaluation]
  vital signs: [Measurements, Observations]
  labs: [Chemistry, Bloodwork, Hematology]
  imaging: [Scans, Films]
  results: [Data, Workup]
  procedures: [Technique, Interventions]
  hospital course: [Summary of stay, Course]
  emergency course: [Treatment in ED]
  assessment: [Opinion, Discussion, Formulation]
  diagnosis: [Final dx, Conditions treated]
  plan: [Next steps, Management, Advice]
  assessment and plan: [Problems addressed, Plan by problem]
  disposition: [Destination, Outcome]
  other: [Attestation, Notice, Billing]

# Titles, labels of the document date, labels of its author, the visit that it implies, and its sections.
documents:
  progress note: [[Progress Note, Office Visit, Clinic Note, Follow-up Visit, SOAP Note, Outpatient Progress Note, Established Patient Visit], [Date of Service, Visit Date, DOS, Encounter Date, Date, Seen on, Date of visit],
    [Provider, Physician, Seen by, Author, Clinician], outpatient, [chief complaint, present illness, medications, vital signs, exam, assessment and plan]]
  consultation: [[Consultation, Consult Note, Consultation Report, New Patient Consultation, Initial Consult], [Date of Consultation, Consult Date, Date of Service, Date],
    [Consultant, Consulting Physician, Provider], outpatient, [chief complaint, present illness, medical history, family, medications, exam, assessment, plan]]
  history and physical: [[History and Physical, H&P, History & Physical Examination, Admission H&P], [Date, Date of Exam, Date of Service],
    [Attending, Physician, Author], null, [chief complaint, present illness, medical history, surgical history, family, social, allergies, review of systems, exam, plan]]
  discharge summary: [[Discharge Summary, Hospital Discharge Summary, Discharge Note, Inpatient Discharge Report], [Date],
    [Attending, Attending Physician, Discharging Physician], inpatient, [diagnosis, hospital course, labs, medications, disposition]]
  emergency note: [[Emergency Department Note, ED Provider Note, Emergency Room Report, ER Visit], [Arrival Date, Date of Service, Date, Arrived],
    [ED Physician, Provider, Attending], emergency, [chief complaint, present illness, vital signs, emergency course, diagnosis, disposition]]
  operative note: [[Operative Report, Operative Note, Op Note, Procedure Note, Report of Operation], [Date of Surgery, Date of Procedure, Date of Operation, Date], [Surgeon, Performed by], null, [diagnosis, procedures]]
  radiology report: [[Radiology Report, Imaging Report, CT Chest with Contrast, MRI Brain, XR Chest 2 Views, Ultrasound Abdomen], [Exam Date, Study Date, Date of Exam, Performed],
    [Radiologist, Read by, Interpreted by], null, [chief complaint, imaging, assessment]]
  pathology report: [[Pathology Report, Surgical Pathology Report, Cytology Report, Histopathology], [Collected, Date of Procedure, Specimen Date], [Pathologist, Signed out by], null, [diagnosis, results]]
  lab report: [[Laboratory Report, Lab Results, Final Laboratory Results, Chemistry Panel], [Collected, Collection Date, Drawn, Date], [Ordering Provider, Ordered by], null, [labs]]
  telephone note: [[Telephone Encounter, Phone Note, Telephone Call, Patient Portal Message, Nurse Triage Call], [Call Date, Date, Encounter Date], [Provider, Taken by, Author], remote, [present illness, plan]]
  letter: [[Letter, Referral Letter], [Date], [From], null, [present illness, plan]]
  summary: [[Continuity of Care Document, Patient Summary, Clinical Summary, Health Summary, Transfer of Care Summary], [Date, Created, As of], [Author, Provider, Primary Care Provider], null, [medical history, medications, allergies, immunizations]]
  other: [[Fax Cover Sheet, Authorization to Release Records, Billing Statement, Consent Form, Appointment Reminder, Insurance Verification], [Date], [Provider, From], null, [other]]
date_lines: ["{}", "{}", "{}", "Date: {}", "Date: {}", "Date: {}", "DATE: {}", "Visit date: {}", "Visit date {}", "Date of visit: {}", "Date of service: {}", "Note date: {}",
  "DOS {}", "Encounter date: {}", "Note of {}", "Seen {}", "[{}]", "# {}", "Dated {}"]
# Distractor dates, which are not the document date.
dated: ["{he} (started|began|stopped|restarted) {drug} on {date}.", "{drug} was (started|discontinued|held) on {date}.", "Last seen on {date}.", "{study} on {date} was normal.",
  "On {date} {he} (had {p}|developed {s}|went to urgent care).", "{he} took {drug} from {date} to {date}.", "Has had {s} since {date}.", "Labs from {date}: {lab}."]
other_dates: [Printed, Printed on, Faxed, Signed, Transcribed, Next appointment, Follow-up, Last visit, Scanned, Report printed]
other_people: [cc, Referring Physician, Referred by, Copy to, Transcribed by, Emergency contact]
specialties: [Cardiology, Neurology, Internal Medicine, Family Medicine, Oncology, Hematology, Endocrinology, Rheumatology, Gastroenterology, Pulmonology, Nephrology, Dermatology, Psychiatry, Orthopedics, Urology,
  General Surgery, Pediatrics, Infectious Disease, Obstetrics and Gynecology, Primary Care, Ophthalmology, Pain Management]
facilities: ["{} Medical Center", "{} General Hospital", "{} Clinic", "St. {} Hospital", "{} Health System", "{} Medical Group", "University of {} Hospital", "{} Valley Health", "{} Family Practice", "{} Memorial Hospital", "{} Regional", "{} Associates"]
syllables: [bar, bel, cor, dal, dov, el, fen, gar, hal, ith, jor, kel, lum, mar, mo, nev, or, pell, quin, ras, sol, tam, ul, vex, wen, yar, zan, bri, osk, thu]
endings: [a, en, ick, o, wick, ton, is, ley, ani, ez, berg, u]
