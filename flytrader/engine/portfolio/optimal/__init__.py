"""The portfolio that maximises forecast less risk and costs."""
