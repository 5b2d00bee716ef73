"""The detectors, one to a file, and the neighbour index that they share."""
