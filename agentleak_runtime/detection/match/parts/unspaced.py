"""Works out the telling parts of a Chinese, Japanese or Korean value, in which no spaces mark the words."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.match.parts import common

_HAN, _KATAKANA = "\u3400-\u9fff々\uac00-\ud7a3", "\u30a1-\u30fa\u30fc"
SCRIPT = lazy_regex(f"[{_HAN}{_KATAKANA}\u3041-\u3096]+")
_TITLES = ("先生", "女士", "小姐")
_TERM = lazy_regex(f"([{_HAN}]{{2,}})|[{_KATAKANA}]{{3,}}")
# A qualifier such as "chronic" ends in 性. The others are "disease", "pain", "tablet" and the like.
_GENERAL = lazy_regex(
    f"[{_HAN}]{{1,2}}性|[型期片錠]|疾病|疾患|症候群|综合[征症]|障害|障碍|疼痛|感染|治[疗療]|患者|[诊診]断|[检検][查査]"
    "|[轻軽中重]度|胶囊|カプセル|注射液?|口服|[每毎]日|缓释"
)
_REGIONS = lazy_regex(f"(?:[{_HAN}]{{1,5}}?(?:[省市区县県]|(?<=東京)都|(?<=北海)道|(?<=京都|大阪)府)){{0,4}}")
_PLACE = lazy_regex(
    rf"([{_HAN}{_KATAKANA}\u3041-\u3096]{{3,}}?)(?:[一二三四五六七八九十]丁目|\d+[号號]?|\Z|\s)"
)


def of_a_name(text: str) -> Iterator[str]:
    """Yield the given name, a surname of two characters or more, and a shorter one before a title."""
    words = SCRIPT.findall(text)
    if len(words) == 1 and 2 <= len(name := words[0]) <= 5:
        cut = 1 if len(name) < 4 else 2
        words = [name[:cut], name[cut:]]
        yield from (name[:cut] + title for title in _TITLES)
    yield from (word for word in words if len(word) > 1 and word not in common.UNSPACED_NAMES)


def of_a_term(text: str) -> Iterator[str]:
    """Yield a word in katakana whole, and any three characters in a row of other words."""
    if len(text) > 40:  # a sentence, most of which is ordinary words
        return
    for term in _TERM.finditer(_GENERAL.sub(" ", text)):
        yield term[0]
        if word := term[1]:
            yield from (word[start : start + 3] for start in range(len(word) - 2))
            if word[-1] in "癌瘤疮瘡":  # "lung cancer" and "lupus" have only two
                yield word[-2:]


def of_an_address(text: str) -> Iterator[str]:
    """Yield the street or the quarter, which follows the province, the city and the district."""
    first = SCRIPT.search(text)
    regions = _REGIONS.match(text, first.start()) if first else None
    if regions and (place := _PLACE.match(text, regions.end())):
        yield from (place[0], place[1])
