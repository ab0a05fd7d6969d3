import pytest
from browsing import browser, page  # noqa: F401
from scripted import BROKEN, TESTS, Project

from loop_engineer.engine import limits

OWN_PROCESSES = ("processes", "hosts", "browser", "installers")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("processes"):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    """In this process, a call that keeps failing is given up after three tries, and not after five minutes."""
    monkeypatch.setattr(limits, "RETRY_SECONDS", 0)
    monkeypatch.setattr(limits, "FIRST_RETRY", 0.01)


@pytest.fixture
def project(request, tmp_path):
    """An empty folder, without git."""
    in_process = not any(map(request.node.get_closest_marker, OWN_PROCESSES))
    return Project(tmp_path.resolve() / "project", tmp_path.resolve() / "home", in_process)


@pytest.fixture
def calc(project):
    """A git repository with one passing and one failing test."""
    return project.write({"calc.py": BROKEN, "test_calc.py": TESTS}).commit_all()
