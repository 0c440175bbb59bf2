"""Metrics, statistics, the run folder, and terminal and HTML output."""
