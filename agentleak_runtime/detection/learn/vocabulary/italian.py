"""Italian."""

from agentleak_runtime.detection.learn.vocabulary.language import Language

ITALIAN = Language(
    glossary="""
name: nome
last name: cognome
full name: nome completo, nome e cognome, nominativo
patient name: nome del paziente
customer name: nome del cliente
nickname: soprannome
date of birth: data di nascita, nato il, nata il, nato/a il
birth: nascita
birthplace: luogo di nascita, comune di nascita
address: indirizzo, residenza, domicilio
city: città, comune, località
postcode: CAP, codice postale
phone: telefono, cellulare, recapito telefonico
email: posta elettronica
national id: codice fiscale, cod. fiscale, cod. fisc., carta d'identità, permesso di soggiorno
social security: matricola INPS
passport: passaporto
driver license: patente di guida, numero di patente
health card: tessera sanitaria
medical record: cartella clinica
policy number: polizza
credit card: carta di credito, numero di carta
account number: numero di conto, conto corrente, coordinate bancarie
account: conto
license plate: targa del veicolo, numero di targa
biometric: impronta digitale
password: parola d'ordine
diagnosis: diagnosi, anamnesi
condition: patologia, malattia, sintomo, terapia, referto
reason for visit: motivo della visita, motivo del ricovero
allergy: allergia
lab result: esito degli esami
blood type: gruppo sanguigno
disability: disabilità, invalidità
medication: terapia farmacologica, terapia in corso, prescrizione medica
drug: farmaco, medicinale
salary: stipendio, retribuzione, salario, netto in busta
pay: RAL, paga, compenso, TFR
income: reddito, ISEE
account balance: saldo del conto
balance: saldo, risparmio
loan: prestito, mutuo, debito
credit score: merito creditizio
criminal record: precedenti penali, casellario giudiziale, condanna
offense: reato
disciplinary: provvedimento disciplinare, sanzione disciplinare
internal note: nota interna, note interne, nota riservata, note riservate, note cliniche
note: nota, annotazione, osservazione
sick leave: congedo per malattia, motivo dell'assenza
performance review: valutazione delle prestazioni
termination reason: motivo del licenziamento
legal advice: parere legale
religion: religione
ethnicity: etnia, origine etnica
sexual orientation: orientamento sessuale
union membership: iscrizione sindacale
last four: ultime quattro, ultime 4
patient: paziente, assistito
customer: cliente, acquirente
employee: dipendente, lavoratore
customer id: codice cliente, numero cliente, matricola
person: persona, candidato, richiedente, inquilino, assicurato, studente, intestatario, titolare, coniuge
person: beneficiario, passeggero, ospite
contact: contatto, referente
emergency contact: contatto di emergenza
user: utente
username: nome utente
doctor: medico, infermiere
owner: responsabile, proprietario, avvocato, autore, mittente, destinatario, padre, madre
product: prodotto, articolo, marca, modello, dispositivo, veicolo
company: azienda, società, ditta, fornitore, negozio, banca, scuola
project: progetto, attività, servizio, reparto, gruppo, evento, corso
file: file
server: server, rete, dominio, tabella, colonna, campo
type: tipo, tipologia, categoria, formato, livello, oggetto, valuta, paese
status: stato, verificato, obbligatorio, valido
count: lunghezza
range: fascia
rule: regola
average: stipendio medio, salario minimo, retribuzione media, reddito medio, esempio
gender: sesso, nazionalità, stato civile
website: sito web, orari
industry: ragione sociale, partita IVA
created: data di creazione, creato, aggiornato
price: prezzo
quantity: quantità
number: numero
id: id, identificativo
code: codice
date: data
amount: importo
value: valore
description: descrizione
-: lordo, lorda, netto, annuo, annua, annuale, mensile, curante, attuale
""",
    cues="""
date_of_birth: nato a, nata a
phone_number: chiamare, chiamami
address: abita in, abito in, residente in, vive in
""",
    particles="di del della dell dei degli delle d il la lo e in per",
    endings=(("i", "o"), ("i", "e"), ("i", "io"), ("e", "a")),
)
