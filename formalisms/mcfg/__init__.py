"""Multiple context-free grammars, and well-nestedness."""
