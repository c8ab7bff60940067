"""What testperanto's voiceboxes say for a code and its features. `STEM` stands for the invented stem."""

from collections.abc import Callable, Mapping

STEM = "\0"
_PERSONS = {
    (person, count): 3 * k + int(person) - 1 for k, count in enumerate(("sng", "plu")) for person in "123"
}
_DEFAULTS = {"POLARITY": "pos", "VOICE": "active", "GENDER": "m"}
_OLD_TENSES = {"present": "present_simple", "perfect": "past_simple"}

SYLLABLES = {
    "en": "ba bel blo bri ca cor da dri fen flo ga glim ha kel la mer mo nim pa plo rin sa tho tri vel win",
    "de": "bach berg blum brau dorf feld gast hand holz kamm lauf licht mal mond ring sand spiel tal wald zug",
    "fr": "bal bour cham clair dor fin gal jour lac mar mon par pol quin ral sal tour val ver voil",
    "jp": "ka ki ku ko sa shi su ta chi to na ni no ha hi ma mi mo ya yu ra ri ro wa",
    "na": "a ca chi co cua hui ma mi na pa po qui ta te tla to tza xi xo ya",
}
PREPOSITIONS = {
    "en": "of in to for with on at from by about over under near behind beside without among across against "
    "beyond after before around through within along toward",
    "de": "in an zu auf mit von für aus bei vor nach über ohne durch unter gegen",
    "fr": "de à en dans pour sur avec par sans sous chez vers entre contre avant après",
    "jp": "no ni de to e kara made yori",
}


class Unvoiced(Exception):
    """A feature that is needed and has no value, or has one that means nothing."""

    def __init__(self, feature: str, value: str | None) -> None:
        self.feature, self.value = feature, value


class Features:
    """A call's features, which notes those that are read."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = {**_DEFAULTS, **values}
        if "SUBJECT" in values:
            self.values = (
                dict(zip(("PERSON", "COUNT"), values["SUBJECT"].split("."), strict=False)) | self.values
            )

    def pick(self, feature: str, **forms: str) -> str:
        value = self.values.get(feature)
        if (key := _OLD_TENSES.get(value or "", value)) not in forms:
            raise Unvoiced(feature, value)
        return forms[key]

    def has(self, feature: str, value: str, *others: str) -> bool:
        return self.pick(feature, **{each: each for each in (value, *others)}) == value

    def by_person(self, forms: str, feature: str = "") -> str:
        """Return one of six forms, where `-` is none: for the subject, or for a feature such as `3.sng`."""
        if feature:
            person, _, count = self.values.get(feature, "").partition(".")
            if (person, count) not in _PERSONS:
                raise Unvoiced(feature, self.values.get(feature))
        else:
            person, count = (
                self.pick("PERSON", **{k: k for k in "123"}),
                self.pick("COUNT", sng="sng", plu="plu"),
            )
        return forms.split()[_PERSONS[person, count]].strip("-")

    @property
    def past(self) -> bool:
        return self.has("TENSE", "past_simple", "present_simple")

    @property
    def negative(self) -> bool:
        return self.has("POLARITY", "neg", "pos")

    @property
    def passive(self) -> bool:
        return self.has("VOICE", "passive", "active")

    @property
    def infinitive(self) -> bool:
        return self.values.get("COUNT") == "inf"


def _english_verb(f: Features) -> str:
    stem, negation = f"{STEM}ize", "not" * f.negative
    if f.infinitive:
        return f"to have {stem}d" if f.past else f"to {stem}"
    if f.passive:
        finite = f.by_person("was were was were were were" if f.past else "am are is are are are")
        return f"{finite} {negation} {stem}d"
    if f.negative:
        return f"{'did' if f.past else f.by_person('do do does do do do')} not {stem}"
    return stem + ("d" if f.past else f.by_person("- - s - - -"))


def _french_verb(f: Features) -> str:
    participle = f"{STEM}é"
    if f.infinitive:
        return f"avoir {participle}" if f.past else f"{STEM}er"
    if f.passive:
        finite = f.by_person(
            "étais étais était étions étiez étaient" if f.past else "suis es est sommes êtes sont"
        )
    elif f.past:
        finite = f.by_person("ai as a avons avez ont")
    else:
        finite, participle = STEM + f.by_person("e es e ons ez ent"), ""
    negation = "n'" if f.past and not f.passive else "ne "
    return f"{negation}{finite} pas {participle}" if f.negative else f"{finite} {participle}"


def _german_verb(f: Features) -> str:
    negation, first = "nicht" * f.negative, f.has("POSITION", "1", "2")
    if f.passive:
        finite = f.by_person("war warst war waren wart waren" if f.past else "bin bist ist sind seid sind")
        return f"{finite} {negation} ge{STEM}t" * first
    if f.past:
        return f.by_person("habe hast hat haben habt haben") if first else f"{negation} ge{STEM}t"
    return f"{STEM}{f.by_person('e st t en t en')} {negation}" * first


def _nahuatl_verb(f: Features) -> str:
    patient = (
        "" if f.values.get("OBJECT") == "none" else f.by_person("nech mitz qui tech mech quin", "OBJECT")
    )
    ending = f.by_person("c c c queh queh queh" if f.past else "- - - h h h")
    return f"{'ax' * f.negative}{f.by_person('ni ti - ti in -')}{patient}{STEM}a{ending}"


def _article(definite: str, indefinite: str) -> Callable[[Features], str]:
    def article(f: Features) -> str:
        singular, plural = f.pick("DEF", **{"def": definite, "indef": indefinite}).split(",")
        return f.pick("COUNT", sng=singular, plu=plural)

    return article


def _german_article(f: Features) -> str:
    definite = f.pick("CASE", nom="der,die", acc="den,die", dat="dem,den")
    return _article(definite, f.pick("CASE", nom="ein,", acc="einen,", dat="einem,"))(f)


def _deutsch_article(f: Features) -> str:
    if f.has("COUNT", "plu", "sng"):
        return "die"
    return f.pick("GENDER", m=f.pick("CASE", nom="der", acc="den"), f="die", n="das")


def _noun(plural: str) -> Callable[[Features], str]:
    return lambda f: STEM + f.pick("COUNT", sng="", plu=plural)


def _pronoun(nominative: str, accusative: str, dative: str = "") -> Callable[[Features], str]:
    def pronoun(f: Features) -> str:
        case = f.values.get("CASE") or f.pick("CASE")
        return f.by_person(
            nominative if case == "nom" else dative if dative and case == "dat" else accusative
        )

    return pronoun


def _fixed(form: str) -> Callable[[Features], str]:
    return lambda _: form


FORMS: dict[str, dict[str, Callable[[Features], str]]] = {
    "en": {
        "vb": _english_verb,
        "nn": _noun("s"),
        "dt": _article("the,these", "a,"),
        "pron": _pronoun("I you he we you they", "me you him us you them"),
        "adj": _fixed(f"{STEM}ish"),
        "adv": _fixed(f"{STEM}ly"),
        "prep": _fixed(STEM),
    },
    "fr": {
        "vb": _french_verb,
        "nn": _noun("s"),
        "dt": _article("le,les", "un,des"),
        "pron": _pronoun("je tu il nous vous ils", "moi toi lui nous vous celles-ci"),
        "prep": _fixed(STEM),
    },
    "de": {
        "vb": _german_verb,
        "nn": _noun("en"),
        "dt": _german_article,
        "pron": _pronoun("ich du er wir ihr sie", "mich dich ihn uns euch sie", "mir dir ihm uns euch ihnen"),
        "prep": _fixed(STEM),
    },
    "jp": {
        "vb": lambda f: STEM + ("mashita" if f.past else "masu"),
        "dt": _fixed(""),
        "pron": lambda f: f.by_person("watashi anata kare watashitachi anata karera"),
        **dict.fromkeys(("nn", "adj", "adv", "prep"), _fixed(STEM)),
    },
    "na": {
        "vb": _nahuatl_verb,
        "nn": _noun("en"),
        "dt": _fixed(""),
        "pron": _pronoun("ni_ ti_ _ ti_ in_ _", "nech mitz qui tech mech quin"),
    },
    "deutsch": {
        "vb": lambda f: STEM + f.pick("COUNT", sng="e", plu="en"),
        "nn": _noun("en"),
        "dt": _deutsch_article,
    },
}
"""For each language and code, the tokens, parted by spaces."""
