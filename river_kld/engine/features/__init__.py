"""The test of P(x), or of one number."""
