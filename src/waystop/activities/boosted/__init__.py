"""The default recipe's model."""
