"""The Language Server Protocol, over `Document`."""

from itertools import accumulate
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from formalisms.core.errors import WrigError
from grammar_lang.diagnostics import Diagnostic, Location, SourceError
from grammar_lang.formats import format_of
from grammar_lang.source import Source, Span
from grammar_lang.syntax.formatter import formatted
from grammar_lang.syntax.words import KEYWORDS, quoted_name
from wrig import __version__
from wrig.editor.document import Document

_SEVERITIES = {"error": 1, "warning": 2, "note": 3}
_FORMS = ("uniform", "categorical", "zipf", "pitman_yor", "once", "syllables", "shortest", "words", "listed")


def _path(source: Source) -> Path:
    return Path(source.name).resolve()


def _failure(message: str) -> JsonRpcException:
    return JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value)


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls applies partial changes to lines that end at more characters than LSP's do.
        super().__init__("wrig", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.documents: dict[str, Document] = {}
        self.sources: dict[str, Source] = {}
        """The texts of the open files, which the editor owns."""

    def units(self, text: str) -> int:
        return int(self.workspace.position_codec.client_num_units(text))  # type: ignore[no-untyped-call, unused-ignore]

    def uri_of(self, source: Source) -> str | None:
        return next((uri for uri, own in self.sources.items() if own is source), None)

    def margin(self, source: Source, line: int) -> int:
        """Return the units that the editor has before a line of a source: those of a byte order mark."""
        uri = self.uri_of(source) if line == 1 else None
        marked = uri and self.workspace.get_text_document(uri).source.startswith("\ufeff")
        return self.units("\ufeff") if marked else 0

    def position(self, source: Source, offset: int) -> types.Position:
        line, column = source.position(offset)
        return types.Position(
            line - 1, self.margin(source, line) + self.units(source.line(line)[: column - 1])
        )

    def range(self, source: Source, span: Span) -> types.Range:
        return types.Range(self.position(source, span.start), self.position(source, span.end))

    def offset(self, source: Source, position: types.Position) -> int:
        number = min(position.line + 1, len(source.line_starts))
        character = position.character - self.margin(source, number)
        columns = accumulate(map(self.units, source.line(number)))
        return source.line_starts[number - 1] + sum(column <= character for column in columns)

    def location(self, place: Location) -> types.Location:
        uri = self.uri_of(place.source) or from_fs_path(str(_path(place.source)))
        return types.Location(uri or place.source.name, self.range(*place))

    def diagnostic(self, source: Source, found: Diagnostic) -> types.Diagnostic:
        """A finding in a used file is shown at the top of this one, with a link."""
        own = found.location.source is source
        related = found.related[:20] if own else [found.location]
        return types.Diagnostic(
            self.range(source, found.location.span if own else Span(0, 0)),
            f"{'' if own else f'{found.location}: '}{found.message}\nhelp: {found.hint}",
            types.DiagnosticSeverity(_SEVERITIES[found.severity]),
            found.code,
            source="wrig",
            related_information=[
                types.DiagnosticRelatedInformation(self.location(r), "see also") for r in related
            ],
        )

    def read(self, uri: str) -> Source:
        path = Path(to_fs_path(uri) or "untitled.wrig")
        return Source.of(self.workspace.get_text_document(uri).source, str(path), path.parent)

    def analysed(self, source: Source) -> Document:
        return Document(source, {_path(own): own for uri, own in self.sources.items() if to_fs_path(uri)})

    def document(self, uri: str) -> Document:
        """A request may be about a file that is not open."""
        try:
            return self.documents.get(uri) or self.analysed(self.sources.get(uri) or self.read(uri))
        except (OSError, UnicodeError) as error:
            raise _failure(f"cannot read {uri}: {error}") from None

    def refresh(self, uri: str) -> None:
        """Check a file again if it is open, and the open files that use it."""
        path = Path(to_fs_path(uri) or "untitled.wrig").resolve()
        users = [
            other for other, document in self.documents.items() if other != uri and document.depends_on(path)
        ]
        stale = [each for each in [uri, *users] if each in self.sources]
        for each in stale:
            self.documents.pop(each, None)
        for each in stale:
            self.documents[each] = document = self.analysed(self.sources[each])
            found = [self.diagnostic(document.source, own) for own in document.diagnostics]
            version = self.workspace.get_text_document(each).version
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(each, found, version))

    def pointed_at(self, uri: str, position: types.Position) -> tuple[Document, int]:
        document = self.document(uri)
        return document, self.offset(document.source, position)

    def places(
        self, uri: str, position: types.Position, definitions: bool, uses: bool
    ) -> list[types.Location]:
        document, offset = self.pointed_at(uri, position)
        found = document.at(offset)
        return [
            self.location(place)
            for place in (document.places(found.entity, definitions, uses) if found else ())
        ]


server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _change(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.sources[uri] = server.read(uri)
    server.refresh(uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _save(params: types.DidSaveTextDocumentParams) -> None:
    """The files that it reads from disk may have changed."""
    server.refresh(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    server.documents.pop(uri := params.text_document.uri, None)
    server.sources.pop(uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
    server.refresh(uri)


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    document, offset = server.pointed_at(params.text_document.uri, params.position)
    able = server.client_capabilities.text_document
    formats = (able and able.hover and able.hover.content_format) or ()
    kind = types.MarkupKind.Markdown if types.MarkupKind.Markdown in formats else types.MarkupKind.PlainText
    return types.Hover(types.MarkupContent(kind, text)) if (text := document.hover(offset)) else None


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
    document, offset = server.pointed_at(params.text_document.uri, params.position)
    if (found := document.at(offset)) is None:
        return None
    try:
        places, name = document.renamed(found.entity, params.new_name)
    except WrigError as error:
        raise _failure(str(error)) from None
    changes: dict[str, list[types.TextEdit]] = {}
    for place in map(server.location, places):
        changes.setdefault(place.uri, []).append(types.TextEdit(place.range, name))
    return types.WorkspaceEdit(changes)


@server.feature(types.TEXT_DOCUMENT_COMPLETION)
def _completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    found = server.document(params.text_document.uri).compiled.occurrences.entities()
    names = {quoted_name(entity.name): entity.kind for entity, defines in found if defines}
    names |= dict.fromkeys(sorted(KEYWORDS - {"_"}), "keyword") | dict.fromkeys(_FORMS, "form")
    return [types.CompletionItem(name, detail=kind) for name, kind in names.items()]


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    source = server.document(params.text_document.uri).source
    try:
        text = formatted(source) if format_of(source) == "wrig" else source.text
    except SourceError:
        return None
    whole = server.range(source, Span(0, len(source.text)))
    return [types.TextEdit(whole, text.replace("\n", source.newline))] if text != source.text else []


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def _code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
    if params.context.only and types.CodeActionKind.QuickFix not in params.context.only:
        return []
    document = server.document(uri := params.text_document.uri)
    source, lines = document.source, range(params.range.start.line + 1, params.range.end.line + 2)
    return [
        types.CodeAction(
            f"Write {text}",
            types.CodeActionKind.QuickFix,
            [server.diagnostic(source, found)],
            edit=types.WorkspaceEdit({uri: [types.TextEdit(server.range(source, span), text)]}),
        )
        for found in document.diagnostics
        if found.location.source is source and found.line in lines
        for span, text in document.fixes(found)
    ]


def lsp() -> None:
    """Run the language server on standard input and output, until the editor ends it."""
    server.start_io()
