"""The changes that are bet on, their stakes, and how far their evidence is trusted."""
