"""Findings about grammars that are allowed to run, and the explanation of every code."""
