"""NIST's scoring: trials, costs, DET curves and intervals."""
