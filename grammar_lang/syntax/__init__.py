"""The `.wrig` syntax: tokens, the parser, the AST and the printer."""
