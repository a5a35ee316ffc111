"""The test passes, but leaves its client's thread behind."""
from client import Client


def test_starts_empty():
    assert Client().outbox.empty()
