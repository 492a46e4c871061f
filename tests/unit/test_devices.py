import threading

import pytest

from stylemend import devices
from stylemend.errors import InputError


@pytest.mark.parametrize(
    ("listed", "cards"),
    [("", []), ("-1", []), ("3, 1", ["3", "1"]), ("0,-1,2", ["0"]), ("MIG-a/1/2", ["MIG-a/1/2"])],
)
def test_visible_cards(monkeypatch, listed, cards):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    assert devices.visible_cards() == cards


def test_a_third_job_waits_for_one_of_two_cards(monkeypatch, tmp_path):
    monkeypatch.setenv("STYLEMEND_LOCKS", str(tmp_path))
    held = []

    def third():
        with devices.hold_card(["a", "b"]) as card:
            held.append(card)

    with devices.hold_card(["a", "b"]) as first:
        with devices.hold_card(["a", "b"]) as second:
            (waiting := threading.Thread(target=third)).start()
            waiting.join(0.3)
            assert (first, second, held) == ("a", "b", [])
        waiting.join()
    assert held == ["b"]


def test_cuda_without_a_card_fails(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="no GPU is visible"), devices.claim("cuda"):
        pass
