"""A simulated fleet with true labels."""
