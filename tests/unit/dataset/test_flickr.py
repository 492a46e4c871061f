import traceback

import pytest
from fake_flickr import KEY, NEW_YEAR_2021, FakeFlickr, failure
from helpers import serve

from stylemend.config.study import Study
from stylemend.dataset import web
from stylemend.dataset.flickr import Search, collect_flickr
from stylemend.errors import InputError
from stylemend.store.folders import Store

QUERY = "portrait man"


@pytest.fixture
def flickr(monkeypatch):
    monkeypatch.setenv("FLICKR_API_KEY", KEY)
    fake = FakeFlickr()
    fake.waits = []
    monkeypatch.setattr(web.time, "sleep", fake.waits.append)
    with serve(fake) as fake.url:
        yield fake


def searching(flickr, hits=1000):
    terms, endpoint = Study.load({}).config.dataset.flickr, f"{flickr.url}/rest"
    return Search(web.Client(0), QUERY, hits, terms.uploaded_from, None, terms.licences, endpoint)


def search(flickr, **changes):
    return [hit["id"] for hit in searching(flickr, **changes).hits()]


def collect(flickr, folder):
    return collect_flickr([searching(flickr)], Store(folder / "searches"), Store(folder / "photos"))


def test_the_search_asks_for_what_the_paper_did(flickr):
    assert search(flickr) == []
    wanted = {"min_upload_date": str(NEW_YEAR_2021), "license": "2,4,8,9,10,11,14"}
    wanted |= {"safe_search": "1", "content_types": "0", "text": QUERY}
    assert wanted.items() <= flickr.searches[0].items()


@pytest.mark.parametrize(
    ("there", "wanted", "found"), [(1200, 1000, 1000), (700, 1000, 700), (4600, 4500, 4500)]
)
def test_paging_survives_repeats_and_the_cap(flickr, there, wanted, found):
    for number in range(there):
        flickr.add(QUERY, number, dateupload=NEW_YEAR_2021 + 20_000 * number)
    hits = search(flickr, hits=wanted)
    assert len(hits) == len(set(hits)) == found


def test_passing_troubles_are_waited_out(flickr):
    flickr.add(QUERY, 1)
    busy = (429, {"Retry-After": "17"}, b"<html>")
    flickr.troubles["/rest"] = [
        failure("201", "Later"),
        busy,
        (200, {}, b"<html>"),
        (502, {}, b""),
        None,
    ]
    assert search(flickr) == ["1"] and 17 in flickr.waits


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        (failure(100, f"Invalid API Key {KEY}"), "error 100.*Check FLICKR_API_KEY"),
        (failure(18, "Illogical arguments"), "error 18"),
        ((403, {}, b""), "refused: HTTP 403"),
        ((429, {"Retry-After": "Wed, 01 Jan 2098 00:00:00 GMT"}, b""), "asks us to wait"),
        (None, "keeps failing: ConnectionError"),
    ],
)
def test_lasting_errors_are_named_without_the_key(flickr, trouble, message):
    flickr.troubles["/rest"] = [trouble] * web.ATTEMPTS
    with pytest.raises(InputError, match=message) as caught:
        search(flickr)
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_downloading_resumes_photo_by_photo(flickr, tmp_path):
    for number in range(8):
        flickr.add(QUERY, number, None if number == 1 else b"photo", sizes=("o",))
    flickr.troubles = {f"/{number}_o.jpg": [(403, {}, b"")] for number in range(2, 7)}
    with pytest.raises(InputError, match="resume"):
        collect(flickr, tmp_path)
    searches = len(flickr.searches)
    index = collect(flickr, tmp_path)
    assert flickr.downloads == [f"/{number}_o.jpg" for number in (0, 1, 7, 2, 3, 4, 5, 6)]
    assert len(flickr.searches) == searches
    assert index.failures == {"flickr-1": "unavailable: HTTP 410"}
    assert index.photos["flickr-2"].credit.licence == "CC BY 2.0"


def test_one_stubborn_photo_is_skipped_and_tried_again_later(flickr, tmp_path):
    for number in range(2):
        flickr.add(QUERY, number, b"photo")
    flickr.troubles["/0_o.jpg"] = [(200, {"Content-Length": 99}, b"cut")] * web.PHOTO_ATTEMPTS
    assert list(collect(flickr, tmp_path).failures) == ["flickr-0"]
    assert not collect(flickr, tmp_path).failures


THROTTLED = (429, {}, b"<html>")


@pytest.mark.parametrize("reply", [THROTTLED, (429, {"Retry-After": "600"}, b""), (403, {}, b"")])
def test_a_throttled_original_falls_back_and_the_size_used_is_recorded(flickr, tmp_path, reply):
    flickr.add(QUERY, 1, b"original", sizes=("l", "k", "o"))
    flickr.files |= {"/1_k.jpg": b"2048 px", "/1_l.jpg": b"1024 px"}
    flickr.troubles["/1_o.jpg"] = [reply] * 99
    for _ in range(2):
        assert collect(flickr, tmp_path).photos["flickr-1"].credit.source.endswith("/1_k.jpg")
    assert flickr.downloads == ["/1_k.jpg"] and sum(flickr.waits) < 60


def test_a_throttle_that_passes_does_not_cost_the_original(flickr, tmp_path):
    flickr.add(QUERY, 1, b"original")
    flickr.files["/1_l.jpg"] = b"small"
    flickr.troubles["/1_o.jpg"] = [THROTTLED] * web.PHOTO_ATTEMPTS
    assert collect(flickr, tmp_path).photos["flickr-1"].credit.source.endswith("/1_o.jpg")


def test_requests_slow_down_after_a_429_and_speed_up_again(flickr):
    flickr.add(QUERY, 1, b"photo")
    flickr.troubles["/1_o.jpg"] = [THROTTLED] * 2
    client, pauses = web.Client(1), []
    for _ in range(60):
        client.get(f"{flickr.url}/1_o.jpg", bytes)
        pauses.append(flickr.waits[-1])
    assert pauses[0] == 4 and pauses == sorted(pauses, reverse=True) and pauses[-1] < 1.1


def test_photos_that_always_fail_never_stop_a_rerun_for_good(flickr, tmp_path):
    bad = [*range(3, 15), 17]
    for number in range(20):
        flickr.add(QUERY, number, b"photo", sizes=("o",))
    flickr.troubles = {f"/{number}_o.jpg": [THROTTLED] * 99 for number in bad}
    for _ in range(2):
        with pytest.raises(InputError, match="resume"):
            collect(flickr, tmp_path)
    for _ in range(2):
        assert set(collect(flickr, tmp_path).failures) == {f"flickr-{number}" for number in bad}


def test_an_empty_search_is_not_saved(flickr, tmp_path):
    with pytest.raises(InputError, match="found nothing for 'portrait man'"):
        collect(flickr, tmp_path)
    flickr.add(QUERY, 1, b"photo")
    assert list(collect(flickr, tmp_path).photos) == ["flickr-1"]


@pytest.mark.parametrize(("empty", "found"), [([], 1000), ([3], 1000), ([3, 3], 951)])
def test_small_and_empty_pages_do_not_end_a_search(flickr, empty, found):
    for number in range(1050):
        flickr.add(QUERY, number)
    flickr.page_limit, flickr.empty_pages = 100, empty
    assert len(search(flickr)) == found


def test_the_key_is_checked_unless_the_search_is_saved(flickr, tmp_path, monkeypatch):
    flickr.add(QUERY, 1, b"photo")
    collect(flickr, tmp_path)
    monkeypatch.setenv("FLICKR_API_KEY", "wrong")
    searching(flickr).check_key(Store(tmp_path / "searches"))
    with pytest.raises(InputError, match="Check FLICKR_API_KEY"):
        searching(flickr).check_key(Store(tmp_path / "others"))
