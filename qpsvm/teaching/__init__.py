"""Derivations and traces."""
