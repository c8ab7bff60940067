"""Times one peer on one job, both read as JSON from standard input. It runs in the peers' own Python."""

import json
import math
import sys
import time


def genlm_grammar(rules):
    from genlm.grammar import CFG, Float

    grammar = CFG(
        Float, ("n", rules[0][1]), {text for _, _, items in rules for kind, text in items if kind == "t"}
    )
    for weight, head, items in rules:
        grammar.add(weight, ("n", head), *(text if kind == "t" else ("n", text) for kind, text in items))
    return grammar


def genlm_weights(rules):
    from genlm.grammar.parse.earley import Earley

    parser = Earley(genlm_grammar(rules))

    def answer(words):
        parser.clear_cache()
        return math.log(parser(tuple(words)))

    return answer


def genlm_surprisals(rules):
    from genlm.grammar.parse.earley import EarleyLM

    model = EarleyLM(genlm_grammar(rules))

    def answer(words):
        model.clear_cache()
        return sum(math.log(model.p_next(tuple(words[:k]))[w]) for k, w in enumerate([*words, model.eos]))

    return answer


def nltk_best(rules, name):
    import nltk

    productions = [
        nltk.ProbabilisticProduction(
            nltk.Nonterminal(head),
            [t if kind == "t" else nltk.Nonterminal(t) for kind, t in items],
            prob=weight,
        )
        for weight, head, items in rules
    ]
    parser = getattr(nltk, name)(nltk.PCFG(productions[0].lhs(), productions))
    return lambda words: math.log(next(iter(parser.parse(words))).prob())


def nltk_counts(text):
    import nltk

    grammar = nltk.CFG.fromstring(text)
    parser = nltk.LeftCornerChartParser(grammar)

    def answer(words):
        try:
            return sum(1 for _ in parser.parse(words))
        except ValueError:  # An unknown word.
            return 0

    return answer


def disco_dop(folder, stem):
    sys.path.insert(0, folder)
    from discodop import containers, plcfrs

    grammar = containers.Grammar(f"{stem}.rules", f"{stem}.lex", start="ROOT")
    return lambda words: bool(plcfrs.parse(words, grammar, exhaustive=True)[0])


if __name__ == "__main__":
    name, arguments, sentences = json.load(sys.stdin)
    answer, answers, seconds = globals()[name](*arguments), [], []
    for words in sentences:
        begun = time.process_time()
        answers.append(answer(words))
        seconds.append(time.process_time() - begun)
    json.dump([answers, seconds], sys.stdout)
