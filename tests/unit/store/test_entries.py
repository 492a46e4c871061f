import errno
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylemend.errors import InputError
from stylemend.files import folder_name
from stylemend.store.entries import Entry, Made, Notebook, Policy, Recipe
from stylemend.store.folders import Store
from stylemend.store.listing import list_photos


@given(st.text(min_size=1, max_size=300), st.text(min_size=1, max_size=300))
def test_any_name_is_one_folder_of_its_own(a, b):
    assert Path(folder_name(a)).name == folder_name(a) and not folder_name(a).startswith(".")
    assert len(folder_name(a).encode()) <= 255
    assert (folder_name(a) == folder_name(b)) == (a == b)


def test_ordinary_names_are_kept():
    assert folder_name("Zoë at 3.5 写真.JPG") == "Zoë at 3.5 写真.JPG"


def was_made(shelf, setting, code="", files=("x.png",)):
    """Obtain an entry whose files hold its setting and code."""
    calls, content = [], f"{setting} {code}".encode()
    recipe = Recipe({"setting": setting}, {"module": code})
    entry = shelf.obtain_one(
        "a", recipe, lambda: calls.append(1) or Made(dict.fromkeys(files, content))
    )
    assert all(file.path.read_bytes().startswith(f"{setting} ".encode()) for file in entry.files())
    return bool(calls)


@pytest.fixture
def store(tmp_path):
    return lambda **policy: Store(tmp_path / "here", tmp_path / "aside", Policy(**policy))


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from("ab")), max_size=12))
def test_no_recipe_is_made_twice(tmp_path_factory, recipes):
    folder = tmp_path_factory.mktemp("store")
    made = [recipe for recipe in recipes if was_made(Store(folder / "1", folder / "2"), *recipe)]
    assert made == list(dict.fromkeys(recipes))


@pytest.mark.parametrize("in_folders", [True, False])
def test_the_user_can_accept_old_code_or_force_an_entry(store, tmp_path, in_folders):
    def made(code, **policy):
        if in_folders:
            return was_made(store(**policy), 1, code)
        return was_made(Notebook(tmp_path / "lines", Policy(**policy)), 1, code, files=())

    assert made("old") and not made("new", accept_old_code=True) and made("new")
    assert made("new", forced_by="a run") and not made("new", forced_by="a run")
    assert made("new", forced_by="another") and not made("new")


def test_a_notebook_survives_a_line_that_was_cut_short(tmp_path):
    def made(setting):
        return was_made(Notebook(tmp_path / "lines", Policy()), setting, files=())

    assert made(1) and made(2)
    (tmp_path / "lines").write_bytes((tmp_path / "lines").read_bytes()[:-9])
    assert [made(n) for n in (1, 2, 2)] == [False, True, False]


@pytest.mark.parametrize("record", [b"", b"[]", b"{}", b'{"format": 2, "key": 1}', b"\xff"])
def test_a_damaged_record_is_no_entry(store, tmp_path, record):
    was_made(store(), 1)
    (tmp_path / "here/a/record.json").write_bytes(record)
    assert was_made(store(), 1) and len(list((tmp_path / "here/a").iterdir())) == 2


@pytest.mark.parametrize("next_setting", [1, 2])
def test_what_someone_added_or_edited_is_kept(store, tmp_path, next_setting):
    was_made(store(), 1)
    (tmp_path / "here/a/notes.txt").write_text("mine")
    (tmp_path / "here/a/x.png").write_text("retouched")
    assert was_made(store(), next_setting)
    assert (tmp_path / "here/a/notes.txt").read_text() == "mine"
    assert (tmp_path / "here/a/x.kept-1.png").read_text() == "retouched"
    assert list_photos(tmp_path) == []


@pytest.mark.parametrize("writes_that_fit", [0, 1, 2])
def test_a_full_disk_leaves_the_earlier_result(tmp_path, monkeypatch, writes_that_fit):
    store, write, room = Store(tmp_path), Path.write_bytes, iter(range(writes_that_fit))
    was_made(store, 1)

    def filling_up(path, content):
        if next(room, None) is None:
            write(path, content[:1])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", filling_up)
    with pytest.raises(OSError, match="No space"):
        was_made(store, 2, files=("x.png", "y.png"))
    assert not was_made(store, 1) and len(list((tmp_path / "a").iterdir())) == 2


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "record.json").write_text('{"format": 3}')
    with pytest.raises(InputError, match="newer stylemend"):
        Entry.read(tmp_path)
