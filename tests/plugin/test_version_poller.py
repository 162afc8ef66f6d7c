from sidecard.plugin import version_poller
from sidecard.plugin.version_poller import VersionPoller


def test_invalidate_discards_read_in_progress():
    versions = iter(["before the write", "after the write"])

    def read_version():
        version = next(versions, "after the write")
        if version == "before the write":
            poller.invalidate()
        return version

    poller = VersionPoller(read_version)
    poller.get_version()
    assert poller.get_version() == "after the write"


def test_was_recent_holds_only_for_previous_version_until_invalidated(monkeypatch):
    monkeypatch.setattr(version_poller, "MAX_AGE_S", 0)
    monkeypatch.setattr(version_poller, "MAX_STALE_S", 60)
    versions = iter("abcc")
    poller = VersionPoller(lambda: next(versions, "c"))
    assert [poller.get_version() for _ in range(4)][-1] == "c"
    assert [poller.was_recent(version) for version in "abc"] == [False, True, False]
    poller.invalidate()
    assert not poller.was_recent("b")
