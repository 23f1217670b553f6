import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    return Figure(figsize=(4, 3), dpi=50).subplots()


@pytest.fixture
def drawn(ax):
    """The coordinates of the artist whose label starts so, or None if there is none."""

    def find(label):
        for artist in [*ax.lines, *ax.collections]:
            if artist.get_label().startswith(label):
                for getter in ("get_xydata", "get_segments", "get_offsets"):
                    if hasattr(artist, getter):
                        return getattr(artist, getter)()
        return None

    return find
