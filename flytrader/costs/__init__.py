"""What trading costs, and which stocks are liquid enough to trade."""
