"""From the rows that users pass to columns of finite floats, for both KLDs."""
