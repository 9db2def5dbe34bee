"""From halts to activities: the models that tell stops from traffic."""
