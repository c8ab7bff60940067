"""Symbols, trees and errors that every formalism shares."""
