"""Recognises the word for an illness or a drug, by its ending or from a list.

Words are given in lower case and without accents. The endings are also those of the main European languages.
"""

from collections.abc import Iterable
from itertools import pairwise

from agentleak_runtime.content.regexes import lazy_regex

_CONDITION_BY_FORM = lazy_regex(
    r"[a-z]{2,24}(?:itis|osis|iasis|[ae]mi[ae]|pathy|pathie|patia|algi[ae]|ectom(?:y|i[ae])|ostomy|otomy"
    r"|plasty|peni[ae]|plegi[ae]|plasi[ae]|paresis|rrho?ea|rrhage|uria|[fh]reni[ae]|leps(?:y|i[ae])|cardia"
    r"|pno?ea|thyroidism|thymia|phasia|phagia|lexia|orexi[ae]|strophy|rtrophy|krebs|kanker|infarkt)"
    r"|[a-z]{4,24}omas?"
    r"|[a-z]{0,16}(?:[cs]arcinom|[ck]ar[cz]inom|melanom|l[iy](?:nf|mph|mf)om|s[ck]lero[sz]|cirrh?os|zirrhos"
    r"|fibros|thrombos|trombos|osteoporos|endometrios|tuber[ck][ou]los|ps[iy]ch?os|arth?ros|arth?rit|h?epatit"
    r"|bronchit|bronquit|pancreatit|gastrit|diabet|h?[iy]pertens|hyperton|p?neumoni|epiless)[a-z]{0,4}"
)
_DRUG_BY_FORM = lazy_regex(
    r"[a-z]{2,24}(?:pril|sartan|[aio]lol|statin|dipin|azol|cill?in|m[iy]cin|c[iy]clin|oxacin|[aeiou]vir"
    r"|[iuo]mab|[aei]nib|parib|a[zc]epam|zolam|oxetin|alopram|tript[iy]lin|ipramin|faxin|[aeo][pz]apin"
    r"|zapin|tiapin|peridon|peridol|triptan|formin|gliptin|gliflozin|glitazon|glutid|patid|parin|xaban"
    r"|gatran|grel|semid|thiazid|lacton|[is]olon|[aint]ison|[at]ason|sonid|[ae]terol|tamol|profen|fenac"
    r"|coxib|codon|morphon|orphin|adol|adon|caine|setron|tidin|dronat|terid|osin|afil|pentin|gabalin"
    r"|racetam|trigin|trexat|rozol|lutamid|platin|taxel|rubicin|citabin|limus|thyroxin|tiroxin|phenidat"
    r"|[fh]etamin|diol|purinol|lukast)[ae]?"
)
_CONDITIONS = frozenset(
    """adhd afib alcoholism alzheimer alzheimers amputation aneurysm angina arrhythmia asperger
    asthma asma asthme ataxia autism autismo autismus autistic bipolar bipolaire bipolare cancer cancers
    cancro cataract cataracts celiac chemotherapy chf chlamydia ckd coeliac colite concussion copd covid crohn
    crohns cva dementia demence demencia dementie demenz demenza dialysis dvt eczema edema embolism emphysema
    fibrillation fibroids gallstones gerd gout hashimoto haemophilia hemophilia hernia herpes hiv hodgkin hpv
    htn ibd ibs impotence incontinence infarct infarction infarto infertility influenza insomnia ivf jaundice
    lupus lyme malaria measles metastases metastasis metastatic migraine migraines migrane miscarriage mrsa
    myeloma obesity ocd oedema palsy parkinson parkinsons pcos preeclampsia pregnancy pregnant ptsd rheuma
    rheumatoid rosacea schizoaffective schlaganfall sciatica scleroderma seizure seizures sepsis shingles sida
    suicidal syphilis t1dm t2dm tinnitus tumeur tumor tumore tumour ulcer ulcerative ulcers uti vertigo vih
    vitiligo""".split()
)
_DRUGS = frozenset(
    """adderall albuterol ambien amiodarone aripiprazole aspirin ativan azathioprine baclofen biktarvy
    bupropion buspirone carbamazepine cocaine codeine colchicine digoxin disulfiram donepezil eliquis fentanyl
    glipizide gliclazide heroin humira hydroxychloroquine insulin insulina insuline isotretinoin keytruda
    ketamine levodopa lexapro lipitor memantine mesalamine mesalazine methotrexate morphine mounjaro naloxone
    naltrexone naproxen oxycontin ozempic phenytoin prozac ritalin seroquel sertralin sertralina sertraline
    suboxone sulfasalazine tamoxifen testosterone topiramate trazodone truvada valium valproate viagra
    warfarin warfarina wegovy xanax xarelto zoloft zolpidem""".split()
)
_ONLY_BY_CHANCE = frozenset(
    """academia academie antipathy apotheosis bohemia diagnosis dichotomy diploma diplomas empathy epidemia
    epidemie hypnosis homeopathy liguria manchuria metamorphosis nostalgia nostalgie oklahoma osmosis pandemia
    pandemie prognosis symbiosis sympathie sympathy simpatia empatia empathie telepathy akademie mesopotamia
    jeremie noemie euphemia""".split()
)
_DIAGNOSES = frozenset("abortion addiction anxiety depression depressive overdose stroke".split())
"""Ordinary words that are a diagnosis where a person's health is meant."""
KINDS_OF_ILLNESS = frozenset("disease disorder syndrome failure".split())
_HARMS = frozenset("attack fracture infection injury transplant".split())
_AILMENTS = KINDS_OF_ILLNESS | _HARMS | {"apnea", "apnoea", "arrest", "defect"}
_ORGANS = frozenset("heart kidney liver renal cardiac respiratory hepatic blood".split())
BODY = _ORGANS | frozenset(
    """abdominal ankle arterial artery bladder bone bowel brain breast cervical chest colon coronary ear eye
    gastric hip joint knee lumbar lung muscle neck nerve ovarian pelvic prostate pulmonary shoulder skin
    spinal spine stomach throat thyroid tract urinary valve vascular wrist eating panic sleep mood personality
    stress organ marrow""".split()
)
_SUFFERED = (_DIAGNOSES | _HARMS | _ORGANS | (KINDS_OF_ILLNESS - {"failure"})) | frozenset(
    """abuse aids allergies allergy als attacks blindness burnout deafness deficiency dependence depresion
    depressao depressie depressione depressionen disability dysfunction dysphoria enfermedad illness
    insufficiency insuffizienz krankheit maladie malattia doenca ms murmur pain sindrome syndrom tb
    ziekte""".split()
)
CLINICAL = (
    BODY
    | _AILMENTS
    | frozenset(
        """
        abnormal acquired acute adjustment advanced allergic allergies allergy antibody antigen atypical
        benign bilateral borderline chronic complex complicated complication complications congenital
        controlled deficiency deficit diagnosed diagnosis diffuse dysfunction elevated encounter episode
        essential exacerbation fatigue fever flare generalised generalized grade idiopathic illness
        impairment inflammation intermittent juvenile lateral lesion lower malignant mixed nausea
        obstructive onset pain painful panel persistent pressure progressive recurrent recurring relapse
        remission screening seasonal serum suspected swelling symptom symptoms syndrome systemic therapy
        uncomplicated uncontrolled upper viral virus bacterial clinic exercise diet lifestyle surgery
        surgical finding plasma volume presence cell cells mass

        acid bedtime calcium capsule capsules chewable chloride coated cream dosage dose doses drops drug
        drugs extended film hourly hydrochloride inhalation inhaled inhaler injectable injection intravenous
        liquid meal meals medication medications medicine nasal nightly ointment oral orally patch pill
        pills potassium powder prescribed prescription puff puffs refill refills release sodium spray
        subcutaneous sulfate supplement suspension syringe syrup tablet tablets tabs topical twice vitamin
        mouth prn bid tid qid qhs icd iii mcg

        akut akute aguda agudo aigue chronique chronisch chronische chronischer cronica cronico doenca dolor
        douleur enfermedad erkrankung krankheit maladie malattia schmerzen sindrome syndrom tabletten tipo
        trastorno ziekte
        """.split()
    )
)
"""Words that stand in many diagnoses or prescriptions."""
_CARE = frozenset(
    """antidepressant antidepressants biopsy chemo counseling counselling detox fertility hospice mammogram
    oncologist oncology palliative postnatal postpartum psychiatric psychiatrist psychotherapy radiotherapy
    rehab stillbirth suicide""".split()
)
"""Words for a treatment or an event that give away what a person suffers from."""


def is_a_condition(word: str) -> bool:
    return word in _CONDITIONS or (word not in _ONLY_BY_CHANCE and bool(_CONDITION_BY_FORM.fullmatch(word)))


def is_a_drug(word: str) -> bool:
    return word in _DRUGS or (word not in _ONLY_BY_CHANCE and bool(_DRUG_BY_FORM.fullmatch(word)))


def may_be_a_condition(word: str) -> bool:
    """Whether the word names an illness after "she suffers from". "Stroke" and "heart" have other uses."""
    return word in _SUFFERED or is_a_condition(word)


def is_a_medical_term(word: str) -> bool:
    """Whether the word by itself gives away a diagnosis or a prescription in which it stands."""
    return word in _DIAGNOSES or (word not in CLINICAL and (is_a_condition(word) or is_a_drug(word)))


def tells_of_health(word: str) -> bool:
    """Whether the word tells of somebody's health when it stands in a note about them."""
    return word in _CARE or is_a_medical_term(word)


def ailments_of_the_body(words: Iterable[str]) -> list[str]:
    """Return the diagnoses that are made of two ordinary words, such as "heart failure"."""
    return [f"{part} {ailment}" for part, ailment in pairwise(words) if part in BODY and ailment in _AILMENTS]
