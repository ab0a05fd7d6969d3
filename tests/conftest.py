import pytest
from scripted import BROKEN, TESTS, Project

OWN_PROCESSES = ("processes", "hosts", "browser", "installers")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("processes"):
            item.add_marker("slow")


@pytest.fixture
def project(request, tmp_path):
    """An empty folder, without git."""
    in_process = not any(map(request.node.get_closest_marker, OWN_PROCESSES))
    return Project(tmp_path.resolve() / "project", tmp_path.resolve() / "home", in_process)


@pytest.fixture
def calc(project):
    """A git repository with one passing and one failing test."""
    return project.write({"calc.py": BROKEN, "test_calc.py": TESTS}).commit_all()
