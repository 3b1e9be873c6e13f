import pytest

from nonsmooth.data.loading import load_files


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """A data set from data frames, by way of files. Its label is the column y."""
    folder = tmp_path_factory.mktemp("tables")

    def load(train, test=None, **settings):
        paths, first = {}, "file" if "test_share" in settings else "train"
        for key, table in {first: train, "test": test}.items():
            if table is not None:
                paths[key] = str(folder / f"{key}.csv")
                table.to_csv(paths[key], index=False)
        return load_files({**paths, "label": "y", **settings})

    return load
