"""From tracks to halts: the detectors, and what else later stages need of the fixes."""
