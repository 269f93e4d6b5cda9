"""Wrappers that keep any River model current."""
