"""Pickling as versioned plain data that names no private class."""
