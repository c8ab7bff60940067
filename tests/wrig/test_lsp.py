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


def test_the_textmate_grammar_knows_every_keyword():
    path = Path(__file__).parents[2] / "editors/vscode/wrig.tmLanguage.json"
    patterns = [
        each["match"] for each in json.loads(path.read_text())["patterns"] if "keyword" in each["name"]
    ]
    for keyword in KEYWORDS - {"_", "not"}:
        assert any(re.fullmatch(pattern, keyword) for pattern in patterns), keyword
