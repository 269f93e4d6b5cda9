"""KLD's sequential test: columns, then cells, then bets, then evidence, then a `Drift`."""
