import pytest

from pulumi_accelerators.catalog.catalog import Catalog, read_own_rows


@pytest.fixture
def own(tmp_path):
    def catalog(text):
        (tmp_path / "catalog.yaml").write_text(text)
        return Catalog(read_own_rows(tmp_path / "catalog.yaml"))

    return catalog
