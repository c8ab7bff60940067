"""Grammars from data."""
