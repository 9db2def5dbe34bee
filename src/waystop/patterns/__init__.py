"""From diaries to slots, patterns and synthetic days."""
