"""The Language Server Protocol, over `Document`."""

from importlib.metadata import version
from itertools import accumulate
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from formalisms.core.errors import WrigError
from grammar_lang.diagnostics import Diagnostic, Location, SourceError
from grammar_lang.formats import format_of
from grammar_lang.source import Source, Span
from grammar_lang.syntax.formatter import formatted
from grammar_lang.syntax.memo import Memo
from grammar_lang.syntax.words import KEYWORDS, quoted_name
from wrig.editor.document import Document

_SEVERITIES = {"error": 1, "warning": 2, "note": 3}
_FORMS = ("uniform", "categorical", "zipf", "pitman_yor", "once", "syllables", "shortest", "words", "listed")


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("wrig", version("wrig"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.documents: dict[str, Document] = {}
        self.memos: dict[str, Memo] = {}

    def units(self, text: str) -> int:
        return int(self.workspace.position_codec.client_num_units(text))  # type: ignore[no-untyped-call, unused-ignore]

    def position(self, source: Source, offset: int) -> types.Position:
        line, column = source.position(offset)
        return types.Position(line - 1, self.units(source.line(line)[: column - 1]))

    def range(self, source: Source, span: Span) -> types.Range:
        return types.Range(self.position(source, span.start), self.position(source, span.end))

    def offset(self, source: Source, position: types.Position) -> int:
        number = min(position.line + 1, len(source.line_starts))
        columns = accumulate(map(self.units, source.line(number)))
        return source.line_starts[number - 1] + sum(column <= position.character for column in columns)

    def location(self, uri: str, place: Location) -> types.Location:
        if place.source is not self.documents[uri].source:
            uri = from_fs_path(str(Path(place.source.name).resolve())) or uri
        return types.Location(uri, self.range(*place))

    def diagnostic(self, uri: str, found: Diagnostic) -> types.Diagnostic:
        """A finding in a used file is shown at the top of this one, with a link."""
        source, own = self.documents[uri].source, found.location.source is self.documents[uri].source
        related = found.related[:20] if own else [found.location]
        return types.Diagnostic(
            self.range(source, found.location.span if own else Span(0, 0)),
            f"{'' if own else f'{found.location}: '}{found.message}\nhelp: {found.hint}",
            types.DiagnosticSeverity(_SEVERITIES[found.severity]),
            found.code,
            source="wrig",
            related_information=[
                types.DiagnosticRelatedInformation(self.location(uri, r), "see also") for r in related
            ],
        )

    def refresh(self, uri: str) -> None:
        path = Path(to_fs_path(uri) or "untitled.wrig")
        source = Source.of(self.workspace.get_text_document(uri).source, str(path), path.parent)
        self.documents[uri] = document = Document(source, self.memos.setdefault(uri, Memo()))
        found = [self.diagnostic(uri, each) for each in document.diagnostics]
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found))

    def pointed_at(self, uri: str, position: types.Position) -> tuple[Document, int]:
        return self.documents[uri], self.offset(self.documents[uri].source, position)

    def places(
        self, uri: str, position: types.Position, definitions: bool, uses: bool
    ) -> list[types.Location]:
        document, offset = self.pointed_at(uri, position)
        found = document.at(offset)
        return [
            self.location(uri, place)
            for place in (document.places(found.entity, definitions, uses) if found else ())
        ]


server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _open(params: types.DidOpenTextDocumentParams) -> None:
    server.refresh(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _change(params: types.DidChangeTextDocumentParams) -> None:
    server.refresh(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _save(_params: types.DidSaveTextDocumentParams) -> None:
    for uri in [uri for uri, document in server.documents.items() if len(document.compiled.modules) > 1]:
        server.refresh(uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    server.documents.pop(uri := params.text_document.uri, None)
    server.memos.pop(uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    document, offset = server.pointed_at(params.text_document.uri, params.position)
    return (
        types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))
        if (text := document.hover(offset))
        else None
    )


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> list[types.Location]:
    return server.places(params.text_document.uri, params.position, definitions=True, uses=False)


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def _references(params: types.ReferenceParams) -> list[types.Location]:
    return server.places(
        params.text_document.uri, params.position, params.context.include_declaration, uses=True
    )


@server.feature(types.TEXT_DOCUMENT_RENAME)
def _rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
    document, offset = server.pointed_at(uri := params.text_document.uri, params.position)
    if (found := document.at(offset)) is None:
        return None
    try:
        places, name = document.renamed(found.entity, params.new_name)
    except WrigError as error:
        raise JsonRpcInvalidParams(str(error)) from None
    changes: dict[str, list[types.TextEdit]] = {}
    for place in (server.location(uri, each) for each in places):
        changes.setdefault(place.uri, []).append(types.TextEdit(place.range, name))
    return types.WorkspaceEdit(changes)


@server.feature(types.TEXT_DOCUMENT_COMPLETION)
def _completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    found = server.documents[params.text_document.uri].compiled.occurrences
    names = {quoted_name(each.entity.name): each.entity.kind for each in found if each.defines}
    names |= dict.fromkeys(sorted(KEYWORDS - {"_"}), "keyword") | dict.fromkeys(_FORMS, "form")
    return [types.CompletionItem(name, detail=kind) for name, kind in names.items()]


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    source = server.documents[params.text_document.uri].source
    try:
        text = formatted(source) if format_of(source) == "wrig" else source.text
    except SourceError:
        return None
    return (
        [types.TextEdit(server.range(source, Span(0, len(source.text))), text)] if text != source.text else []
    )


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
def _code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
    document = server.documents[uri := params.text_document.uri]
    source, lines = document.source, range(params.range.start.line + 1, params.range.end.line + 2)
    return [
        types.CodeAction(
            f"Write {text}",
            types.CodeActionKind.QuickFix,
            [server.diagnostic(uri, found)],
            edit=types.WorkspaceEdit({uri: [types.TextEdit(server.range(source, span), text)]}),
        )
        for found in document.diagnostics
        if found.location.source is source and found.line in lines
        for span, text in document.fixes(found)
    ]


def lsp() -> None:
    """Run the language server on standard input and output, until the editor ends it."""
    server.start_io()
