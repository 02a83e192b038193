import pytest


@pytest.fixture(autouse=True)
def _forgotten(own_definitions):
    pass
