"""What the name of a label or segment stands for, read as a phrase. Imports no NumPy."""

import re
import unicodedata
from enum import StrEnum


class TissueMeaning(StrEnum):
    """What a label stands for, spelled as in a stated scheme.

    `CORE` and `WHOLE` stand for as much of their region as no other label has. The last four
    describe names only: a tumor of no stated tissue, a tumor in words that leave its tissue in
    doubt, something that is no tumor, and a placeholder such as "Segment_1".
    """

    NECROSIS = "necrosis"
    NON_ENHANCING = "non-enhancing"
    ENHANCING = "enhancing"
    EDEMA = "edema"
    CYST = "cyst"
    CAVITY = "cavity"
    CORE = "core"
    WHOLE = "whole"
    BACKGROUND = "background"
    IGNORE = "ignore"
    TUMOR = "tumor"
    UNCLEAR = "unclear"
    OTHER = "other"
    UNNAMED = "unnamed"


_MAX_CHARACTERS = 200
# The patterns stay text: `re` compiles each on first use, which most runs never come to.
_NOT = r"(?:non|not|no|un|nicht|nao|niet|sans|sin|senza|sem|ohne|without|w o|lacking|absent)"
_CONTRAST = r"(?:contrast\w*|kontrast(?:mittel)?|km|gadolinium|gado?|gd|t1c?|prise de|prenant le)"
_ENHANCING = (
    r"(?:enhanc\w*|\benh\b|anreicher\w*|aufnehm\w*|aufnahme|rehauss\w*|real[cz]\w*|capta\w*"
    r"|aankleur\w*|(?:prise de|prenant le) contraste|\bce\b)"
)
_TUMOR = (
    r"tumou?r|tumeur|lesi(?:on|e)|lasion|lesao|neoplas|glio(?!s|t)|metasta|cancer|cytom|blastom|noma\b"
    r"|mening[ei]om|lymphom|ependymom|pharyngiom|recurren|re[czs]idiv"
    r"|\b(?:mass[ae]?|mets?|gbm|[lh]gg)\d*\b|\bp?gtv|肿瘤|腫瘍|опухол"
)
# In this order; each takes its words out of the phrase.
_TERMS = (
    (r"\bsnfh\b|surrounding non ?enhancing(?: t2)?(?: flair)?", TissueMeaning.EDEMA),
    (
        rf"\b{_NOT} ?(?:{_CONTRAST} ?)*(?:{_ENHANCING}|enh\b|contrast\w*|ce\b)"
        r"|\b(?:netc?|ncet|nec?t)\b|(?<=tumor )ne$|^ne(?= tumou?r)|(?:非|无|不)(?:增强|强化|造影)",
        TissueMeaning.NON_ENHANCING,
    ),
    (rf"{_ENHANCING}|\bc?et\b|增强|强化|造影", TissueMeaning.ENHANCING),
    (r"ne[ck]ro\w*|\b(?:ncr|nec)\b|坏死|壊死|некро\w*", TissueMeaning.NECROSIS),
    (r"o?edem\w*|\bodem\w*|odem\b|oedeem|\bed\b|水肿|浮腫|отек", TissueMeaning.EDEMA),
    (r"[ckz][yi]st(?!ern)\w*|quist\w*|\bcc\b", TissueMeaning.CYST),
    (
        r"cavi(?:ty|ties|te|dad|dade|ta)\b|hohle|holte|\brc\b|(?:tumou?r|surgical|operative) ?bett?"
        r"|(?:tumou?r|surgical|operative|resection) ?bed|lit (?:tumoral|operatoire)|lecho \w+"
        r"|^(?:resection|resektion|resected)(?: (?:area|zone|site|volume|region))?$",
        TissueMeaning.CAVITY,
    ),
    (r"(?:\b|tumou?r)(?:core|kern)\b|\b(?:tc|noyau|nucleo)\b", TissueMeaning.CORE),
    (
        r"(?:whole|entire|complete|total|gesamt\w*?) ?(?:tumou?r|lesion)|^whole$|\bwt\b|flair"
        r"|\bt2 ?(?:hyper|abnormal|signal)\w*|tum\w+ (?:entiere|totale?|completo)",
        TissueMeaning.WHOLE,
    ),
)
# What follows these words says where or when, or what is left out: it is not what is labeled.
_CLAUSE = (
    r" (?:after|before|following|around|surrounding|near|adjacent|next to|beside|along|at|in|on"
    r"|inside|within|outside|nach|um|apres|autour|tras|dopo|apos"
    r"|(?P<minus>without|w o|excluding|excl|except|minus|ohne|sans|sin|senza|sem)) "
)
_TIMING = r"\b(?:pre|post|peri|un|non|not) ?(?:rese[ck]t|cavit)\w*"
_DENIED_NECROSIS = r"\bnon ?necrotic (?=enhanc)"
_CONJUNCTION = r"[/+&,]|\b(?:and|or|with|plus|including|incl|und|oder|mit|ou|y|e)\b"
_DOUBT = (
    rf"\b(?:{_NOT}|resected|radiation|radio|margins?|peri ?(?:tumou?r|lesion)\w*)\b|\d ?[mc]m\b"
    r"|\b(?:negative|free|lack\w*|absence|never|previously|formerly|minimally|hypo|iso)\b"
    r"|\b(?:excluded|removed|subtracted)\b"
)
# Planning makes these from a tumor: it is grown, hollowed, or cut out of something else.
_DERIVED = (
    r"(?:\b|gtv[pn]?\d*)(?:exp|expan(?:ded|sion)|ext|exten(?:ded|sion)|dil|dilat\w+|grown|marg"
    r"|marg[ei]\w{0,3}|shell|opti?|avoid\w*|b?box|mirror\w*|prv)\d*\b|saum\b|\bp ?gtv"
    r"|(?:gtv|tumou?r|lesion)\d* ?(?:\+|plus) ?(?:[\d.]|m?$)"
    r"|gtv[pn]?\d* ?(?:ring|wall|rand)\d*\b|\b(?:ring|wall) ?gtv|(?:\bless|\bsub|minus) ?gtv"
    r"|^(?!(?:t[12]\w*|flair|mri?|ct|pet|[lr]t?|left|right|\d+|o?edema) ?[-\u2013])(?!gtv)"
    r"[^-\u2013]+[-\u2013] ?gtv"
)
_BODY_CAVITY = r"(?:nasal|\boral|buccal|cranial|tympanic|sinus|\bair)e?"
_NO_TUMOR = (
    rf"\b{_NOT} ?(?:tumou?r|lesion|neoplas)|(?:tumou?r|lesion) ?fre[ei]|\b(?:[pci]tv|prv|oar)"
    r"|(?:planning|clinical) (?:target|tumou?r vol)|\b[pci] t v\b"
    r"|\b(?:stroke|infarct|ischa?emi|sclerosis|ms lesion|wmh)"
    rf"|white matter (?:lesion|hyper)|{_BODY_CAVITY} ?cavit|cavit\w+ {_BODY_CAVITY}\b"
    r"|(?:arachnoid|pineal|colloid|plexus) cyst"
)
_ANATOMY = (
    r"ventri[ckq]|hippo[ck]amp|thalam|amygdal|caudat|putamen|pallid|cerebell|cerebr|cortex|callos"
    r"|brain|hirn|cerveau|matter|skull|scalp|bone|skin|vessel|arter|sinus|nerv|chiasm|cochlea|lobe"
    r"|pituitar|hypophys|spinal|medulla|tract|plexus|cistern|ha?emorrhag|ha?ematom|liquor|orbit"
    r"|parenchym|ganglia|striat|insula|fornix|optic|parotid|electrode|atlas|microbleed"
    r"|\b(?:liver|lungs?|kidneys?|icv|cst|nawm|cord)\b"
    r"|healthy|\bnormal\b|\b(?:csf|[wg]m|eyes?|lens|pons|veins?|head|body|external|air|dura|falx)\b"
)
_PLACEHOLDER = (
    r"(?:(?:new|my|manual|auto|binary|final|segment(?:ation)?|seg|label(?:map)?|class|mask|roi|voi"
    r"|region|structure|tissue|object|foreground|untitled|unnamed|none|value))+"
)


def meanings_of(name: str) -> tuple[TissueMeaning, ...]:
    """Return what a name stands for: one meaning, the tissues that it joins, or none if unknown."""
    text = _plain_text(name)
    # "GTV+cavity" joins two things, where "GTV cavity" names one.
    text = re.sub(r"^(?:gtv|tumou?r) ?[+&] ?(?=[a-z]{3})", "tumor and ", text)
    text = re.sub(r"[+&] ?(?=gtv|tumou?r)", " and ", text)
    words = re.sub(r"[\W_]+", " ", text).strip()
    if re.fullmatch(r"background(?: mask)?|bg|clear label|hintergrund|fondo?", words):
        return (TissueMeaning.BACKGROUND,)
    if re.fullmatch(r"ignored?(?: label)?", words):
        return (TissueMeaning.IGNORE,)
    if _is_placeholder(words):
        return (TissueMeaning.UNNAMED,)
    # "Tumor without enhancement" describes the tumor, and leaves nothing out of it.
    words = re.sub(rf"\b(?:with )?{_NOT} (?=(?:{_CONTRAST} ?)*{_ENHANCING})", "non ", words)
    words = re.sub(_DENIED_NECROSIS, "", words)
    clause = re.search(_CLAUSE, words)
    head = words[: clause.start()] if clause else words
    if re.search(_NO_TUMOR, head):
        # "Edema (not tumor)" is still of the whole tumor, as it is scored.
        return (TissueMeaning.UNCLEAR if re.match("o?edem", head) else TissueMeaning.OTHER,)
    found, rest = _tissues_in(
        re.sub(_TIMING, " ", head), joined=bool(re.search(_CONJUNCTION, text))
    )
    is_region = not set(found) - {TissueMeaning.CORE, TissueMeaning.WHOLE}
    if not found and not re.search(_TUMOR, head):
        if re.search(_DOUBT, rest) and re.search(_TUMOR, words):
            return (TissueMeaning.UNCLEAR,)
        return (TissueMeaning.OTHER,) if re.search(_ANATOMY, head) else ()
    if found and re.search(_ANATOMY, rest) and not re.search("brain|cerebr|hirn", rest):
        # "Enhancing vessels", but not "enhancing thalamic tumor".
        found = (
            found
            if re.search(_TUMOR, head) or TissueMeaning.EDEMA in found
            else [TissueMeaning.UNCLEAR]
        )
    if found == [TissueMeaning.CYST] and re.search(r"cystic (?:tumou?r|lesion|mass)$", head):
        return (TissueMeaning.UNCLEAR,)  # all of a tumor that has a cyst, or the cyst alone
    if found == [TissueMeaning.EDEMA]:
        rest = re.sub(r"\bperi ?\w+", " ", rest)
    is_partial = is_region and clause and clause["minus"]
    adds_unknown = not found and re.match("tumor and +(?!gtv|tumo)", text)
    if is_partial or adds_unknown or re.search(_DOUBT, rest) or re.search(_DERIVED, text):
        return (TissueMeaning.UNCLEAR,)
    return tuple(found) or (TissueMeaning.TUMOR,)


def names_tumor(name: str) -> bool:
    """Check whether a name denotes all of a tumor or a lesion, and not one tissue of it."""
    return meanings_of(name) in ((TissueMeaning.TUMOR,), (TissueMeaning.WHOLE,))


def _is_placeholder(words: str) -> bool:
    return all(re.fullmatch(_PLACEHOLDER, word) for word in re.findall(r"[^\W\d]+", words))


def _plain_text(name: str) -> str:
    """Lower a name, without accents, and with the words of camel case apart."""
    text = re.sub(r"(?<=\w) et (?=\w)", " and ", name[:_MAX_CHARACTERS].replace("œ", "oe"))
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).replace("Œ", "Oe").replace("_", " ")
    letters = unicodedata.normalize("NFKD", text)
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).lower()


def _tissues_in(phrase: str, *, joined: bool) -> tuple[list[TissueMeaning], str]:
    """List the tissues of a phrase in their order, and return the words that are left.

    Unless they are `joined` by a conjunction, one describes the other, as in "necrotic core".
    """
    places: dict[TissueMeaning, int] = {}
    rest = phrase
    for pattern, meaning in _TERMS:
        if term := re.search(pattern, rest):
            places[meaning] = term.start()
            rest = re.sub(pattern, lambda words: " " * len(words[0]), rest)
    found = sorted(places, key=places.__getitem__)
    is_with_tumor = re.search(r"\b(?:and|plus) (?:gtv|tumou?r)", rest)
    if TissueMeaning.CAVITY in found and (len(found) > 1 or is_with_tumor):
        return [TissueMeaning.UNCLEAR], rest
    if set(found) == {TissueMeaning.NON_ENHANCING, TissueMeaning.WHOLE}:
        return [TissueMeaning.WHOLE], rest
    if set(found) == {TissueMeaning.NON_ENHANCING, TissueMeaning.CORE} or re.search(
        r"\bnetc\b", phrase
    ):
        # BraTS calls all of the core that does not enhance so.
        found = [one for one in found if one is not TissueMeaning.CORE]
        found = list(dict.fromkeys([*found, TissueMeaning.NECROSIS]))
        joined = True
    if joined and found == [TissueMeaning.EDEMA] and re.search(r"\b(?:tumou?r|lesion)\b", rest):
        return [TissueMeaning.WHOLE], rest
    if found and re.match(r"tumou?r (?:and|plus|including|with (?!enhanc|non))", phrase):
        return [TissueMeaning.UNCLEAR], rest
    if joined and set(found) == {TissueMeaning.CORE, TissueMeaning.EDEMA}:
        return [TissueMeaning.WHOLE], rest
    is_listed = len(found) > 2 or re.search(r"\b(?:incl\w*|with|and)\b", phrase)
    if is_listed and found[:1] in ([TissueMeaning.CORE], [TissueMeaning.WHOLE]):
        # A region, followed by the tissues that it has.
        return [TissueMeaning.WHOLE] if TissueMeaning.EDEMA in found else found[:1], rest
    found = [one for one in found if one not in (TissueMeaning.CORE, TissueMeaning.WHOLE)] or found
    if TissueMeaning.NECROSIS in found and TissueMeaning.CYST in found:
        found.remove(TissueMeaning.CYST)
    if len(found) > 1 and not joined:
        if set(found) == {TissueMeaning.NON_ENHANCING, TissueMeaning.NECROSIS}:
            return found, rest
        found = [one for one in found if one is not TissueMeaning.NON_ENHANCING]
        if len(found) > 1 or found == [TissueMeaning.ENHANCING]:
            return [TissueMeaning.UNCLEAR], rest
    return found, rest
