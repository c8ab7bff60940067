"""The flat rule table, and the computations that are written once on it."""
