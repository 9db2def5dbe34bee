"""Logistic PCA, after Landgraf and Lee."""
