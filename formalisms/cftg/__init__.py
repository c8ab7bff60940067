"""Context-free tree grammars and tree-adjoining grammars."""
