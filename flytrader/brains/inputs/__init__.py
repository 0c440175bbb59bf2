"""The inputs that brains read: 22 about each stock, 10 about the market, and the user's own."""
