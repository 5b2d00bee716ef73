from nedviewer.text.embeddings import hub
from tests.embedding_models import create_tiny_model
from tests.gui.driver import get_notification_texts, open_stream


def test_download_size_is_displayed(empty_window, sample, tmp_path, monkeypatch):
    directory = create_tiny_model(tmp_path / "snapshot")

    class DownloadedRepository:
        def __init__(self, *arguments):
            pass

        def has_file(self, name):
            return (directory / name).exists()

        def get_directory(self):
            return directory

        def get_download_size(self, name):
            return 60_000_000

        download_file = record_missing_file = record_main_revision = __init__

    monkeypatch.setattr("nedviewer.gui.services.notices._DISPLAY_MS_PER_BUTTON", 600_000)
    monkeypatch.setattr(hub, "HubRepository", DownloadedRepository)
    open_stream(empty_window, sample, "semantic", embeddings="news/tiny")
    assert "Downloading news/tiny (120 MB)" in get_notification_texts(empty_window)
