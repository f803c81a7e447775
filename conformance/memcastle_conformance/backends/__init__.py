"""The conformance suite for storage backends. It needs pytest and Hypothesis.

Subclass `BackendSuite` in a test module, with a fixture `open_backend`: a function that returns a new,
empty backend each time.
"""

import pytest

pytest.register_assert_rewrite(__name__)

from memcastle_conformance.backends.finding import Finding  # noqa: E402
from memcastle_conformance.backends.keeping import Keeping  # noqa: E402
from memcastle_conformance.backends.running import Running  # noqa: E402

__all__ = ["BackendSuite"]


class BackendSuite(Keeping, Finding, Running):
    pass
