"""Corpora: the formats that sentences are written in."""
