"""The reader of brackets, which works on arrays, against the trees that were written."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wrig
from wrig import Tree
from wrig.api.samples import as_read
from wrig.corpus import reading
from wrig.corpus.penn import read_tree_blocks


def read_derived_trees(path):
    return (tree for block in read_tree_blocks(path) for tree in block)


texts = st.sampled_from(
    ["a", "ROOT", "é", "语言语言语言", *("a" * size + end for size in (7, 8, 15, 16) for end in "ab")]
)
trees = st.recursive(
    texts, lambda below: st.builds(Tree, texts, st.lists(below, max_size=3).map(tuple)), max_leaves=8
)


@given(
    forest=st.lists(trees, max_size=6),
    space=st.sampled_from([" ", "\n", "\t\n\n", "\x1c\u3000"]),
    stretch=st.integers(1, 60),
)
def test_trees_come_back_however_the_file_is_cut(tmp_path_factory, forest, space, stretch):
    path = tmp_path_factory.getbasetemp() / "forest.ptb"
    path.write_text("\n".join(map(str, forest)).replace(" ", space), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_STRETCH", stretch)
        assert list(read_derived_trees(path)) == forest
        read, given = as_read(path, True, None), as_read(forest, True, None)
    assert [read.atoms[k] for k in read.ids] == [given.atoms[k] for k in given.ids]
    assert read.starts.tolist() == given.starts.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S a)\n(S a))", r":2: `\)` stands outside"),
        ("(S a) b\n", ":1: `b` stands outside"),
        ("\nb (S a)\n", ":2: `b` stands outside"),
        ("(S a)\n(S\n(A a)\n", ":2: this tree is never closed"),
        ("( (S a))\n( (S a)\n( (S a))", ":3: a node has no label; is the tree of line 2 closed"),
    ],
)
def test_a_fault_is_placed(tmp_path, text, message):
    (path := tmp_path / "bad.ptb").write_text(text)
    with pytest.raises(wrig.WrigError, match=message):
        list(read_derived_trees(path))


def test_every_space_parts_words_and_many_words_keep_apart(tmp_path, monkeypatch):
    """There are so many that some share a slot of the reader's cache."""
    spaces, words = (
        list(filter(str.isspace, map(chr, range(sys.maxunicode)))),
        [f"longword{k}" for k in range(5000)],
    )
    line = "".join(spaces[k % len(spaces)] + word for k, word in enumerate(words))
    (path := tmp_path / "many.ptb").write_text(f"(S{line})\n" * 3, "utf-8")
    monkeypatch.setattr(reading, "_STRETCH", 5000)
    assert list(read_derived_trees(path)) == [Tree("S", tuple(words))] * 3


def test_a_lone_leaf_is_counted_under_root(tmp_path):
    (path := tmp_path / "some.ptb").write_text("a\n(ROOT b c)\n")
    assert list(map(str, wrig.learn_counts(path).model.rules)) == ['ROOT -> "a"', 'ROOT -> "b" "c"']
