"""Test support for the authors of detector plug-ins. It needs pytest."""

import pytest

pytest.register_assert_rewrite("nedviewer.testing.conformance")
