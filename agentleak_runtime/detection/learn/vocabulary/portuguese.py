"""Portuguese."""

from agentleak_runtime.detection.learn.vocabulary.language import Language

PORTUGUESE = Language(
    glossary="""
name: nome
first name: primeiro nome, nome próprio
last name: sobrenome, último nome
full name: nome completo, nome social, nome da mãe
patient name: nome do paciente
customer name: nome do cliente
nickname: apelido, alcunha
date of birth: data de nascimento, data nasc., dt. nasc., dt. nascimento
birth: nascimento
birthplace: naturalidade, local de nascimento
address: endereço, morada, logradouro
road: rua
city: cidade, município, localidade, bairro
postcode: CEP, código postal
phone: telefone, telemóvel, celular
cell: fone
national id: cartão de cidadão, carteira de identidade, número do RG, bilhete de identidade
social security: segurança social, NISS, PIS/PASEP, número do PIS
tax id: número de contribuinte
passport: passaporte
driver license: CNH, carta de condução, carteira de motorista
health card: cartão SUS, cartão nacional de saúde, número de utente, carteirinha
medical record: prontuário
policy number: apólice
credit card: cartão de crédito, cartão de débito, número do cartão
card: cartão
account number: número da conta, conta bancária, conta corrente, chave Pix
account: conta
license plate: placa do veículo
biometric: impressão digital
password: senha, palavra-passe
diagnosis: diagnóstico, histórico médico, queixa principal, hipótese diagnóstica
condition: doença, sintoma, tratamento
reason for visit: motivo da consulta
allergy: alergia
lab result: resultado do exame
blood type: tipo sanguíneo
disability: deficiência
medication: medicação, prescrição
drug: medicamento, remédio
salary: salário, remuneração, vencimento base
pay: ordenado, renda, rendimento, líquido a receber
income: renda mensal, renda anual, renda familiar, rendimento anual
account balance: saldo da conta
balance: saldo, poupança
loan: empréstimo, financiamento, dívida
credit score: score de crédito
criminal record: antecedentes criminais, registo criminal
disciplinary: processo disciplinar, medida disciplinar
internal note: nota interna, nota confidencial, observação interna
note: nota, observação, observações, anotação, anotações
sick leave: atestado médico, licença médica, baixa médica, motivo do afastamento
performance review: avaliação de desempenho
termination reason: motivo da demissão, motivo do desligamento
legal advice: parecer jurídico
religion: religião
ethnicity: etnia, raça/cor
sexual orientation: orientação sexual
union membership: filiação sindical, filiação partidária
last four: últimos quatro
patient: paciente, utente, doente
customer: cliente
employee: funcionário, funcionária, colaborador, empregado
customer id: número do cliente, código do cliente
person: pessoa, candidato, inquilino, segurado, aluno, titular, beneficiário, cônjuge, passageiro, hóspede
contact: contato
emergency contact: contato de emergência, contacto de emergência
user: usuário, utilizador
username: nome de usuário, nome de utilizador
doctor: médico, enfermeiro
owner: responsável, proprietário, advogado, autor, remetente, destinatário, gestor, pai, mãe
product: produto, artigo, marca, modelo, dispositivo, veículo
company: empresa, fornecedor, loja, banco, escola, fantasia
project: projeto, tarefa, serviço, departamento, equipe, grupo, evento, curso
file: arquivo, ficheiro
server: servidor, rede, domínio, tabela, coluna, campo
type: tipo, categoria, formato, nível, assunto, moeda, país
status: estado, situação, verificado, obrigatório, válido
count: tamanho
range: faixa
rule: regra, política
average: salário médio, salário mínimo, exemplo
gender: sexo, idade, nacionalidade, estado civil
website: horário
industry: razão social, CNPJ
created: data de criação, criado, atualizado
price: preço
quantity: quantidade, estoque
number: número, nº
id: id
code: código
date: data
value: valor
description: descrição
-: bruto, líquido, anual, mensal, atual
""",
    cues="""
date_of_birth: nascido, nascida, nasceu, nasci
phone_number: ligue, ligar
address: mora na, mora no, mora em, moro na, residente na, residente em
""",
    particles="de do da dos das e a o em seu sua",
    endings=(("s", ""), ("es", "")),
)
