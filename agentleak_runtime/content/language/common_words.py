"""Common English words, beyond the everyday ones that detection knows. None of them identifies anybody."""

from functools import cache

_WORDS = """
    ability abroad absence absolute abstract academic academy accident accommodate accommodation accompany
    accomplish accountant accuracy accurate achieve achievement acknowledge acquire acquisition adapt addition
    adequate adjustment administration administrative administrator admission admit adopt advantage adventure
    adverse advertise advisor advocate affair afford affordable afraid afternoon agenda aid aim aircraft
    airline airport alarm album align alive allocate allocation allowance alter alumni amazing amend amendment
    analyse analyst analytics ancient angle angry animal anniversary announce announcement anticipate anybody
    anyway anywhere apart apartment app apparent appeal appearance appendix apple appliance appoint
    approximate april architect architecture argue arise army arrange arrangement arrival artist aside asleep
    aspect assembly asset assignment association assume assumption assurance assure atmosphere attachment
    attack attend attendance attitude attorney attract attraction attribute audience audio august aunt
    authentication authority automate automatic automation autumn availability avenue award awareness baby
    backend background backup bake ball band barrier baseline basket bath bathroom battery battle bay beach
    beautiful beauty bedroom beer beginner behalf behave behavior behaviour belief bell belong belt bench
    benchmark bend beside bicycle bid bike bind biology bird birth birthday bite blame blend blind blog blood
    blow boat bold bond bone bonus boost boot border borrow boss bottle bottom bought boundary bowl brain
    brand bread breakdown breakfast breath breathe bridge bright broadcast broke broken broker brought browser
    brush buck bug builder built bulk bunch bundle burden burn bus busy butter button buyer cabinet cable
    cache cafe cake calculate calculation calculator calendar caller calm camera camp campaign campus
    cancellation cap capability capable capacity capture careful caregiver carer cargo carpet carrier cart
    cast castle casual cat catalog catalogue caught ceiling celebrate cell centre century ceremony certificate
    certification certify chain chairman challenge champion chapter character characteristic charity chart
    chase chat cheap checklist checkout cheese chef chemical chemistry chest chicken chief childcare childhood
    children chip chocolate chose chosen church cinema circle circuit circumstance cite citizen civil clarify
    classic classroom clause clerk clever click climate climb clinic clock closure cloth clothes cloud club
    cluster coach coast coat coffee coin collaborate collapse colleague collection colour column combination
    combine comfort comfortable command commerce commercial commission commit commitment committee
    communication community commute comparable comparison compatible compensation compete competition
    competitive competitor complain complaint completion complex complicate complication comply component
    compose comprehensive compute computer concentrate concept concert conclude conclusion concrete conference
    confidence confident configuration configure conflict confuse congratulations connect connection conscious
    consequence consideration consist consistent console constant constraint construct construction consultant
    consultation consume consumer consumption container contemporary contest continuous contractor contrast
    contribute contribution convenient convention conversation conversion convert convince cool cooperate
    coordinator cope core corner corporate corporation correction correspond correspondence council counsel
    counter county coupon courier cousin coverage craft crash cream creation creative crew crime crisis
    criteria crop crowd crucial cruise cry cultural cup cure curious currency curriculum curve cycle dad
    damage dance danger dangerous dashboard database daughter dead deadline dealer dear death debate debt
    debug decade december decent deck declare decrease dedicate deduct deduction deep defeat defect defence
    defend defense deficit definite definition delegate deliberate delight delivery demand demo demonstrate
    dental dentist depart departure dependency dependent deploy deployment deposit depth deputy derive desert
    deserve designer desire desk desktop despite destination destroy detect detection developer device
    diagnose diagnosis diagram dialogue diary dictionary die diet differ difficulty dig digit digital
    dimension dinner diploma direction directory dirty disagree disappear disappoint disaster discharge
    discipline disclosure discount discover discovery dish disk dismiss dispatch dispute distance distinct
    distribute distribution district disturb dive diverse divide dividend division doc documentation dollar
    domain domestic donate donation dosage dose double doubt download downtown dozen drag drain drama drawn
    dress drew drink driven driver drove drug dry duplicate duration dust dynamic eager ear earlier earliest
    earth ease easier easily eastern economic edit edition editor educate educational effective efficiency
    efficient egg elder elderly elect election electric electrical electricity electronic element elementary
    eleven eligibility eligible eliminate elsewhere embrace emerge emergency emotion emotional emphasis
    employer employment enclose encounter encourage endpoint enemy enforce engage engagement engine engineer
    english enhance enormous enquiry enrol enroll enrollment enterprise entertainment entitle entity entrance
    envelope environmental episode equal equipment equity equivalent era escape essay essential estate
    estimate etc ethics euro evaluation eventual everybody everyday everywhere evolve exam examination examine
    excellence exception excess exchange excite exclude exclusive excuse execute execution executive exempt
    exercise exhibit exhibition existence exit expand expansion expectation expense expensive experiment
    expertise expiry explanation explore export expose exposure expression extend extension extensive extent
    extract extreme fabric facility factory faculty faith familiar famous fan fantastic faq fare farm farmer
    fashion faster fat fault favor favorite favour favourite february federal feed feedback feet fell fellow
    felt fence festival fiction fifteen fifth fifty film filter finger fiscal fish fitness flat flavor fleet
    flexibility flexible flight flood flow flower fluent fluid fold folder folk font football forecast forest
    forever forgot forgotten formal formula forth fortune forty forum foster foundation founder fourth
    fraction frame framework frank freedom freelance freeze freight frequency frequent fresh friday fridge
    friendly frontend frozen fruit fuel fulfil fulfill fun function functional fundamental funny furniture
    gain gallery gap garage gas gate gear gender generation generic generous gentle gentleman genuine gift
    glad global glossary golden golf goodbye govern governance grab grace grade gradual graduate grain grand
    graph graphic grass grateful gray greater greet grew grey grid grocery gross grown guarantee guard
    guardian guidance guitar guy gym habit hall handbook hang harbor harbour hardware harm hat hate headline
    headquarters heal healthcare healthy heard heat height helpful hence heritage hero herself hesitate hey hi
    hide higher highest highlight highway hike hill himself hint hire historic historical hobby holder hole
    holiday homework honest honor honour hook horse hospitality hotel household huge hundred hungry hunt hurry
    hurt hybrid ice icon ideal identical identification ignore ill illegal illness illustrate imagine
    implementation implication imply import importance impose impossible impress impression improvement inbox
    incentive inch incident income incomplete incorrect incur independent index indication indicator indoor
    industrial inflation influence informal infrastructure ingredient inherit initiative injure injury inner
    innovation innovative insert insight insist inspect inspection inspire install installation instance
    instant institute institution instructor instrument insurance insure intake integrate integration
    integrity intelligence intend intense intent intention interact interaction interface interim intermediate
    intern international internet internship interpret interrupt interval intervention introduce introduction
    invent inventory invest investigation investment investor invitation invite invoice iron island isolate
    itinerary itself jack jacket january joint joke journal journey joy judge judgment juice july jump june
    junior justice justify keen keyboard keyword kick kill king kit kitchen knee knew knife knock lab
    laboratory labor labour lack ladder lady laid lake lamp landlord landscape lane laptop larger largest
    laugh launch laundry lawyer lay layer layout leadership leaf league leak lean lease leather lecture led
    legacy legislation leisure lend lender length lesson liability liable library licence license lie
    lifestyle lifetime lift limitation linear lip liquid literature loan lobby logic login logistics logo
    longer loop loose lounge lovely lower lowest loyal loyalty luck lucky luggage lunch luxury madam magazine
    magic mailbox maintenance majority maker mall mandatory manner manufacture manufacturer map margin marine
    marketplace marriage marry mass massive master match mate math mathematics matrix mature max maximum meal
    meant meanwhile measurement meat mechanic mechanical mechanism median medication medicine membership memo
    men mental mentor menu merchant mere merge merit mess metal meter methodology metric midnight migrate
    migration mile milestone military milk mine minimal minimum minister ministry minus mirror mission mistake
    mix mobile mobility mode modify module mom monday monthly mood moon moral moreover mortgage motion
    motivate motor mount mountain mouse mouth movie mum museum musical mutual myself narrow native navigate
    navigation nearby nearest neat neck negotiate negotiation neighbor neighborhood neighbour neighbourhood
    nervous net neutral nevertheless newest newsletter newspaper noise nominate noon northern nose notebook
    notification novel november nowhere numerous nurse nursery nutrition objective obligation observation
    observe obvious occasion occupation occupational occupy ocean october odd offline oil older oldest onboard
    oneself online onsite operate operational operator opinion oppose opposite optimal optimization optimize
    oral orange ordinary organic organisation organise organize orientation origin otherwise ought ourselves
    outdoor outlet outline outlook outreach oven overcome overdue overhead overnight overseas oversee overtime
    ownership pace pack package packet pad pain paint pair pan panel paperwork paragraph parallel parameter
    parcel parental park parliament participant participate partnership passage passenger passion passive
    passport patch pause payable payroll payslip pdf peace peak peer pen penalty pension percentage perfect
    permanent permit persist personality personnel perspective persuade pet pharmacy phase philosophy photo
    photograph photography phrase physician physics piano pickup pie pile pill pilot pin pink pipe pipeline
    pitch pizza plain plane planet plastic plate platform pleasant pleasure plenty plot plug plugin pocket
    poem police polite political politics poll pool pop population port portal portfolio portion pose possess
    possibility postal poster postpone pot pound pour poverty powder powerful practical practitioner praise
    precise predict preference preliminary preparation prescribe prescription presence presentation preserve
    president pressure prevention preview pride prime principal principle printer prize pro probability
    probation procurement producer production productive productivity profession professor proficient profit
    prognosis programme programmer prohibit promise promote promotion prompt proof proportion propose prospect
    protection protein proud province provision proxy psychology pub publication publish pump pupil pure
    purple pursue qualification qualify quantity quarterly queen questionnaire quiet quit quiz quota quote
    race radio rail railway rain ran rank rapid rare ratio raw react reaction reader realistic reality realize
    rear reasonable rebate recall receipt reception recipe recipient recognise recognition recognize reconcile
    recover recovery recruit recruiter recruitment recur recycle reduction referral refine reform refresh
    regional registration registry regret regulate regulation regulator regulatory reimburse reimbursement
    relation relative relax reliability reliable relief relocate relocation rely remark remedy remind reminder
    remote removal render renew renewal renovation rent rental repair repay repayment replacement repository
    representative reproduce reputation reschedule rescue researcher reservation residence resident
    residential resign resist resolution resort respect respective responsibility restart restaurant restore
    restriction retail retailer retain retention retire retirement revenue reverse revise revision reward rice
    ride ring river roadmap robot robust roll roof root rotate rough round route router row royal rubbish
    rural rush sad safety salary salt sand sat satisfaction satisfy saturday sauce scan scenario scene scheme
    scholarship scientific scientist scratch screenshot script scroll sea seal seasonal secretary sector
    segment seldom selection seller semester seminar sender sentence september sequence settle settlement
    setup seventh shade shadow shake shape shareholder sharp sheet shelf shell shelter shift shine shipment
    shirt shock shoe shoot shop shore shortage shortlist shot shoulder shower shut sibling sick sight signal
    signature silence silent simplify simply simulate sincere sincerely sink sir sixth sixty sketch ski skin
    sky sleep slice slide slight slip slot slow smaller smart smartphone smell smile smoke smooth snack snow
    soccer sock soil solar sold sole solid solve somebody somehow somewhat somewhere sought soul soup southern
    spare speaker specialist specialize specialty specification speech speed spell spent spin spirit split
    spoke spoken sponsor spot spouse spread spreadsheet sprint square stability stack stadium stair stake
    stakeholder stamp startup statistic statistical statutory steady steal steam steel stick stomach stone
    stood storage storm straight strange stranger strategic stream strength stress stretch strict strike strip
    struggle stuck studio stuff submission subscribe subscriber subscription subsequent subsidy substance
    substantial substitute subtotal suburb succeed sudden suffer sufficient sugar suggestion suit suite sum
    sun sunday super supermarket supervise supervision supervisor supplement supplier suppose surface surgeon
    surgery surname surplus surprise surround survey survive suspect sustain sustainable swap sweet swim
    switch symbol symptom sync syntax tab tablet tackle tag tail talent tank tap tape tariff taste taught taxi
    tea tear tech technician technique teen teenager telephone television temperature tenant tend tender
    tennis tension tenure terminal terminate termination terrible territory textbook theater theatre theme
    themselves therapist therapy thesis thick thin thirty thorough threat threshold threw throughout throw
    thursday thus tidy tie tier tight timeline timeout timetable tiny tip tire tissue toilet tone tonight
    tooth tough tour tourism tourist towards tower toy trace tradition traditional traffic trail trainee
    trainer transcript transform transit transition translate translation transmit transparent transport
    transportation trap trash trend trick trigger troubleshoot truck truly tube tuesday tuition tune tunnel
    tutor tutorial twelve twenty twice twin typical ultimate umbrella uncertain uncle undergo undertake
    unexpected unfortunately uniform union unique unite universal universe university unlike unlikely
    unlimited unlock unpaid unusual upcoming upgrade upload upper upset urban urge url usage useful username
    utility vacancy vacation vague validation valley valuable van variable variance variation variety vary
    vast vegetable vehicle vendor venture venue verbal versus vertical veteran vice victim video village
    violate violation virtual visa visible vision visitor visual vital volume voluntary volunteer vote voucher
    vs wage waive wake wallet ward warehouse warn warranty wash waste wave weak weakness wealth weather
    webinar website wedding wednesday weekday weekend weekly weigh welfare wellbeing wellness western wet
    wheel whenever whereas wherever wholesale wifi wild wind wine wing winner wipe wire wireless wise withdraw
    withdrawal withhold witness women won wonderful wood wooden wore workaround workflow workforce workload
    workplace workshop workspace worldwide worn worse worst worth wrap yearly yield younger yours yourself
    youth zip zone com http https net org www
"""
_ENDINGS = (
    ("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"), ("ly", ""), ("ing", ""),
    ("ing", "e"), ("ings", ""), ("ted", ""), ("ped", ""), ("led", ""), ("ting", ""), ("ping", ""),
)  # fmt: skip


@cache
def _words() -> frozenset[str]:
    return frozenset(_WORDS.split())


def is_common(word: str) -> bool:
    """Whether a word, given in lower case, is in the list or is an inflection of one that is."""
    words = _words()
    return word in words or any(
        word.endswith(ending) and len(base := word.removesuffix(ending) + dropped) > 3 and base in words
        for ending, dropped in _ENDINGS
    )
