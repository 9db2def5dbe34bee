"""The AVPE paper's recipe."""
