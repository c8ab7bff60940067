"""From an AST to typed rule objects: files, names and lowering."""
