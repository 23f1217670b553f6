"""Whole jobs, from files to reports."""
