"""The AVPE paper's model."""
