import pytest


@pytest.fixture(autouse=True)
def own_cache(with_models):
    """Each test has a cache and a working directory of its own."""
