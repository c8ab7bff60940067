"""Parsing: charts that make forests of derivations, and what is computed on them."""
