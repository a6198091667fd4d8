"""What every test and docstring example can count on."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import anodiff

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _names_for_examples(doctest_namespace):
    doctest_namespace.update(anodiff=anodiff, np=np, pd=pd)


@pytest.fixture
def rng():
    return np.random.default_rng(20)
