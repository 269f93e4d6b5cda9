"""What a number is expected to be: its level, its cycle and its recent values."""
