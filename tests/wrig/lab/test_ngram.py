import math
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from wrig.lab.data import END, Sentences
from wrig.lab.ngram import KneserNey

SIZE = 5
corpora = st.lists(st.lists(st.integers(1, SIZE - 1), max_size=6), min_size=1, max_size=8)


def packed(corpus):
    ids = np.array([token for sentence in corpus for token in [*sentence, END]])
    return Sentences(ids, np.cumsum([0, *(len(sentence) + 1 for sentence in corpus)]), [""] * SIZE)


def by_definition(corpus, order):
    """Return P(word | history), from tuples and counters."""
    marked = [("<s>", *sentence, END) for sentence in corpus]
    raw = Counter(s[i:j] for s in marked for j in range(2, len(s) + 1) for i in range(max(0, j - order), j))
    counts = {
        gram: count if len(gram) == order or gram[0] == "<s>" else sum(longer[1:] == gram for longer in raw)
        for gram, count in raw.items()
    }

    def probability(word, history):
        lower = probability(word, history[1:]) if history else 1 / SIZE
        seen = {gram[-1]: count for gram, count in counts.items() if gram[:-1] == history}
        if not seen:
            return lower
        often = Counter(count for gram, count in counts.items() if len(gram) == len(history) + 1)
        discount = (often[1] + 1) / (often[1] + 1 + 2 * (often[2] + 1))
        return (max(seen.get(word, 0) - discount, 0) + discount * len(seen) * lower) / sum(seen.values())

    return probability


@given(corpora, corpora, st.integers(1, 9))
def test_the_model_is_kneser_ney_and_sums_to_one(train, test, order):
    probability, expected = by_definition(train, order), []
    for sentence in test:
        marked = ("<s>", *sentence, END)
        steps = [(marked[k], marked[max(0, k - order + 1) : k]) for k in range(1, len(marked))]
        expected.append(sum(math.log(probability(*step)) for step in steps))
        assert sum(probability(word, steps[-1][1]) for word in range(SIZE)) == approx(1)
    assert KneserNey(packed(train), order)(packed(test)) == approx(expected)
