"""Interactive Qt rendering of figures."""
