"""The Compare page: run comparisons, parameter sweeps and the paper's experiments."""
