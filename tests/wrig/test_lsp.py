import json
import re
import sys
from pathlib import Path

import pytest
import pytest_lsp
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from grammar_lang.syntax.words import KEYWORDS

TEXT = """feature Número = sg | pl
dist Count = uniform(Número)
use "words.wrig"
S -> "😀é" Nœud[n] @ 3 where n ~ Count
   | "b"
"""


@pytest_lsp.fixture(
    config=pytest_lsp.ClientServerConfig(server_command=[sys.executable, "-m", "wrig", "lsp"])
)
async def client(lsp_client: pytest_lsp.LanguageClient):
    await lsp_client.initialize_session(
        types.InitializeParams(pytest_lsp.client_capabilities("visual-studio-code"))
    )
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
async def document(client, tmp_path):
    (tmp_path / "words.wrig").write_text('Nœud[sg] -> "x"\nNœud[pl] -> "xs"\n', encoding="utf-8")
    uri = (tmp_path / "g.wrig").as_uri()
    client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "wrig", 1, TEXT))
    )
    await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    return types.TextDocumentIdentifier(uri)


async def edit(client, document, text):
    changes = [types.TextDocumentContentChangeWholeDocument(text)]
    versioned = types.VersionedTextDocumentIdentifier(2, document.uri)
    client.text_document_did_change(types.DidChangeTextDocumentParams(versioned, changes))
    await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    return client.diagnostics[document.uri]


def corners(found):
    return found.range.start.line, found.range.start.character, found.range.end.character


NOEUD = types.Position(3, 11)
"""The emoji before it is two UTF-16 units."""


async def test_diagnostics_and_quick_fixes_follow_the_typing(client, document):
    assert not client.diagnostics[document.uri]
    found = await edit(client, document, TEXT.replace('" Nœud', '" Nœdu') + "T => 'x'\r\n")
    assert [(each.code, corners(each)) for each in found] == [
        ("undefined-nonterminal", (3, 11, 18)),
        ("wrong-arrow", (5, 2, 4)),
        ("wrong-quotes", (5, 5, 8)),
    ]
    whole = types.Range(types.Position(0, 0), types.Position(5, 0))
    actions = await client.text_document_code_action_async(
        types.CodeActionParams(document, whole, types.CodeActionContext([]))
    )
    edits = [action.edit.changes[document.uri][0] for action in actions]
    assert [(each.new_text, corners(each)) for each in edits] == [
        ("Nœud", (3, 11, 15)),
        ("->", (5, 2, 4)),
        ('"x"', (5, 5, 8)),
    ]
    assert not await edit(client, document, TEXT)


async def test_hover(client, document):
    shown = (await client.text_document_hover_async(types.HoverParams(document, NOEUD))).contents.value
    assert shown.split("\n\n") == [
        "nonterminal `Nœud`",
        "expected count: 0.75 a sentence",
        "index 1: a `Número`",
        "this rule: probability 0.75, expected count 0.75 a sentence",
    ]


async def test_definitions_references_and_renaming_cross_files(client, document):
    found = await client.text_document_definition_async(types.DefinitionParams(document, NOEUD))
    assert [(Path(each.uri).name, corners(each)) for each in found] == [
        ("words.wrig", (k, 0, 4)) for k in (0, 1)
    ]
    value = types.ReferenceParams(types.ReferenceContext(True), document, types.Position(0, 17))
    assert list(map(corners, await client.text_document_references_async(value))) == [(0, 17, 19), (0, 5, 7)]
    renamed = await client.text_document_rename_async(types.RenameParams(document, NOEUD, "N'"))
    assert {Path(uri).name: [e.new_text for e in edits] for uri, edits in renamed.changes.items()} == {
        "g.wrig": ["`N'`"],
        "words.wrig": ["`N'`"] * 2,
    }
    with pytest.raises(JsonRpcException, match="already a value"):
        await client.text_document_rename_async(types.RenameParams(document, types.Position(3, 16), "pl"))


async def test_completion_and_formatting(client, document):
    items = await client.text_document_completion_async(types.CompletionParams(document, NOEUD))
    assert {"Nœud", "Count", "sg", "where", "pitman_yor"} <= {item.label for item in items}
    await edit(client, document, TEXT.replace(" -> ", "->"))
    request = types.DocumentFormattingParams(document, types.FormattingOptions(4, True))
    assert [each.new_text for each in await client.text_document_formatting_async(request)] == [TEXT]


async def opened(client, path, text):
    uri = path.as_uri()
    client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "wrig", 1, text))
    )
    document = types.TextDocumentIdentifier(uri)
    await settled(client, document)
    return document


async def settled(client, document):
    """Messages are handled in order, so all earlier diagnostics come before this answer."""
    await client.text_document_hover_async(types.HoverParams(document, types.Position(0, 0)))


async def rename(client, document, position, name):
    return (await client.text_document_rename_async(types.RenameParams(document, position, name))).changes


async def test_a_used_file_is_the_editors_text_while_it_is_open(client, document, tmp_path):
    words = await opened(client, tmp_path / "words.wrig", '# new\nNœud[_] -> "x" Gone\n')
    assert [each.code for each in client.diagnostics[document.uri]] == ["undefined-nonterminal"]
    assert list(map(corners, (await rename(client, document, NOEUD, "N"))[words.uri])) == [(1, 0, 4)]
    client.text_document_did_close(types.DidCloseTextDocumentParams(words))
    await settled(client, document)
    assert not client.diagnostics[document.uri]
    assert not client.diagnostics[words.uri]


async def test_a_missing_file_is_found_once_it_is_made(client, tmp_path):
    document = await opened(client, tmp_path / "a b#.wrig", 'use "é 1%.wrig"\nS -> A\n')
    assert [each.code for each in client.diagnostics[document.uri]] == ["missing-file"]
    used = await opened(client, tmp_path / "é 1%.wrig", 'A -> "a"\n')
    assert not client.diagnostics[document.uri]
    assert set(await rename(client, document, types.Position(1, 5), "B")) == {document.uri, used.uri}


async def test_a_file_that_is_not_open_is_read_from_disk(client, document, tmp_path):
    words = types.TextDocumentIdentifier((tmp_path / "words.wrig").as_uri())
    assert len((await rename(client, words, types.Position(0, 0), "N"))[words.uri]) == 2
    with pytest.raises(JsonRpcException, match="cannot read"):
        await settled(client, types.TextDocumentIdentifier((tmp_path / "none.wrig").as_uri()))


async def test_a_rename_that_would_change_the_grammar_is_refused(client, tmp_path):
    cases = [
        ('S -> A\nA -> "a"\nA -> A @\n', (0, 5), "B", "syntax errors"),
        ('S -> A\nA -> "a"\n', (0, 5), "B\nC", "cannot be"),
        ("use toy\nT -> S\n", (1, 5), "U", "also in toy.wrig"),
        ('grammar g : cftg\nS -> A(B)\nA(x) -> "f"(x, B)\nB -> "b"\n', (3, 0), "x", "already a variable"),
        ("feature F = a | b\ndist D = uniform(F)\n", (0, 8), "a", "already a value"),
    ]
    for k, (text, position, name, message) in enumerate(cases):
        document = await opened(client, tmp_path / f"{k}.wrig", text)
        with pytest.raises(JsonRpcException, match=message) as raised:
            await rename(client, document, types.Position(*position), name)
        assert raised.value.code == types.LSPErrorCodes.RequestFailed


async def test_a_byte_order_mark_line_ends_and_frozen_files(client, tmp_path):
    document = await opened(client, tmp_path / "g.wrig", '\ufeffS->"\f😀" A\r\nA -> "a"\r\n')
    edits = (await rename(client, document, types.Position(0, 10), "B"))[document.uri]
    assert list(map(corners, edits)) == [(0, 10, 11), (1, 0, 1)]
    request = types.DocumentFormattingParams(document, types.FormattingOptions(4, True))
    assert (await client.text_document_formatting_async(request))[0].new_text.endswith('\r\nA -> "a"\r\n')
    frozen = (Path(__file__).parents[1] / "formalisms/rig/frozen-v1.json").read_text("utf-8")
    assert not client.diagnostics[(await opened(client, tmp_path / "f.wrig", frozen)).uri]


def test_the_textmate_grammar_knows_every_keyword():
    path = Path(__file__).parents[2] / "editors/vscode/wrig.tmLanguage.json"
    patterns = [
        each["match"] for each in json.loads(path.read_text())["patterns"] if "keyword" in each["name"]
    ]
    for keyword in KEYWORDS - {"_", "not"}:
        assert any(re.fullmatch(pattern, keyword) for pattern in patterns), keyword
