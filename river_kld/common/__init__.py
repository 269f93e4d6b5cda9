"""What the detectors and the objects that hold them share."""
