"""English as databases write it: abbreviated, as in `brth_dt`, or run together, as in `mobilephone`."""

from agentleak_runtime.detection.learn.vocabulary import english
from agentleak_runtime.detection.learn.vocabulary.language import Language

_ABBREVIATIONS = """
name: nm, nme
first name: fst nm, frst nm, f name, first nm
last name: lst nm, l name, last nm
patient name: pt nm, pt name, pat nm, pat name
patient id: pt id, pat id
employee name: e name
employee id: emp no, emp nbr, emp num
customer id: cust no, cust nbr, cust num
birth date: brth dt, bth dt, birth dt, bdate, bday
birth: brth
date: dt, dte
patient: ptnt
employee: emp, empl
customer: cust
member: mbr
address: addr, adr
line: ln
phone: phn, ph no, ph num, ph nbr, mob no, phno
email: eml
pay: sal
salary: emp sal, ann sal, annual sal, base sal, sal amt, slry
balance: bal
amount: amt
account: acnt
dx: diag
description: desc, dsc, descr
code: cd
type: typ
flag: flg, ind
count: cnt
product: prd
department: dept
postcode: pstl cd, zip cd
"""
# The words that a name may be run together from.
_PIECES = """name first last middle full given family nick real display home work office business mobile cell
    other primary mailing billing shipping postal street address line city phone telephone fax email number
    nbr num id date birth annual monthly base gross net salary income pay acct account bank balance card code
    diagnosis medication note emergency max min avg type status""".split()

SHORTHAND = Language(
    glossary=_ABBREVIATIONS + "\n".join(f"{word}: {word}" for word in (*_PIECES, *english.PEOPLE)),
    has_compounds=True,
)
