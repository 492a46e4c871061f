"""Flickr's search and image hosts, with their documented quirks, for a loopback server."""

import json
from urllib.parse import parse_qsl, urlsplit

KEY = "0123456789abcdef-secret-key"
NEW_YEAR_2021 = 1609459200


def failure(code, message):
    return 200, {}, json.dumps({"stat": "fail", "code": code, "message": message}).encode()


class FakeFlickr:
    def __init__(self):
        self.url, self.hits, self.files = "", {}, {}
        self.troubles, self.searches, self.downloads = {}, [], []
        self.page_limit, self.empty_pages = 500, []

    def add(self, query, number, content=None, sizes=("l", "o"), **fields):
        """Only the last size has the content. Without content, the photo has been deleted."""
        hit = {"id": str(number), "owner": "1@N00", "ownername": "An Author", "title": "Portrait"}
        hit |= {"license": "4", "dateupload": str(NEW_YEAR_2021 + 1000 * number), **fields}
        hit |= {f"url_{size}": f"{self.url}/{number}_{size}.jpg" for size in sizes}
        self.hits.setdefault(query, []).append(hit)
        if content:
            self.files[f"/{number}_{sizes[-1]}.jpg"] = content

    def __call__(self, address):
        parts = urlsplit(address)
        if self.troubles.get(parts.path):
            return self.troubles[parts.path].pop(0)
        if parts.path == "/rest":
            return self.search(dict(parse_qsl(parts.query)))
        self.downloads.append(parts.path)
        return (200, {}, self.files[parts.path]) if parts.path in self.files else (410, {}, b"")

    def search(self, query):
        self.searches.append(query)
        if query["api_key"] != KEY:
            return failure(100, f"Invalid API Key ({query['api_key']})")
        dates = range(int(query["min_upload_date"]), int(query["max_upload_date"]) + 1)
        hits = [hit for hit in self.hits.get(query["text"], []) if int(hit["dateupload"]) in dates]
        size, page = min(self.page_limit, int(query["per_page"])), int(query["page"])
        if page in self.empty_pages:
            self.empty_pages.remove(page)
            return 200, {}, b'{"stat": "ok", "photos": {"pages": 0, "total": 0, "photo": []}}'
        last = -(-min(len(hits), 4000) // size)
        start = (min(page, last) - 1) * size  # later pages repeat the last one
        photos = {
            "page": str(page),
            "pages": str(-(-len(hits) // size) + 1),
            "total": len(hits) if page % 2 else "",
            "photo": hits[max(0, start - 1) : start + size],  # pages overlap
        }
        return 200, {}, json.dumps({"photos": photos, "stat": "ok"}).encode()
