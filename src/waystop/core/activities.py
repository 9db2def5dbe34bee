"""The activities that waystop knows by name."""

# AVPE's eight labels. Its "pick_up" is of passengers; the truck paper's "pickup" is of cargo.
AVPE_PURPOSEFUL = ("drive_through", "drop_off", "parked", "pick_up")
AVPE_INCIDENTAL = ("barrier", "driving", "manoeuvre", "traffic")

# The truck paper's types at stops, in the order of its Table 1.
TRUCK_PURPOSEFUL = ("off_shift", "pickup", "delivery", "pickup_delivery", "work_other", "rest", "anomaly")

# "stop" is a purposeful halt of which no more is known.
PURPOSEFUL = frozenset(
    (*AVPE_PURPOSEFUL, *TRUCK_PURPOSEFUL, "stop", "base", "fuel", "service", "passenger_stop", "other")
)
INCIDENTAL = frozenset((*AVPE_INCIDENTAL, "travel", "gap"))

# What a vehicle does wherever its labels say nothing.
DRIVING = "driving"
