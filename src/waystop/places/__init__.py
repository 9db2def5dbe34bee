"""From stops to places, sites and bases."""
