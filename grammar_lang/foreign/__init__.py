"""Readers for other tools' grammar files. Each gives the same AST as the `.wrig` parser."""
