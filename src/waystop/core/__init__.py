"""What every stage shares: column types, errors, geometry, kernels and safe files."""
