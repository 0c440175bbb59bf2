"""The charts and tables of a run's page, by topic."""
