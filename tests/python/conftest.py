import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import seqwave as sw

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def default_runtime():
    yield
    sw.set_num_threads(0)
    sw._core.set_isa(None)
