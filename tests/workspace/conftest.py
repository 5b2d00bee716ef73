import pytest

from nedviewer.support.progress import Progress
from nedviewer.workspace.autosave import AutosaveService
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace
from tests.workspace.examples import add_verdict, make_small_workspace


@pytest.fixture
def start_autosave():
    """A function that starts an `AutosaveService` for a workspace or a path."""
    services = []

    def start_service(source):
        services.append(
            AutosaveService(source) if isinstance(source, Workspace) else AutosaveService.open(source, Progress())
        )
        services[-1].start()
        return services[-1]

    yield start_service
    for service in services:
        service.close()


@pytest.fixture
def saved_path(tmp_path):
    """A workspace file with a verdict on its first story."""
    write_workspace(tmp_path / "desk.nedwork", add_verdict(make_small_workspace(), 0))
    return tmp_path / "desk.nedwork"
