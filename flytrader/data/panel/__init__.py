"""A market under a set of rules: its usable prices, and what is doubtful in them."""
