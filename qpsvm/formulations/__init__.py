"""One function per CVXPY program."""
