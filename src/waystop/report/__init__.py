"""Figures, and the offline reports made of them."""
