"""Spanish."""

from agentleak_runtime.detection.learn.vocabulary.language import Language

SPANISH = Language(
    glossary="""
name: nombre
first name: nombre de pila, primer nombre, segundo nombre
last name: apellido
full name: nombre completo, nombre y apellidos
patient name: nombre del paciente
customer name: nombre del cliente
nickname: apodo
date of birth: fecha de nacimiento, fecha nac., f. nacimiento, f. nac., fec. nac., cumpleaños
birth: nacimiento
birthplace: lugar de nacimiento
address: dirección, domicilio
street: calle
city: ciudad, localidad, municipio, población
postcode: código postal, CP, C.P.
phone: teléfono, tfno., tlf., telf., celular, número de móvil
cell: móvil
email: correo, correo electrónico
national id: documento de identidad, cédula, número de identificación
social security: seguridad social, seguro social, NUSS, número de afiliación
tax id: identificación fiscal, CUIT, CUIL
passport: pasaporte
driver license: licencia de conducir, permiso de conducir, carnet de conducir, carné de conducir
health card: tarjeta sanitaria
medical record number: número de historia, NHC
policy number: póliza
credit card: tarjeta de crédito, tarjeta de débito, número de tarjeta
card: tarjeta
account number: número de cuenta, cuenta bancaria, cuenta corriente, CBU
account: cuenta
license plate: matrícula del vehículo, placa del vehículo
biometric: huella dactilar
password: contraseña, clave de acceso
diagnosis: diagnóstico, antecedentes médicos, historial médico, historia clínica
condition: enfermedad, patología, padecimiento, síntoma, tratamiento, antecedente
reason for visit: motivo de consulta, motivo de ingreso
allergy: alergia
lab result: resultado de laboratorio
blood type: grupo sanguíneo, tipo de sangre
disability: discapacidad
medication: medicación, receta médica
drug: medicamento, fármaco
salary: salario, sueldo, remuneración, retribución, líquido a percibir
pay: nómina, paga, finiquito, ingreso, total devengado
income: ingresos anuales, ingresos mensuales, renta anual
account balance: saldo de la cuenta
balance: saldo, ahorro
loan: préstamo, hipoteca, deuda
credit score: puntaje crediticio, puntuación crediticia
criminal record: antecedentes penales, condena
offense: delito
disciplinary: sanción disciplinaria, expediente disciplinario, amonestación
internal note: nota interna, nota confidencial, nota clínica, comentario interno
note: nota, observación
sick leave: baja médica, baja por enfermedad, incapacidad temporal
performance review: evaluación de desempeño
termination reason: motivo de despido
grade: calificación
legal advice: asesoramiento legal, estrategia legal
ethnicity: etnia, origen étnico
sexual orientation: orientación sexual
immigration status: situación migratoria, estatus migratorio
union membership: afiliación sindical, afiliación política
last four: últimos cuatro, últimos 4
patient: paciente
customer: cliente, comprador
employee: empleado, empleada, trabajador
customer id: número de cliente, número de empleado, número de socio, legajo
person: persona, candidato, solicitante, inquilino, asegurado, alumno, estudiante, titular, beneficiario
person: cónyuge, pasajero, huésped
contact: contacto
emergency contact: contacto de emergencia
user: usuario
username: nombre de usuario
doctor: médico, enfermero
owner: responsable, propietario, abogado, autor, remitente, destinatario, padre, madre, jefe
product: producto, artículo, marca, modelo, dispositivo, vehículo
company: empresa, compañía, proveedor, tienda, banco, escuela, comercial
project: proyecto, tarea, servicio, departamento, equipo, grupo, evento, curso
file: archivo, fichero
server: servidor, dominio, tabla, columna, campo
type: tipo, categoría, formato, nivel, asunto, moneda, país
status: estado, verificado, obligatorio, válido
count: longitud
range: rango, banda
rule: regla, política
average: salario medio, salario mínimo, salario promedio, sueldo medio, sueldo promedio, ejemplo
gender: sexo, edad, nacionalidad, estado civil
website: sitio web, horario
industry: razón social
created: fecha de creación, creado, actualizado
price: precio
quantity: cantidad, existencias
number: número, nº, núm., nro.
id: id, identificador
code: código
date: fecha
amount: importe, monto
value: valor
description: descripción
-: bruto, neto, anual, mensual, actual
""",
    cues="""
date_of_birth: nacido, nacida, nació, nací
phone_number: llamar, llame, llámame
address: vive en, vivo en, domiciliado en, domiciliada en, reside en
""",
    particles="de del la el los las y a en por su",
    endings=(("s", ""), ("es", "")),
)
