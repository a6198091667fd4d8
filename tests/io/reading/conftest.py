import pandas as pd
import pytest

from anodiff import read_tracks


@pytest.fixture
def read_content(tmp_path):
    """Return a function that writes text or bytes to a file, and reads the file's tracks."""

    def write_and_read(content, encoding="utf-8", **options):
        if isinstance(content, str):
            content = content.encode(encoding)
        path = tmp_path / "file"
        path.write_bytes(content)
        return read_tracks(path, **options)

    return write_and_read


@pytest.fixture
def two_tracks():
    """Return two short tracks, as `read_tracks` should return them. The first has a gap."""
    points = [
        (1, 1, 1.5, 10.25),
        (1, 2, 2.5, 11.0),
        (1, 4, 2.75, 12.5),
        (2, 2, -7.0, 3.5),
        (2, 3, -6.5, 3.0),
    ]
    return pd.DataFrame(points, columns=["track", "frame", "x", "y"])


class PickleTrap:
    """An object that creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


@pytest.fixture
def trap(tmp_path):
    """Return an object to pickle. If ``trap.path`` exists afterwards, the pickle was run."""
    return PickleTrap(tmp_path / "sprung")
