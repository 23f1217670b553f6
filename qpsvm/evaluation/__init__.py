"""Resampling, metrics and search."""
