"""Linear readouts, mixed by gates that follow which style has been paying."""
