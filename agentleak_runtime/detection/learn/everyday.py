"""Words too common to be anybody's secret by themselves."""

from functools import cache

_WORDS = frozenset(
    """
    a able about above absent accept access accord account across act action active activity actual add
    additional address adjust admin adult advance advice advise affect after again against age agency agent
    ago agree agreement ahead air alert all allow almost alone along already also alternative although
    always am among amount an analysis analyze and annual anonymous another answer any anyone anything
    appear applicable applicant application apply appointment approach appropriate approval approve archive
    are area argument arm around arrive art article as ask assess assessment assign assist assistance
    assistant associate at attach attempt attention audit author authorize auto available average avoid
    await aware away back bad bag balance bank bar base basic basis be bear beat became because become bed
    been before begin behind being believe below benefit best better between beyond big bill bit black blank
    block blue board body book bool boolean born both box boy branch break brief bring broad bronze brother
    brown budget build business but buy by call came can cancel cancelled candidate cannot capital car card
    care career carry case cash catch category cause center central certain chair chance change channel
    charge check child choice choose city claim class clean clear client clinical close code cold collect
    college color come comment common communicate company compare compile complete compliance concern
    condition conduct confidential config confirm confirmation consent consider consult contact contain
    content context continue contract control cook coordinate copy correct cost could count country couple
    course court cover create credit critical cross culture current custom customer cut daily dark data date
    day deal debit decide decision decline deep default define degree delay delete deliver deny department
    depend describe description design detail determine develop development did difference different
    difficult direct director disable disclose discuss discussion display do doctor document does dog done
    door down draft draw dream drive drop due during duty each early earn east easy eat economy edge
    education effect effort eight either else email employ
    employee empty enable end energy enjoy enough ensure
    enter entire entry environment error escalate especially establish evaluate even evening event ever
    every everyone everything evidence exact example exceed excellent except exist expect experience expert
    expire explain express external extra eye face fact factor fail failure fair fall false family far fast
    father fear feature fee feel female fetch few field fight figure file fill final finance financial find
    fine finish fire firm first fit five fix flag float floor fly focus follow food foot for force foreign
    forget form format former forward found four free friend from front full fund further future game garden
    gather gave general generate get girl give given glass go goal gold gone good got government grant great
    green ground group grow growth guess guest guide guideline had hair half hand handle happen happy hard
    has have he head health hear heart heavy held hello help her here hidden high him his history hit hold
    home hope hospital host hot hour house how however human husband i idea identify identity if image
    immediate impact implement important improve in inactive include increase indeed indicate individual
    industry info inform information initial initiate input inquiry inside instead instruction int integer
    interest internal interview into invalid investigate involve is issue it item its job join just keep
    kept key kid kind know knowledge known label land language large last late later latest law lead leader
    learn least leave left leg legal less let letter level life light like likely limit line link list
    listen little live load local locate location lock log long look lose loss lost lot love low machine
    made mail main maintain major make male man manage management manager manual many march mark market mask
    material matter may maybe me mean measure media medical medium meet meeting member memory mention
    message met method middle might mild million mind minor minute miss model moderate modern moment money
    monitor month more morning most mother move movement mr mrs ms much multiple music must my name nation
    national natural nature near necessary need negative neither network never new news next nice night nil
    nine no nobody none nor normal north not note nothing notice notify now null number object obtain occur
    of off offer office officer official often ok okay old omit on once one ongoing only onto open operation
    opportunity option optional or order organization original other our out outcome output outside
    outstanding over overall overview owe own owner page paid paper parent part partial particular partner
    party pass password past path patient pattern pay payment pending people per percent perform performance
    perhaps period permission person personal phone physical pick picture piece place placeholder plan plant
    platinum play player please plus point policy poor popular position positive possible post potential
    power practice prefer premium prepare present press pretty prevent previous price primary print prior
    priority privacy private probably problem procedure proceed process produce product professional profile
    program progress project proper property proposal protect protocol prove provide provider public pull
    purchase purpose push put quality quarter query question queue quick quite raise random range rate rather
    reach read ready real reason receive recent recommend recommendation record red redact reduce refer
    reference reflect refund refuse regard region register regular reject relate relationship release
    relevant remain remember remove repeat replace reply report represent request require requirement
    research reserve reset resolve resource respond response responsible rest restrict result resume
    retrieve retry return reveal review rich right rise risk road rock role room rose routine rule run safe
    said sale same sample save saw say scale schedule school science scope score screen search season seat
    second secondary secret section secure security see seek seem seen select self sell send senior sense
    sensitive sent separate series serious serve server service session set setting seven several severe
    shall share she ship short should show shown side sign significant silver similar simple since sing
    single sister sit site situation six size skill skip small so social society soft software solution some
    someone something sometimes son song soon sorry sort sound source south space speak special specific
    specify spend sport spring stable staff stage stand standard star start state statement station status
    stay step still stock stop store story str strategy street string strong structure student study style
    subject submit success successful such suggest suitable summarize summary summer supply support sure
    suspend system table take taken talk target task tax tbd teach teacher team technical technology tell
    template temporary ten term test text than thank that the their them then theory there therefore these
    they thing think third this those though thought thousand three through ticket time title to today todo
    together token told tomorrow too took tool top topic total touch toward town track trade train
    transaction transfer travel treat treatment tree trial trip trouble true trust truth try turn two type
    unable unavailable unchanged unclear undefined under understand undisclosed unit unknown unless
    unspecified until up update upon urgent us use user usual valid validate value various verification
    verify version very via view visit voice wait walk wall want war warm warning was watch water way we
    wear web week weight welcome well went were west what whatever when where whether which while white who
    whole whom whose why wide wife will win window winter wish with withheld within without woman wonder
    word work worker world worry would write writer written wrong wrote yard year yellow yes yesterday yet
    you young your zero apologize apology appreciate convenience inconvenience kindly patience regards
    """.split()
    # A database's name is also its default user and password.
    + "mariadb mongo mongodb mysql postgres postgresql rabbitmq redis".split()
)
_ENDINGS = (("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"), ("ly", ""))
_ENDINGS_OF_VERBS = (("ing", ""), ("ing", "e"), ("ted", ""), ("ped", ""), ("ning", ""))


@cache
def _all_forms() -> frozenset[str]:
    endings = _ENDINGS + _ENDINGS_OF_VERBS
    inflected = (
        word.removesuffix(dropped) + ending
        for word in _WORDS
        if len(word) > 2
        for ending, dropped in endings
        if word.endswith(dropped)
    )
    return _WORDS.union(inflected)


def is_everyday(word: str) -> bool:
    """Whether a word, given in lower case, is in the list or is an inflection of one that is."""
    return word in _all_forms()
