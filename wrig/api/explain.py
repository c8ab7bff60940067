"""The meaning of diagnostics' codes."""

from grammar_lang.lint.explanations import Explanation, explain

__all__ = ["Explanation", "explain"]
