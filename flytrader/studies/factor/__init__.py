"""The factor study: whether scores foretell returns, for how long, and beyond their costs."""
