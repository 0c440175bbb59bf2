"""The three kinds of record that `replay` compares with, and the result that they share."""
