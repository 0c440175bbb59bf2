"""The whole study: pre-training, validation and a blind test."""
