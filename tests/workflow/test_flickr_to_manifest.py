import json
import shutil

import numpy as np
import pandas as pd
from fake_flickr import KEY, FakeFlickr, failure
from helpers import serve
from project import Project

from stylemend.dataset.sources import sample_path
from stylemend.images import encode, read_image

MEN, WOMEN = "portrait man", "portrait woman"


def fill(flickr):
    first, second = (read_image(sample_path(n)) for n in ("astronaut.png", "grace_hopper.jpg"))
    flickr.add(MEN, 1, encode(first), title="<script>alert(1)</script>")
    flickr.add(MEN, 2, encode(first[:, ::-1]), sizes=("l",), license=9)  # no original on offer
    flickr.add(MEN, 3)  # deleted
    flickr.add(MEN, 4, encode(first, "JPEG", quality=95))  # a near-duplicate of the first
    flickr.add(MEN, 5, encode(first), license="0")  # under a licence that we did not ask for
    flickr.add(WOMEN, 6, encode(second), sizes=("l", "h", "k"))
    flickr.add(WOMEN, 7, encode(np.zeros((99, 99, 3), np.uint8)))
    flickr.add(WOMEN, 8, sizes=())
    flickr.add(WOMEN, 9, encode(second[:, ::-1, 1]))
    busy = (429, {"Retry-After": "1"}, b"<html>Too many requests</html>")
    flickr.troubles = {"/rest": [failure(105, "Unavailable"), busy, None], "/6_k.jpg": [busy]}


def test_from_flickr_to_a_set_and_back_from_its_manifest(tmp_path, weights):
    flickr = FakeFlickr()
    with serve(flickr) as flickr.url:
        fill(flickr)
        # The sample portraits are small, old photographs.
        lenient = {"min_face_size": 100, "min_fine_detail": 0, "max_noise": 20}
        search = {"endpoint": f"{flickr.url}/rest", "pause": 0}
        dataset = {"source": "flickr", "filter": True, "count": 1, "flickr": search}
        project = Project(tmp_path / "first", dataset=dataset)
        folder = project.results / "dataset"
        output = project.run("collect", fails=True)
        assert "needs an API key" in output

        project.environment["FLICKR_API_KEY"] = KEY
        output += project.run("dataset", fails=True)
        assert "Too few faces are left: 0 of 1 for 'portrait man'" in output
        assert "low resolution: 5" in output and not pd.read_csv(folder / "audit.csv").kept.any()

        dataset["thresholds"], requests = lenient, (len(flickr.searches), len(flickr.downloads))
        review = "\ufeffFile;Decision\r\n\r\nFLICKR-2;Drop\r\n".encode()
        (folder / "review.csv").write_bytes(review)
        made = project.recomputed("dataset")
        assert [name.rpartition("/")[0] for name in made] == ["dataset/images"] * 2
        assert (len(flickr.searches), len(flickr.downloads)) == requests
        assert (folder / "review.csv").read_bytes() == review

        audit = pd.read_csv(folder / "audit.csv", index_col="file", keep_default_na=False)
        reasons = audit.reasons.to_dict()
        assert {reasons.pop("flickr-1"), reasons.pop("flickr-4")} == {"", "duplicate"}
        assert reasons == {
            "flickr-2": "dropped in review",
            "flickr-3": "unavailable: HTTP 410",
            "flickr-6": "",
            "flickr-7": "no face",
            "flickr-8": "unavailable: no size is offered",
            "flickr-9": "black-and-white; duplicate",
        }
        assert set(audit.obstructed) == {"not checked"}
        assert "<script>" not in (folder / "review" / "index.html").read_text()
        assert "An Author" in (folder / "credits.html").read_text()
        written = [path.read_bytes() for path in project.folder.rglob("*") if path.is_file()]
        assert KEY not in output and not any(KEY.encode() in content for content in written)

        def rebuilt(name):
            other = Project(tmp_path / name, dataset={"source": "manifest", "path": "set.json"})
            other.config["dataset"]["flickr"] = {"pause": 0}
            other.config["weights"] = "no-weights-here"
            shutil.copy(folder / "manifest.json", other.folder / "set.json")
            return other.results / "dataset", other.run("dataset")

        again, _ = rebuilt("second")
        assert len(flickr.searches) == requests[0]
        for name in ("manifest.json", *(f"{entry[8:]}/truth.png" for entry in made)):
            assert (again / name).read_bytes() == (folder / name).read_bytes()

        flickr.files["/6_k.jpg"] += b"edited"
        again, output = rebuilt("third")
        assert "flickr-6 changed" in output
        assert len(json.loads((again / "manifest.json").read_text())["faces"]) == 1
