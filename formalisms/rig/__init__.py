"""Weighted random-access indexed grammars (Hopkins 2022)."""
