import pytest

from anodiff import read_tracks


@pytest.fixture
def opened(tmp_path):
    """Write a file, from text or bytes, and read it."""

    def open_text(text, encoding="utf-8", **options):
        (tmp_path / "file").write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return read_tracks(tmp_path / "file", **options)

    return open_text
