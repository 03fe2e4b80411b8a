"""Gives these tests an executable cache of their own, which lasts from run to run."""

import pytest


@pytest.fixture(scope="session")
def executable_cache(pytestconfig):
    return pytestconfig.cache.mkdir("executables")


@pytest.fixture(autouse=True)
def environment(executable_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("ANVL_CACHE_DIR", str(executable_cache))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["direct", "compiled"])
def both_ways(request, monkeypatch):
    """Runs a test with its un-jitted statements on the direct path, and again with all of them compiled."""
    monkeypatch.setenv("ANVL_DIRECT", "on" if request.param == "direct" else "off")
