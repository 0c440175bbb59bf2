"""One job, its driver and its result. The other studies build on them."""
