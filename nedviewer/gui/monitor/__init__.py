"""Live sources, the watchlist and desktop alerts."""
