"""The languages that grammars are written in: text in, and typed rules or diagnostics out."""
