"""From leaves to token ids. Each voiced form is spelled once, and then found by hashing."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.compiler import helper, kernel
from formalisms.core.instructions import prefetch
from formalisms.core.symbols import Terminal
from formalisms.rig.backbone import VOICED, Backbone
from formalisms.rig.speech import Speech
from formalisms.sampling.forest import Forest
from formalisms.sampling.keyed import claim, find, foresee, hashed

_AHEAD = 12
SILENT = 2**32 - 1
"""The token id of an empty voice."""


class Vocabulary:
    """Tokens by id. The grammar's own terminals come first, then voiced forms as they first appear."""

    def __init__(self, terminals: Iterable[str]) -> None:
        self.tokens: list[str] = []
        self.ids = {"": SILENT}
        self.add(terminals)

    def add(self, tokens: Iterable[str]) -> list[int]:
        ids, known, found = self.ids, self.tokens, []
        for token in tokens:
            found.append(number := ids.setdefault(token, len(known)))
            if number == len(known):
                known.append(token)
        return found


class _Forms(NamedTuple):
    voice_of: Ints
    """For each table rule, its preterminal's number from 1, or 0 if it is not voiced."""
    used: Ids
    """For each preterminal, 1 in each position on which its token depends."""
    rows: Ids
    """A hash table from a preterminal and its used values to the number of a form."""


class Voicing:
    """The tokens of one run. Blocks must pass through in order, so that ids do not depend on timing."""

    def __init__(self, backbone: Backbone, speech: Speech) -> None:
        self.speech = speech
        table = backbone.table
        items = (item for rule in backbone.grammar.rules for item in rule.items)
        self.vocabulary = Vocabulary(item.text for item in items if isinstance(item, Terminal))
        voiced = np.flatnonzero(backbone.origin == VOICED)
        signatures = [backbone.signature(state) for state in table.lhs[voiced].tolist()]
        numbers = {signature: k + 1 for k, signature in enumerate(dict.fromkeys(signatures))}
        self.signatures = list(numbers)
        voice_of = np.zeros(len(table.lhs) + 2, dtype=np.int64)
        voice_of[voiced] = [numbers[signature] for signature in signatures]
        arity = max((arity for _, arity in numbers), default=0)
        used = np.zeros((len(numbers) + 1, arity), dtype=np.uint32)
        for signature, number in numbers.items():
            used[number, backbone.grammar.voiced_positions(signature)] = 1
        self.forms = _Forms(voice_of, used, hashed(np.zeros((0, arity + 2), dtype=np.uint32), arity + 1, 0))
        self.form_tokens = np.zeros(0, dtype=np.uint32)
        self.rule_token = np.full(len(voice_of), SILENT, dtype=np.uint32)
        written = np.flatnonzero(table.emits & (backbone.origin != VOICED))
        self.rule_token[written] = self.vocabulary.add(map(backbone.token, written.tolist()))

    def tokens(self, forest: Forest, leaves: Ids) -> Ids:
        """Return each leaf's token id."""
        tokens = np.empty(len(leaves), dtype=np.uint32)
        if not self.signatures:
            _look_up(self.rule_token, forest.rule, leaves, tokens)
            return tokens
        at, width = 0, self.forms.rows.shape[1] - 1
        while at < len(leaves):
            known = len(self.form_tokens)
            if 4 * known >= len(self.forms.rows) * 3 // 2 or not known:
                self.forms = self.forms._replace(rows=hashed(self.forms.rows, width, max(2 * known, 1000)))
            new = np.empty((min(len(self.forms.rows) // 2 - known, len(leaves)) + 1, width), dtype=np.uint32)
            stop, count = _number_forms(self.forms, forest, leaves, at, known, new, tokens)
            if count:
                self.form_tokens = np.append(self.form_tokens, self._spell(new[:count]))
            _resolve(
                self.forms.voice_of,
                self.rule_token,
                self.form_tokens,
                forest.rule,
                leaves[at:stop],
                tokens[at:stop],
            )
            at = stop
        return tokens

    def _spell(self, keys: Ids) -> Ids:
        texts = np.empty(len(keys), dtype=object)
        for number in np.unique(keys[:, 0]).tolist():
            chosen, signature = keys[:, 0] == number, self.signatures[number - 1]
            texts[chosen] = self.speech.speak(signature, keys[chosen, 1 : 1 + signature[1]].astype(np.int64))
        return np.array(self.vocabulary.add(texts.tolist()), dtype=np.uint32)


@kernel
def _look_up(rule_token: Ids, rules: Ids, leaves: Ids, tokens: Ids) -> None:
    for k in range(len(leaves)):
        tokens[k] = rule_token[rules[leaves[k]]]


@helper
def _load_key(forms: _Forms, forest: Forest, node: Any, key: Ids) -> None:
    voice = forms.voice_of[forest.rule[node]]
    key[0] = voice
    for k in range(len(key) - 1):
        key[k + 1] = forest.values[node, k] * forms.used[voice, k]


@kernel
def _number_forms(
    forms: _Forms, forest: Forest, leaves: Ids, start: int, known: int, new: Ids, found: Ids
) -> tuple[int, int]:
    """Number the voiced leaves' forms until `new` is full of unknown ones. Return where, and how many."""
    count, width, last = 0, new.shape[1], len(leaves) - 1
    for at in range(start, len(leaves)):
        key, later = new[count], leaves[min(at + 2 * _AHEAD, last)]
        prefetch(forest.rule, later)
        prefetch(forest.values, later * forest.values.shape[1])
        _load_key(forms, forest, leaves[min(at + _AHEAD, last)], key)
        foresee(forms.rows, key, width)
        _load_key(forms, forest, leaves[at], key)
        if key[0]:
            row = find(forms.rows, key, width)
            if not forms.rows[row, 0]:
                if count == len(new) - 1:
                    return at, count
                claim(forms.rows, row, key, width)
                forms.rows[row, width] = known + count
                count += 1
            found[at] = forms.rows[row, width]
    return len(leaves), count


@kernel
def _resolve(voice_of: Ints, rule_token: Ids, form_tokens: Ids, rules: Ids, leaves: Ids, tokens: Ids) -> None:
    for k in range(len(leaves)):
        rule = rules[leaves[k]]
        tokens[k] = form_tokens[tokens[k]] if voice_of[rule] else rule_token[rule]
