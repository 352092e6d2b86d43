"""Dutch."""

from agentleak_runtime.detection.learn.vocabulary.language import Language

DUTCH = Language(
    glossary="""
name: naam, namen
first name: voornaam, voornamen, roepnaam
last name: achternaam, familienaam, geboortenaam, meisjesnaam
full name: volledige naam
patient name: patiëntnaam, naam patiënt
customer name: klantnaam
nickname: bijnaam
date of birth: geboortedatum, geb. datum, geb. dat., geboren op, verjaardag
birth: geboorte
birthplace: geboorteplaats
address: adres, adressen
street: straat, straatnaam
city: plaats, woonplaats, stad, plaatsnaam
phone: telefoon, telefoonnummer, mobiel nummer, gsm-nummer
cell: mobiel, gsm
email: e-mail, mail
national id: burgerservicenummer, rijksregisternummer, sofinummer, identiteitskaart
tax id: fiscaal nummer
passport: paspoort
driver license: rijbewijs
health insurance: verzekerdennummer
patient number: patiëntnummer
policy number: polisnummer
credit card: kredietkaart, kaartnummer
account number: rekeningnummer, bankrekening
account: rekening
license plate: kenteken, nummerplaat
biometric: vingerafdruk
password: wachtwoord, paswoord
diagnosis: diagnose, medische voorgeschiedenis, ziektegeschiedenis
condition: aandoening, ziekte, klachten, behandeling, voorgeschiedenis
allergy: allergie, allergieën
lab result: labuitslag
blood type: bloedgroep
disability: arbeidsongeschiktheid
medication: medicatie
drug: medicijn, geneesmiddel
salary: salaris, brutoloon, nettoloon, maandloon, jaarloon
pay: loon, uurloon, vergoeding, uitkering, vakantiegeld
income: inkomen
account balance: rekeningsaldo, banksaldo
balance: saldo, spaargeld
loan: lening, hypotheek, schuld
credit score: kredietscore
criminal record: strafblad, veroordeling
offense: delict
disciplinary: disciplinaire maatregel, berisping
internal note: interne notitie, vertrouwelijke notitie, interne opmerking
note: notitie, opmerking, aantekening
sick leave: ziekteverzuim, ziekmelding, verzuimreden
performance review: functioneringsgesprek, beoordelingsgesprek
termination reason: ontslagreden, reden ontslag
grade: cijfer
legal advice: juridisch advies, schikking
religion: religie, godsdienst
ethnicity: etniciteit
sexual orientation: seksuele geaardheid
immigration status: verblijfsstatus
last four: laatste vier, laatste 4
patient: patiënt
customer: klant, cliënt
employee: medewerker, werknemer
customer id: klantnummer, personeelsnummer, lidnummer, studentnummer
person: persoon, sollicitant, kandidaat, aanvrager, huurder, leerling, verzekerde, rekeninghouder, echtgenoot
contact: contactpersoon
emergency contact: noodcontact
user: gebruiker
username: gebruikersnaam
doctor: arts, huisarts, behandelaar
owner: eigenaar, leidinggevende, advocaat, auteur, afzender, ontvanger, vader, moeder
product: product, artikel, merk, apparaat, voertuig
company: bedrijf, organisatie, werkgever, leverancier, winkel, bank
project: project, taak, afdeling, groep, cursus, dienst, evenement
file: bestand
server: server, netwerk, web, tabel, kolom, veld
type: soort, type, categorie, formaat, onderwerp, valuta, land, schaal
status: status, bevestigd, geverifieerd, verplicht, geldig
count: aantal, lengte
rule: beleid
average: gemiddeld, minimum, voorbeeld
gender: geslacht, nationaliteit, leeftijd
website: openingstijden
industry: branche
created: aangemaakt, gewijzigd
price: prijs
quantity: voorraad
number: nummer, nr.
id: id
date: datum
amount: bedrag
value: waarde
description: omschrijving, beschrijving
-: jaar, maand, bruto, netto, woon, post, huis, factuur, bezorg, privé, hoofd, huidig
""",
    cues="""
phone_number: bereikbaar
address: woont, woonachtig, wonende
""",
    particles="de het van en per op uw",
    endings=(("en", ""), ("s", ""), ("e", "")),
    has_compounds=True,
)
