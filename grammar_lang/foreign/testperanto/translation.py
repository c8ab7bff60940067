"""The statements of a testperanto file, with names that a person would choose. Each has its entry's span."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from attrs import evolve

from grammar_lang.foreign.testperanto.file import Distribution, File, Label, is_variable
from grammar_lang.foreign.testperanto.flattening import Call, FlatRule, Flattener, Item, State, staged
from grammar_lang.foreign.testperanto.inflection import PREPOSITIONS, STEM, SYLLABLES
from grammar_lang.foreign.testperanto.keys import Keys, is_integer
from grammar_lang.foreign.testperanto.naming import Names, Sort, Sorts, identifier
from grammar_lang.foreign.testperanto.voicing import Table, default_language, tabulated
from grammar_lang.source import Span
from grammar_lang.syntax import ast
from grammar_lang.syntax.words import number_text, number_value


def _strings(text: str) -> ast.Strings:
    return ast.Strings(tuple(map(ast.String, text.split())))


class Translation:
    def __init__(self, file: File) -> None:
        flattener = Flattener(file.rules)
        self.rules, self.warnings = staged(flattener.rules()), flattener.warnings
        items = [item for rule in self.rules for _, item in rule.items]
        labels = [
            *(rule.lhs for rule in self.rules),
            *(item.label for item in items if isinstance(item, State)),
        ]
        values = [part for label in labels for part in label[1:] if not is_variable(part)]
        values += [value for row in file.distributions for value in row.values]
        self.keys = Keys(
            file.distributions, [(key, r.span) for r in self.rules for key in r.draws.values()], values
        )
        self.sorts = Sorts(self.rules, self.keys)
        self.language = file.language or default_language([item for item in items if isinstance(item, Call)])
        self.key_names, self.nonterminals, self.stem_names = Names(), Names(), Names()
        for label in labels:
            self.nonterminal(label[0])
        self.features = self.sorts.features()
        self.value_names = Names(
            value for sort in self.features for value in sort.values if not is_integer(value)
        )
        self.taken = {self._value(sort, value) for sort in self.features for value in sort.values}
        self.tables: dict[Table, tuple[str, Span]] = {}
        self.stems: dict[str, ast.Stems] = {}
        self._lanes: dict[Hashable, list[Hashable]] = {}

    def nonterminal(self, state: str) -> str:
        return self.nonterminals.of(state, state[2:].partition("#")[0].upper() or "Q")

    def _value(self, sort: Sort, value: str) -> str:
        """An integer among named values gets a name too."""
        if sort.is_feature and is_integer(value):
            return self.value_names.of((sort, value), f"{sort.name}{value}")
        return value

    def constant(self, sort: Sort, value: str, span: Span) -> ast.Name | ast.Number:
        return (ast.Name if sort.is_feature else ast.Number)(self._value(sort, value), span=span)

    def statements(self) -> list[ast.Statement]:
        switches = {clause[0] for rule in self.rules for clause in (rule.flip, rule.condition) if clause}
        rules, feature_names = list(self._rules()), Names()
        voices = [
            each for table, (name, span) in self.tables.items() for each in self._voices(table, name, span)
        ]
        return [
            ast.Start(ast.Symbol(self.nonterminal("$qstart"))),
            *(ast.Switch(ast.Name(f"s{number}")) for number in sorted(switches)),
            *(
                ast.Feature(
                    ast.Name(feature_names.of(sort, sort.name.capitalize())),
                    tuple(ast.Name(self._value(sort, value)) for value in sort.values),
                )
                for sort in self.features
            ),
            *map(self._row, self.keys.rows),
            *rules,
            *(each for each in voices if isinstance(each, ast.Rules)),
            *self.stems.values(),
            *(each for each in voices if isinstance(each, ast.Voice)),
        ]

    # Distributions

    def _key(self, key: Label, scope: "_Scope") -> ast.Symbol:
        shape, indices = self.keys.split(key)
        words = tuple(part for part in shape if part is not None)
        # Keys with the same words share a name, unless their indices stand in different places.
        thing = words if shape[: len(words)] == words else shape
        name = self.key_names.of(thing, "".join(identifier(word).capitalize() for word in words) or "Key")
        return scope.symbol(name, ("key", self.keys.matching(key)[0]), indices)

    def _row(self, row: Distribution) -> ast.Dist:
        scope, span, sort = _Scope(self, row, row.span), row.span, self.sorts.of(("row", row))
        key, numbers = self._key(row.name, scope), [ast.Number(text, span=span) for text in row.numbers]
        values = [
            ast.Symbol(self._value(sort, value), span=span)
            if sort.is_feature
            else ast.Number(value, span=span)
            for value in row.values
        ]
        if row.type == "pyor":
            base = [ast.Keyword(ast.Name("base"), self._key(row.base, scope), span=span)] if row.base else []
            call = ast.Call("pitman_yor", (*numbers, *base), span=span)
        elif row.type != "uniform":
            call = ast.Call("categorical", tuple(map(ast.Pair, values, numbers)), span=span)
            call = ast.Call("once", (call,), span=span) if row.type == "sticky" else call
        elif _is_range(row.values) and not sort.is_feature:
            call = ast.Call("uniform", (ast.Range(values[0], values[-1], span=span),), span=span)
        else:
            call = ast.Call("uniform", tuple(values), span=span)
        return ast.Dist(key, call, span=span)

    # Rules

    def _rules(self) -> Iterator[ast.Rules]:
        """Rules that have become equal are written once. A state that only calls the voicebox is a preterminal."""
        groups: dict[Hashable, list[tuple[int, FlatRule]]] = {}
        for number, rule in enumerate(self.rules):
            items = tuple((label, self._resolved(item, number)) for label, item in rule.items)
            identity = rule.lhs, items, tuple(rule.draws.items()), rule.decay, rule.flip, rule.condition
            groups.setdefault(identity if number_value(rule.weight) > 0 else number, []).append(
                (number, rule)
            )
        counts = Counter(own[0][1].lhs[0] for own in groups.values())
        for own in groups.values():
            (number, rule), weight = own[0], sum(number_value(each.weight) for _, each in own)
            only = rule.items[0][1] if len(rule.items) == 1 and counts[rule.lhs[0]] == 1 else None
            if isinstance(only, Call) and weight > 0 and not (rule.draws or rule.condition):
                table, variables = self._tabulated(only, number)
                indices = {part: self.sorts.of((number, part)) for part in rule.lhs[1:] if is_variable(part)}
                fits = (
                    len(indices) == len(rule.lhs) - 1
                    and rule.lhs[1:][: table.stems] == variables[: table.stems]
                )
                if fits and (table := table.over(variables, indices)) not in self.tables:
                    self.tables[table] = self.nonterminal(rule.lhs[0]), rule.span
                    continue
            is_alone = counts[rule.lhs[0]] == 1 and weight > 0
            yield self._rule(number, evolve(rule, weight="1" if is_alone else number_text(weight)))

    def _tabulated(self, call: Call, number: int) -> tuple[Table, Label]:
        table, variables = tabulated(
            call, self.language, lambda v: self.sorts.of((number, v)), self.rules[number].span
        )
        return table, tuple(variables)

    def _resolved(self, item: Item, number: int) -> Hashable:
        return self._tabulated(item, number) if isinstance(item, Call) else item

    def _item(self, item: Item, number: int, scope: "_Scope") -> ast.Symbol | ast.String:
        if isinstance(item, str):
            return ast.String(item, span=scope.span)
        if isinstance(item, State):
            return scope.state(item.label)
        table, variables = self._tabulated(item, number)
        if not variables and " " not in table.forms[0][1]:
            return ast.String(table.forms[0][1], span=scope.span)
        if table not in self.tables:
            self.tables[table] = self.nonterminals.of(table, self._preterminal(item, table)), scope.span
        return scope.symbol(self.tables[table][0], None, variables)

    def _preterminal(self, call: Call, table: Table) -> str:
        """Return a name with the features in which a call differs from the others with its code."""
        items = (item for rule in self.rules for _, item in rule.items)
        siblings = [item for item in items if isinstance(item, Call) and item.code == call.code]
        constants = (pair for pair in call.features if not any(map(is_variable, pair[1])))
        apart = [
            ".".join(value)
            for name, value in constants
            if any((name, value) not in s.features for s in siblings)
        ]
        return identifier("_".join([table.code.capitalize() if table.code != "verbatim" else "Word", *apart]))

    def _rule(self, number: int, rule: FlatRule) -> ast.Rules:
        scope, span = _Scope(self, number, rule.span), rule.span
        lhs = scope.state(rule.lhs)
        items = [self._item(item, number, scope) for _, item in rule.items]
        labels = tuple(ast.Name(label, span=span) if label else None for label, _ in rule.items)
        draws = tuple(
            ast.Draw(scope.variable(v), self._key(key, scope), span=span) for v, key in rule.draws.items()
        )
        flips, conditions = [], []
        if rule.flip:
            switch, order = rule.flip
            written = (
                None if order == tuple(range(len(order), 0, -1)) else tuple(ast.Number(str(k)) for k in order)
            )
            flips.append(ast.Flip(ast.Name(f"s{switch}", span=span), written, span=span))
        if rule.condition:
            conditions.append(
                ast.Condition(ast.Name(f"s{rule.condition[0]}", span=span), rule.condition[1], span=span)
            )
        weight, decay = (
            None if text == "1" else ast.Number(text, span=span) for text in (rule.weight, rule.decay)
        )
        alternative = ast.Alternative(
            tuple(items) or (ast.String("", span=span),),
            labels if len(items) > 1 and any(labels) else (),
            weight,
            decay,
            draws,
            tuple(flips),
            tuple(conditions),
            span=span,
        )
        return ast.Rules(lhs, (alternative,), span=span)

    # The voicebox

    def _source(self, table: Table, position: int, span: Span) -> str:
        """Return the stems for a variable. Different sorts share a source, and so have different stems."""
        sort, language = table.sorts[position], "de" if table.language == "deutsch" else table.language
        listed = PREPOSITIONS.get(language, "") if table.code == "prep" else ""
        is_listed = not sort.is_open and 0 < len(sort.values) <= len(listed.split())
        lane = language, is_listed, sort if (sort.is_open or sort.is_feature) and not is_listed else None
        users, user = self._lanes.setdefault(lane, []), (table.code, table.lexeme, position, sort)
        users += [user] * (user not in users)
        is_listed = is_listed and not users.index(user)
        name = self.stem_names.of(
            (language, is_listed, users.index(user)), "preposition" if is_listed else "stem"
        )
        sizes = ast.Range(ast.Number("2"), ast.Number("3"))
        arguments = (_strings(listed),) if is_listed else (_strings(SYLLABLES[language]), sizes)
        source = ast.Call("listed" if is_listed else "syllables", arguments, span=span)
        self.stems.setdefault(name, ast.Stems(ast.Name(name, span=span), source, span=span))
        return name

    def _voices(self, table: Table, name: str, span: Span) -> Iterator[ast.Voice | ast.Rules]:
        """A form of several tokens is a rule, in which the token with the stem has a preterminal of its own."""
        names = Names(self.taken)
        words = [names.of(k, sort.name) for k, sort in enumerate(table.sorts[: table.stems])]
        stems = [
            ast.Call(self._source(table, k, span), (ast.Symbol(word),), span=span)
            for k, word in enumerate(words)
        ]
        indices = tuple(ast.Name(word, span=span) for word in words)

        def voice(pattern: ast.Symbol, token: str) -> ast.Voice:
            before, stem, after = token.partition(STEM)
            pieces: list[ast.String | ast.Call] = [
                *[ast.String(before)] * bool(before),
                *stems * bool(stem),
                *[ast.String(after)] * bool(after),
            ]
            return ast.Voice(pattern, tuple(pieces) or (ast.String(""),), span=span)

        inner: dict[str, ast.Symbol] = {}
        for case, said in table.forms:
            pairs = list(zip(table.sorts, case, strict=True))[table.stems :]
            rest = (
                ast.Wildcard() if value is None else self.constant(sort, value, span) for sort, value in pairs
            )
            pattern, tokens = ast.Symbol(name, (*indices, *rest), span=span), said.split(" ")
            if len(tokens) == 1:
                yield voice(pattern, said)
                continue
            for token in (token for token in tokens if STEM in token and token not in inner):
                own = self.nonterminals.of((table, token), identifier(f"{name}_{token.replace(STEM, '')}"))
                inner[token] = ast.Symbol(own, indices, span=span)
                yield voice(inner[token], token)
            head = next((k for k, token in enumerate(tokens) if token in inner), 0)
            labels = tuple(ast.Name("head" if k == head else "aux") for k in range(len(tokens)))
            items = tuple(inner.get(token, ast.String(token)) for token in tokens)
            yield ast.Rules(pattern, (ast.Alternative(items, labels, span=span),), span=span)


class _Scope:
    """One rule or row, whose variables are named after their sorts."""

    def __init__(self, translation: Translation, owner: Hashable, span: Span) -> None:
        self.translation, self.owner, self.span = translation, owner, span
        self.names = Names(translation.taken)

    def variable(self, variable: str) -> ast.Name:
        sort = self.translation.sorts.of((self.owner, variable))
        return ast.Name(self.names.of(variable, sort.name), span=self.span)

    def symbol(self, name: str, family: Hashable, indices: Iterable[str]) -> ast.Symbol:
        sorts = self.translation.sorts
        terms = (
            self.variable(part)
            if is_variable(part)
            else self.translation.constant(sorts.of((family, k)), part, self.span)
            for k, part in enumerate(indices)
        )
        return ast.Symbol(name, tuple(terms), span=self.span)

    def state(self, label: Label) -> ast.Symbol:
        return self.symbol(self.translation.nonterminal(label[0]), (label[0], len(label)), label[1:])


def _is_range(values: Sequence[str]) -> bool:
    numbers = [int(value) for value in values if is_integer(value)]
    return len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(values)))
