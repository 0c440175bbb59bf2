"""Figures and tables that are worked out from a finished run."""
