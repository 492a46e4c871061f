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
        flickr.add(QUERY, number, None if number == 1 else b"photo")
    flickr.troubles = {f"/{number}_o.jpg": [(403, {}, b"")] for number in range(2, 7)}
    with pytest.raises(InputError, match="resume"):
        collect(flickr, tmp_path)
    searches = len(flickr.searches)
    index = collect(flickr, tmp_path)
    assert flickr.downloads == [f"/{number}_o.jpg" for number in range(8)]
    assert len(flickr.searches) == searches
    assert index.failures == {"flickr-1": "unavailable: HTTP 410"}
    assert index.photos["flickr-2"].credit.licence == "CC BY 2.0"


def test_one_stubborn_photo_is_skipped_and_tried_again_later(flickr, tmp_path):
    for number in range(2):
        flickr.add(QUERY, number, b"photo")
    flickr.troubles["/0_o.jpg"] = [(200, {"Content-Length": 99}, b"cut")] * web.ATTEMPTS
    assert list(collect(flickr, tmp_path).failures) == ["flickr-0"]
    assert not collect(flickr, tmp_path).failures
