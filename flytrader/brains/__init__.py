"""Stock brains, market brains and the inputs that they read."""
