"""The words that tell nothing as part of a name, a street or a diagnosis, and some that always do."""

NAMES = frozenset(
    """
    aaron adam adrian ahmed alan albert alex alexa alexander alexandra alice alicia allen amanda amber
    amelia andre andrea andrew andy angela anna anne anthony antonio arthur ashley austin barbara benjamin
    beth betty bobby brandon brenda brian bruce carl carlos carol caroline catherine charles charlie
    charlotte chloe chris christian christina christine christopher claire clara claude craig cynthia daisy
    daniel dave david dean deborah dennis diana diane donald donna dorothy douglas dylan edward elena
    elizabeth ella ellen emily emma eric ethan eugene fatima felix francis francisco frank fred gabriel gary
    george gordon grace greg gregory hannah hans harold harry heather helen henry holly howard isaac
    isabella jack jacob jake james jamie jane janet jason jean jeff jeffrey jennifer jenny jeremy jerry
    jesse jessica jimmy joan john johnny jonathan jordan jose joseph josh joshua joyce juan judith judy
    julia julian julie justin karen karl kate katherine kathleen katie keith kelly kenneth kevin kimberly
    kyle larry laura lauren lawrence leon liam lily linda lisa louis lucas lucy luis luke marco marcus
    margaret maria marie marina mario martha martin mary matt matthew megan melissa michael michelle miguel
    mike mohamed mohammed muhammad nancy natalie nathan nicholas nick nicole nina noah oliver olivia omar
    oscar pablo pamela patricia patrick paul pedro peter philip pierre priya rachel ralph raymond rebecca
    richard rick robert robin roger ronald rosa ruby russell ruth ryan sally samantha samuel sandra sara
    sarah scott sean sharon simon sofia sophia sophie stephanie stephen steve steven susan teresa terry
    theresa thomas timothy todd tony tyler victor victoria vincent walter wayne william

    adams anderson bailey barnes bennett campbell carter chang chavez chen clark clarke collins cooper cruz
    davies davis diaz edwards evans fernandez flores ford foster garcia gomez gonzalez graham gupta
    gutierrez hamilton harris harrison hernandez huang hughes jackson jenkins johnson jones kennedy khan
    kumar lewis lopez marshall martinez mendoza miller mitchell moore morales morgan morris murphy murray
    myers nelson nguyen ortiz parker patel perez perry peterson phillips powell ramirez ramos reyes
    richardson rivera roberts robinson rodriguez rogers ross ruiz sanchez sanders santos sharma silva singh
    smith stewart sullivan taylor thompson torres turner wang watson williams wilson wong wright yang zhang

    angel archer autumn baker banks barber beach bell berry bird bishop bridge brewer brook brooks burns
    bush butcher butler carpenter castle chase cherry church clay coleman crystal dawn diamond eagle faith
    farmer fields fisher forest fox frost gardener gardner gates ginger golden gray grey hall harper hazel
    hill honey hunt hunter iris jade jasmine king knight lake lamb lane lemon maple mason meadow miles mills
    moon olive page painter park pearl pepper piper pope porter potter prince rain reed rice river rivers
    rosemary sage salmon shepherd singer snow steel stone storm swift tailor violet walker ward weaver wells
    willow wolf wood woods

    january february april june july august september october november december monday tuesday wednesday
    thursday friday saturday sunday america berlin boston brooklyn carolina chelsea china cleveland dakota
    dallas denver england english florence france french georgia german holland houston india ireland israel
    kent lincoln london madison milan montana orlando paris phoenix santiago savannah sydney virginia
    washington york
    """.split()
)
"""Names that so many people, places or things have that one of them alone points to nobody."""

UNSPACED_NAMES = frozenset(
    """
    佐藤 鈴木 高橋 田中 伊藤 渡辺 山本 中村 小林 加藤 吉田 山田 山口 松本 井上 木村 清水 太郎
    花子 一郎 大阪 千葉 福島 建国 建军 建华 建设 国庆 文明 光明 和平 小明 中华 海洋 成功 胜利
    健康 未来 希望
    """.split()
)

STREETS = frozenset(
    """
    main high park church station market mill broad wall oxford victoria king queen bridge school state
    water first second third fourth fifth broadway hauptstr bahnhofstr
    """.split()
)
"""Most towns have a street of each of these names."""

BODY = frozenset(
    """
    abdominal ankle arterial artery bladder blood bone bowel brain breast cardiac cervical chest colon
    coronary ear eye gastric heart hepatic hip joint kidney knee liver lumbar lung muscle neck nerve ovarian
    pelvic prostate pulmonary renal respiratory shoulder skin spinal spine stomach throat thyroid tract
    urinary valve vascular wrist eating panic sleep mood personality stress
    """.split()
)
AILMENTS = frozenset(
    "apnea apnoea arrest attack defect disease disorder failure fracture infection injury transplant".split()
)
"""After a word of `BODY`, one of these names a diagnosis, as in "heart failure"."""

CLINICAL = (
    BODY
    | AILMENTS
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

DIAGNOSES = frozenset(
    """
    abortion addiction alcoholism anxiety asthma autism bipolar cancer dementia depression depressive
    diabetes epilepsy hepatitis herpes hiv hypertension infertility insomnia insulin lupus migraine
    miscarriage obesity overdose pneumonia pregnancy pregnant schizophrenia stroke suicidal tumor tumour
    """.split()
)
"""These count even if they are everyday words, and even in a long text."""
