"""Every built-in detector passes the conformance suite."""

import pytest

from nedviewer.detectors.registry import DETECTORS
from nedviewer.testing.conformance import DetectorConformance
from tests.detectors.requirements import create_required_options


@pytest.mark.slow
class TestBuiltInDetectors(DetectorConformance):
    @pytest.fixture(params=list(DETECTORS))
    def detector_name(self, request):
        return request.param

    @pytest.fixture
    def required_options(self, detector_name, tmp_path):
        return create_required_options(detector_name, tmp_path)
