"""The words that tell nothing as part of a name, a street or a diagnosis, and some that always do."""

NAMES = frozenset(
    """
    alexa allen amber austin bobby claude daisy dean eugene howard jake jerry jimmy johnny jordan josh larry
    rick robin ruby

    adams anderson bailey barnes bennett campbell carter chang chavez clark clarke collins cooper cruz
    davies davis diaz edwards evans fernandez flores ford garcia gomez gonzalez gupta gutierrez hamilton
    harris harrison hernandez huang hughes jackson jenkins johnson jones kennedy khan kumar lewis lopez
    marshall martinez mendoza miller mitchell moore morgan morris murphy murray myers nelson nguyen ortiz
    parker patel perez perry peterson phillips powell ramirez ramos reyes richardson rivera roberts robinson
    rodriguez rogers ross ruiz sanchez sanders santos sharma silva singh smith stewart sullivan taylor
    thompson torres turner wang watson williams wilson wong wright yang zhang

    angel archer baker banks barber berry bishop brewer brook brooks bush butcher butler carpenter cherry
    clay coleman crystal dawn diamond eagle fields fisher fox frost gardener gardner ginger harper hazel
    honey hunter iris jade jasmine knight lamb lemon maple mason meadow mills olive page painter pearl
    pepper piper pope porter potter prince reed rosemary sage salmon shepherd singer swift tailor violet
    walker weaver wells willow wolf

    america berlin boston brooklyn chelsea china cleveland dakota dallas denver england florence france
    french georgia german holland houston india ireland israel kent lincoln london madison milan montana
    orlando paris phoenix santiago savannah sydney virginia washington york
    """.split()
)
"""Names that so many people, places or things have that one alone points to nobody, beside `GIVEN_NAMES`."""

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
    abortion addiction anxiety depression depressive overdose stroke
    """.split()
)
"""Ordinary words that are a diagnosis when they stand in one."""
