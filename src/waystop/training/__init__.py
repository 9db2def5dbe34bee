"""Learning models from labels, and scoring them."""
