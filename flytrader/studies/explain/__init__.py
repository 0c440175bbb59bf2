"""Where a run's return came from."""
