"""French."""

from agentleak_runtime.detection.learn.vocabulary.language import Language

FRENCH = Language(
    glossary="""
name: nom
first name: prénom
last name: nom de famille, nom de naissance, nom de jeune fille, nom d'usage, patronyme
full name: nom complet, nom et prénom
patient name: nom du patient
customer name: nom du client
nickname: surnom
date of birth: date de naissance, date naiss., né le, née le, né(e) le, DDN
birth: naissance
birthplace: lieu de naissance
address: adresse, domicile
road: rue, voie
city: ville, commune, localité
postcode: code postal, CP
phone: téléphone, numéro de portable
tel: tél.
cell: portable
email: courriel, mél, mail
national id: carte d'identité, pièce d'identité, CNI, titre de séjour, registre national
social security: sécurité sociale, numéro de sécu, n° de sécu, n° SS, numéro AVS
social insurance: assurance sociale
tax id: numéro fiscal, identifiant fiscal
passport: passeport
driver license: permis de conduire, numéro de permis
health insurance: carte vitale, assurance maladie, numéro d'assuré, numéro de mutuelle
medical record: dossier médical
policy number: numéro de police
credit card: carte bancaire, carte de crédit, numéro de carte
cvv: cryptogramme
account number: numéro de compte, n° de compte, compte bancaire, coordonnées bancaires
account: compte, RIB
license plate: plaque d'immatriculation
biometric: empreinte digitale
password: mot de passe, mdp
pin: code secret, code confidentiel
diagnosis: antécédents médicaux, diagnostic principal, diagnostic médical
condition: diagnostic, antécédent, pathologie, maladie, symptôme, traitement
reason for visit: motif de consultation, motif d'hospitalisation
allergy: allergie
lab result: résultat d'analyse
blood type: groupe sanguin
disability: invalidité
medication: traitement en cours, médication
drug: médicament, ordonnance, posologie
salary: salaire, rémunération, net imposable
pay: paie, net à payer, indemnité, taux horaire, revenu
income: revenu annuel, revenu mensuel, revenu fiscal
account balance: solde du compte
balance: solde, épargne
loan: prêt, emprunt, dette
credit score: cote de crédit
criminal record: casier judiciaire, condamnation
offense: infraction
disciplinary: sanction disciplinaire
internal note: note interne, note confidentielle, note clinique, commentaire interne
note: remarque
sick leave: arrêt maladie, arrêt de travail, congé maladie, motif d'absence
performance review: entretien annuel, évaluation annuelle
termination reason: motif de licenciement, motif de départ
legal advice: avis juridique
ethnicity: origine ethnique
sexual orientation: orientation sexuelle
union membership: appartenance syndicale, opinion politique
last four: quatre derniers chiffres, 4 derniers chiffres
patient: patient
customer: client, acheteur
employee: salarié, employé, collaborateur
customer id: numéro client, n° client, matricule, numéro d'adhérent, IPP
person: personne, candidat, locataire, assuré, adhérent, élève, étudiant, titulaire, bénéficiaire, conjoint
person: emprunteur, passager
emergency contact: contact d'urgence, personne à prévenir
user: utilisateur
username: nom d'utilisateur
doctor: médecin, praticien, infirmier
owner: responsable, propriétaire, avocat, auteur, expéditeur, destinataire, père, mère
product: produit, article, marque, modèle, appareil, véhicule
company: société, entreprise, employeur, fournisseur, magasin, banque, établissement, école
project: projet, tâche, service, équipe, groupe, événement
file: fichier
server: serveur, réseau, hôte, domaine, colonne, champ
type: type, catégorie, niveau, objet, devise, pays
status: statut, état, vérifié, obligatoire, valide
count: nombre, longueur
range: fourchette, tranche, grille
rule: règle, politique
average: salaire moyen, salaire minimum, salaire médian, revenu moyen, exemple
gender: sexe, nationalité, civilité
website: site web, horaires
industry: secteur, SIRET
created: date de création, créé le, modifié le
price: prix
quantity: quantité
number: numéro, n°
id: id, identifiant
date: date
amount: montant
value: valeur
description: libellé
-: brut, net, annuel, mensuel, traitant, actuel
""",
    cues="""
phone_number: joignable, appelez, appeler, joindre
address: habite, domicilié, domiciliée, demeurant, réside
""",
    particles="de du des d la le les l et à au en votre",
    endings=(("s", ""), ("e", ""), ("es", ""), ("x", "")),
)
