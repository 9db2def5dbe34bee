from datetime import timedelta

import pytest
from days import fleet

import waystop


@pytest.fixture(scope="session")
def slots():
    return waystop.to_slots(fleet(20, 5), slot=timedelta(minutes=30))


@pytest.fixture(scope="session")
def unseen(slots):
    return waystop.to_slots(fleet(6, 3, seed=1), like=slots.layout)


@pytest.fixture(scope="session")
def vae(slots, unseen):
    return waystop.VAE(epochs=2, width=32).fit(slots, unseen)
