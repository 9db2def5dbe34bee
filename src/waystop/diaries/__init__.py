"""From stops to trips, diaries and daily totals."""
