"""From a watch that has seen a change to a `Drift`. This work is only done at an alarm."""
