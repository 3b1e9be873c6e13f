import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes, exactly as given, to a file of the test's own folder."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
