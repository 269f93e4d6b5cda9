"""The published detectors that watch a classifier's errors."""
