import os
import random
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress

from fake_flickr import FakeFlickr
from helpers import serve
from project import Project

DIVERGES_ONCE = """
def restore(problem):
    images = problem.target.clone()
    images[1] = float("nan")
    return images
"""


def test_kills_at_random_moments_end_with_the_same_scores(tmp_path, weights):
    """Set STYLEMEND_KILLS=20 for the long version."""
    kills, rng = int(os.environ.get("STYLEMEND_KILLS", "3")), random.Random(0)
    settings = {"images": 2 * kills, "steps": 8, "batch_size": 2}
    calm, killed = (Project(tmp_path / name, **settings) for name in ("calm", "killed"))
    calm.quick_run()
    for number in range(kills):
        process = killed.start(output=subprocess.DEVNULL)
        # Later kills wait for later entries, so that they spread over the stages at any speed.
        wanted = (number + rng.random()) / kills * len(calm.stamps())
        time.sleep(rng.uniform(0.5, 2.5))
        while process.poll() is None and len(list(killed.results.glob("*/*/**/*.png/"))) < wanted:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.3))
        assert process.poll() is None, "the run ended before it could be killed"
        if number % 3 == 1:
            os.killpg(process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    killed.run()
    assert killed.scores().equals(calm.scores())


def test_a_second_run_on_the_same_results_is_refused(finished):
    from filelock import FileLock

    shutil.rmtree(finished.results / "restored")
    with FileLock(finished.results / ".lock"):
        assert "Another run is writing to results" in finished.run(fails=True)


def test_bad_files_and_a_diverging_image_are_reported_and_the_rest_is_scored(tmp_path, weights):
    custom = {"shaky": {"entry": "shaky.py:restore"}}
    project = Project(tmp_path, images=2, methods=["shaky"], custom_methods=custom)
    (tmp_path / "shaky.py").write_text(DIVERGES_ONCE)
    (tmp_path / "photos" / "text.jpg").write_text("not a photo")
    project.add_photo("=<img src=x> & 100%.png", 7)
    output = project.quick_run()
    assert "text.jpg is unreadable" in output and "1.png was not restored: diverged" in output

    scores = project.scores().query("method == 'shaky' and metric == 'accuracy'")
    assert scores.set_index("image").value.isna().to_dict() == {
        "0.png": False,
        "1.png": True,
        "'=<img src=x> & 100%.png": False,
    }
    page = (project.results / "report" / "index.html").read_text()
    assert "only 2 of 3 images" in page and "text.jpg" in page and "diverged" in page
    assert "<img src=x>" not in page and "&lt;img src=x&gt;" in page


def test_a_bad_config_is_refused_by_key_before_any_work(tmp_path):
    output = Project(tmp_path).run("--config", "dataset={fliter: true}", fails=True)
    assert "Config key 'dataset.fliter'" in output and "Did you mean 'filter'?" in output
    assert not (tmp_path / "results").exists()


def test_a_failed_run_lists_each_failed_job_with_its_cause(finished):
    bodies = {
        "raises": "1 / 0",
        "dies": "import os; os.kill(os.getpid(), 9)",
        "shrinks": "return problem.mask",
    }
    for name, body in bodies.items():
        (finished.folder / f"{name}.py").write_text(f"def restore(problem):\n    {body}")
    custom = {name: {"entry": f"{name}.py:restore"} for name in bodies}
    finished.config |= {"methods": list(bodies), "custom_methods": custom}
    output = finished.run(fails=True)
    assert "3 jobs failed" in output and "Traceback" not in output and len(output.splitlines()) < 25
    for name, cause in zip(
        bodies, ["ZeroDivisionError", "stopped from outside", "gave shape"], strict=True
    ):
        assert re.search(rf"logs/restore/{name}/NP/0.log\n.*{cause}", output)


def test_the_key_the_weights_and_the_disk_are_checked_before_any_job(tmp_path):
    flickr = FakeFlickr()
    with serve(flickr) as flickr.url:
        search = {"endpoint": f"{flickr.url}/rest", "pause": 0}
        dataset = {"source": "flickr", "aligned": True, "count": 10**9, "flickr": search}
        project = Project(tmp_path, weights="empty", dataset=dataset, images_per_job=10**10)
        project.environment |= {"FLICKR_API_KEY": "wrong", "HF_ENDPOINT": flickr.url}
        output = project.run(fails=True)
    for words in ("Check FLICKR_API_KEY", "Cannot download 'vgg16'", "GB free"):
        assert words in output
    assert not (project.results / "logs").exists()
