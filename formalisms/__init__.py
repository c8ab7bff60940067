"""The mathematics of weighted and indexed grammars: no parsing of text, no files, no printing."""
