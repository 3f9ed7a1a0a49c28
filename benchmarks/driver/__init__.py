"""Builds the benchmark programs, runs them in turn, and reports the ratios."""
