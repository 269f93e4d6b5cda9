"""What to expect of a row: lags, cycles and the label's model. This package only fits."""
