"""Exact answers about a grammar."""
