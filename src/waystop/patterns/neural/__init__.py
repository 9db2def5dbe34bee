"""Autoencoders. Training them needs JAX; using them needs only NumPy."""
