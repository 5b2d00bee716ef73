"""Experiments that find which weighting and metric best predict a stream's categories or events."""
