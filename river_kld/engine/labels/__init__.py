"""The test of P(y given x): a model of the label, and bets on its errors in each region."""
