"""The words that end a street's name, in lower case. Each set adds words that have more other uses."""

ONLY_STREETS = frozenset(
    """street st road rd avenue ave boulevard blvd lane ln drive terrace crescent parkway pkwy mews allé alle
    allee straße strasse str""".split()
)
KINDS_OF_STREET = ONLY_STREETS | frozenset("close court ct dr pl place square way".split())
USUAL_LAST_WORDS = KINDS_OF_STREET | frozenset(
    "gardens green grove hill meadow park rise row view walk".split()
)
LAST_WORDS = USUAL_LAST_WORDS | frozenset(
    """alley bend bluff bridge brook burg bypass camp canyon cape causeway chase circle cliff club common
    corner course cove creek crest croft crossing crossroad curve dale dam end esplanade estate expressway
    extension fall ferry field flat ford forest forge fork fort freeway garden gate gateway glen harbor
    harbour haven height highway hollow hwy inlet island isle junction key knoll lake land landing light loaf
    lock lodge loop mall manor mill mission motorway mount mountain neck orchard oval overpass parade pass
    passage path pike pine plain plaza point port prairie quay radial ramp ranch rapid rest ridge river route
    run shoal shore skyway spring spur station stream summit throughway trace track trail tunnel turnpike
    underpass union vale valley via viaduct village ville vista wall well wharf yard""".split()
)

STREET_ENDING = (
    r"(?:stra(?:ß|ss)e|str|weg|gasse|platz|allee|straat|laan|gracht|plein|singel|steeg|dreef|gatan|v[äa]gen"
    r"|stigen|gränd|torget|gade|vej|stræde|veien|katu)"
)
"""How a street's name ends in the languages that write it as one word."""
