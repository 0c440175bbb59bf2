"""What a brain is told about its last decision."""
