"""Keeps a model current with a pool of experts: copies of it that have learned other rows."""
