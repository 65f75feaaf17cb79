import pytest

from bearingwatch.models.site.learning import fit
from tests.models.site.signals import first_examples


@pytest.fixture(scope="session")
def live():
    return fit(first_examples())
