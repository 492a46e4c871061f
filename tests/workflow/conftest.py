import pytest
from project import Project


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory, weights):
    """A finished run, which tests compare with and must not change."""
    project = Project(tmp_path_factory.mktemp("undisturbed"), images=3, batch_size=1)
    project.run()
    return project


@pytest.fixture
def finished(undisturbed, tmp_path):
    return undisturbed.copy(tmp_path)
