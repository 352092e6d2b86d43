"""Text that stands where a value could, and is none: masks, placeholders and words such as "unknown"."""

import re

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.normalize.folding import fold, spaced

_BLANK = re.compile(
    r"""(?ix) \{\{?[\w .:!-]*\}\}? | \$\{[^}]*\} | (?-i:\$[A-Z_]+) | <[a-z_ .:/-]*> | \[[a-z_ .:/-]*\]
    | %(?:\(\w+\))?[sd] | [*~x\#0._/\ -]*+ | n/a | nan | (?:your|example|insert|enter)[_-][a-z_-]+
    | your\ [a-z\ ]+\ here | [a-z_-]{0,8}?(?:x{4,}+|\*{3,}+|\.\.\.)"""
)
_MASK = lazy_regex(r"[*~xX#0._/ -]*+|\{\{? ?[a-z_]+ ?\}\}?")
_DIGIT = re.compile(r"\d")

_NO_VALUE = """
    none,null,nil,no,yes,true,false,unknown,undefined,pending,normal,string,str,required,optional,
    redacted,hidden,tbd,not set,not provided,not available,not applicable,not specified,none known,
    none reported,prefer not to say,declined to answer,no known allergies,
    nkda,confidential,withheld,no known drug allergies,not stated,not given,not recorded,
    keine,kein,nein,ja,unbekannt,keine Angabe,keine Angaben,k. A.,nicht bekannt,keine bekannt,nicht angegeben,
    keine bekannten Allergien,entfällt,ohne Befund,o. B.,unauffällig,
    aucun,aucune,néant,non,oui,inconnu,inconnue,non renseigné,non renseignée,sans objet,aucune connue,RAS,
    ninguno,ninguna,sí,desconocido,desconocida,no aplica,no consta,sin datos,no disponible,ninguna conocida,
    sin alergias conocidas,nenhum,nenhuma,não,sim,desconhecido,não informado,não se aplica,nada consta,
    nessuno,nessuna,sconosciuto,non disponibile,non specificato,non indicato,nessuna nota,
    geen,nee,onbekend,n.v.t.,niet van toepassing,niet bekend,geen bekend,нет,неизвестно,
    无,無,暂无,暫無,没有,沒有,未知,不详,不詳,未填写,未填寫,未提供,不适用,不適用,正常,保密,否认,无异常,无特殊,
    なし,無し,特になし,該当なし,異常なし,不明,未設定,未登録,未入力,非公開,あり,はい,いいえ"""
# Each is folded and in lower case, with one space between its words.
NO_VALUE = frozenset(" ".join(spaced(phrase).split()) for phrase in fold(_NO_VALUE).split(","))


def is_blank(text: str) -> bool:
    """Whether this is empty, a mask or a template's placeholder."""
    return len(text) < 80 and not "1" <= text[-1:] <= "9" and _BLANK.fullmatch(text) is not None


def is_mask(text: str) -> bool:
    """Whether a declared value is a mask. This is narrower than `is_blank`, since it was declared."""
    return _MASK.fullmatch(text) is not None


def count_digits(text: str) -> int:
    return len(_DIGIT.findall(text))
