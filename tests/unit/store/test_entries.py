import errno
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylemend.errors import InputError
from stylemend.store.entries import Index, Store, folder_name, is_intact, read_json


@given(st.text(min_size=1, max_size=300), st.text(min_size=1, max_size=300))
def test_any_name_is_one_folder_of_its_own(a, b):
    assert Path(folder_name(a)).name == folder_name(a) and not folder_name(a).startswith(".")
    assert len(folder_name(a).encode()) <= 255
    assert (folder_name(a) == folder_name(b)) == (a == b)


def test_ordinary_names_are_kept():
    assert folder_name("Zoë at 3.5 写真.JPG") == "Zoë at 3.5 写真.JPG"


def test_an_entry_counts_only_whole_and_under_its_key(tmp_path):
    store = Store(tmp_path)
    entry = store.put("a", "key", {"x": b"12"}, note=1)
    assert store.get("a", "key") == entry and store.get("a", "other") is None
    (entry.folder / "x").write_bytes(b"13")
    assert store.get("a", "key") is None


@pytest.mark.parametrize("writes_that_fit", [0, 1, 2])
def test_a_full_disk_leaves_no_partial_result(tmp_path, monkeypatch, writes_that_fit):
    store, write, room = Store(tmp_path), Path.write_bytes, iter(range(writes_that_fit))
    earlier = store.put("earlier", "key", {"x": b"12"})

    def filling_up(path, content):
        if next(room, None) is None:
            write(path, content[:1])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", filling_up)
    with pytest.raises(OSError, match="No space"):
        store.put("a", "key", {"x": b"12", "y": b"34"})
    assert store.get("a", "key") is None and store.get("earlier", "key") == earlier
    assert len(list((tmp_path / "a").iterdir())) == writes_that_fit


def test_an_index_can_move_and_notices_a_loss(tmp_path):
    entry = Store(tmp_path / "here").put("a", "key", {"x": b"12"})
    Index({"a": entry}, {"b": "why"}).write(tmp_path / "here" / "index.json")
    path = (tmp_path / "here").rename(tmp_path / "there") / "index.json"
    index = Index.read(path)
    assert is_intact(path) and index.failures == {"b": "why"}
    (index.entries["a"].folder / "x").unlink()
    assert not is_intact(path)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer stylemend"):
        read_json(tmp_path / "a.json")
