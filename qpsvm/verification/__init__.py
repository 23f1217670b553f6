"""Checking solvers against each other, and other people's models against the optimum."""
