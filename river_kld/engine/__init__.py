"""KLD's compiled loop, and when to fit what it reads."""
