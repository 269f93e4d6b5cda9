"""The method of the KLD paper, as published."""
