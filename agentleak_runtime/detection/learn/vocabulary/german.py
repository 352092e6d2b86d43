"""German."""

from agentleak_runtime.detection.learn.vocabulary.language import Language

GERMAN = Language(
    glossary="""
name: Name
first name: Vorname, Rufname
last name: Nachname, Familienname, Zuname, Geburtsname, Mädchenname
full name: vollständiger Name, Vor- und Nachname
patient name: Patientenname, Name des Patienten
customer name: Kundenname
nickname: Spitzname
date of birth: Geburtsdatum, Geburtstag, Geb.-Datum, Geb.-Dat., geboren am, geb. am
birth: Geburt, geb., geboren
birthplace: Geburtsort
address: Adresse, Anschrift, Wohnsitz
street: Straße
road: Str./Nr., Str./Hausnr., wohnhaft
city: Ort, Wohnort, Stadt
postcode: PLZ, Postleitzahl
phone: Telefon, Rufnummer, Telefonnummer, Handynummer, Mobilnummer, Festnetz, Mobilfunk
cell: Handy, Mobil, Durchwahl
tel: Tel.
email: E-Mail, Mail
national id: Personalausweis, Ausweisnummer, Personalausweisnummer, Ausweis-Nr.
social security: Sozialversicherungsnummer, Rentenversicherungsnummer, SV-Nummer, SV-Nr., SVNR, RV-Nr.
social security: AHV-Nummer, AHV-Nr.
tax id: Steuer-ID, Steuernummer, Steuer-Nr., Steueridentifikationsnummer, IdNr.
passport: Reisepass, Passnummer, Pass-Nr.
driver license: Führerschein
health insurance: Versichertennummer, Versicherten-Nr., Krankenversicherungsnummer, KVNR, KV-Nr.
patient number: Patientennummer, Patienten-Nr.
policy number: Versicherungsnummer, Versicherungsscheinnummer, Policennummer
credit card: Kreditkarte, Kartennummer
cvv: Kartenprüfnummer
account number: Kontonummer, Konto-Nr., Kto.-Nr., Bankverbindung
account: Konto
routing: Bankleitzahl, BLZ
license plate: Kfz-Kennzeichen, Autokennzeichen, Fahrgestellnummer
biometric: Fingerabdruck
password: Passwort, Kennwort
pin: Geheimzahl
diagnosis: Diagnose, Anamnese, Vorerkrankung, Krankengeschichte
condition: Befund, Erkrankung, Krankheit, Beschwerden, Behandlung, Therapie, Beurteilung
allergy: Allergie, Unverträglichkeit
lab result: Laborwert, Laborbefund
blood type: Blutgruppe
disability: Schwerbehinderung, Grad der Behinderung, Pflegegrad
medication: Medikation, Medikationsplan
drug: Medikament, Arzneimittel, Präparat, Wirkstoff
salary: Gehalt, Gehälter, Bruttolohn, Nettolohn, Monatslohn, Jahreslohn, Arbeitsentgelt, Jahresbrutto
salary: Monatsbrutto, Gesamtbrutto, Nettoverdienst, Bruttoverdienst
pay: Lohn, Löhne, Entgelt, Vergütung, Verdienst, Bezüge, Abfindung, Prämie, Auszahlungsbetrag, Rente
income: Einkommen, Einkünfte
account balance: Kontostand
balance: Saldo, Guthaben, Vermögen
loan: Darlehen, Kredit, Hypothek, Schulden, Restschuld
credit score: Schufa, Bonitätsscore
criminal record: Vorstrafe, Führungszeugnis
offense: Straftat, Tatvorwurf, Delikt
disciplinary: Abmahnung, Disziplinarmaßnahme
internal note: interne Notiz, interner Vermerk, vertrauliche Notiz, interne Bemerkung
note: Notiz, Bemerkung, Anmerkung, Vermerk
sick leave: Krankmeldung, Krankschreibung, Arbeitsunfähigkeit, Abwesenheitsgrund
performance review: Leistungsbeurteilung, Leistungsbewertung
termination reason: Kündigungsgrund
grievance: Mitarbeiterbeschwerde
grade: Notendurchschnitt, Abschlussnote
legal advice: Rechtsrat, Prozessstrategie, Vergleichssumme
religion: Konfession, Religionszugehörigkeit
ethnicity: ethnische Herkunft
sexual orientation: sexuelle Orientierung
immigration status: Aufenthaltsstatus, Aufenthaltstitel
union membership: Gewerkschaftszugehörigkeit, Parteizugehörigkeit
last four: letzte vier, letzte 4
patient: Patient, Patientin
customer: Kunde, Kundin, Mandant, Klient, Käufer
employee: Mitarbeiter, Arbeitnehmer, Angestellte, Beschäftigte
employee id: Personalnummer, Personal-Nr., Pers.-Nr., Mitarbeiternummer
customer id: Kundennummer, Kunden-Nr., Kd.-Nr., Mitgliedsnummer, Matrikelnummer
person: Person, Bewerber, Antragsteller, Mieter, Gast, Mitglied, Schüler, Versicherte, Ehepartner
person: Versicherungsnehmer, Kontoinhaber, Karteninhaber, Kreditnehmer, Angehörige
contact: Kontakt, Ansprechpartner
emergency contact: Notfallkontakt
user: Benutzer, Nutzer
username: Benutzername, Nutzername
doctor: Arzt, Ärztin, Hausarzt, Therapeut
owner: Inhaber, Vorgesetzte, Sachbearbeiter, Bearbeiter, Anwalt, Autor, Absender, Empfänger, Vater, Mutter
product: Produkt, Artikel, Ware, Marke, Modell, Gerät, Fahrzeug, Tarif
company: Firma, Firmen, Unternehmen, Arbeitgeber, Lieferant, Hersteller, Bank, Filiale, Schule, Krankenkasse
project: Projekt, Aufgabe, Veranstaltung, Kurs, Abteilung, Gruppe, Dienst, Anwendung
file: Datei
server: Server, Rechner, Speicher, Netzwerk, Internet, Datenbank, Tabelle, Spalte, Feld
type: Art, Typ, Format, Kategorie, Klasse, Stufe, Vorlage, Betreff, Währung, Land, Fehlerdiagnose
status: Status, bestätigt, geprüft, verifiziert, erforderlich, vorhanden, gültig
count: Anzahl, Länge, Mindestlänge
range: Band, Spanne, Rahmen, Grenze
rule: Regel, Richtlinie
average: Durchschnitt, durchschnittlich, Mindest, Höchst, Beispiel, Muster
gender: Geschlecht, Familienstand, Staatsangehörigkeit
website: Webseite, Öffnungszeiten
industry: Branche
created: erstellt, geändert, angelegt
price: Preis
quantity: Menge, Bestand
number: Nummer, Nr.
id: ID, Kennung
date: Datum
amount: Betrag, Höhe
value: Wert
description: Beschreibung, Bezeichnung
-: Jahr, Monat, Stunde, jährlich, monatlich, brutto, netto, Grund, Haupt, Neben, Dauer, privat, Wohn, Haus
-: Liefer, Rechnung, aktuell, behandelnd, Fest, Ziel, Haushalt
""",
    cues="""
date_of_birth: geboren, geb.
phone_number: erreichbar, anrufen
address: wohnhaft, wohnt, wohne
""",
    particles="der die das des dem den und von vom für fuer am im in pro Ihr Ihre",
    endings=tuple((ending, "") for ending in "n s e en es er r in innen".split()),
    has_compounds=True,
)
