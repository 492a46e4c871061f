"""What the first release stored opens whole, and its docs hold. Its own code makes the files."""

import io
import json
import re
import shlex
import subprocess
import sys
import tarfile

import numpy as np
import pytest
import yaml
from helpers import ROOT, TINY, portrait
from project import Project

import stylemend
from stylemend.cli import build_parser
from stylemend.config.study import Study
from stylemend.images import encode, read_image
from stylemend.store.listing import list_photos

COMMIT = "e5bd768"
OWN_CODE = """
from pathlib import Path
from stylemend.degradations import Degradation
from stylemend.restoration.problem import Phase

def restore(problem, ckpt):
    yield Phase("only", problem.degrade(problem.target) * float(Path(ckpt).read_text()))

class Dim(Degradation):
    def apply(self, image, drawn, rng):
        return image // 2

    def model(self, x, drawn, draws):
        return x / 2
"""
CROP = {"prior": str(TINY), "resolution": 64, "steps": 3, "aligned": True, "noise": 10.0}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    # Today's PyTorch reads older weight files only on trust. These are our own and a package's.
    for module in ("priors/checkpoint.py", "restoration/perceptual.py"):
        file = folder / "src/stylemend" / module
        file.write_text(file.read_text().replace("weights_only=True", "weights_only=False"))
    return folder


@pytest.fixture(scope="module")
def stored(release, tmp_path_factory, weights, diffusion_network):
    project = Project(
        tmp_path_factory.mktemp("stored"),
        tasks=["NAP", "upsampling-XS", "dim"],
        methods=[
            "robust",
            "robust-plus",
            "pulse",
            "lbrgm",
            "ddrm",
            "robust-momentum-0.5",
            "mine",
            "theirs",
        ],
        only={"robust": ["NAP"], "robust-plus": ["NAP"], "mine": ["dim"], "theirs": ["dim"]}
        | {name: ["upsampling-XS"] for name in ("pulse", "lbrgm", "robust-momentum-0.5")},
        robust_plus={"steps": 4},
        pulse={"steps": 3, "rate": 0.05},
        lbrgm={"steps": 2, "candidates": 2},
        ddrm={"steps": 2, "network": str(diffusion_network)},
        custom_methods={
            "mine": {"entry": "own.py:restore", "settings": {"ckpt": "best.pt"}},
            "theirs": {"predictions": "theirs"},
        },
        custom_tasks={"dim": {"entry": "own.py:Dim"}},
        metrics=["accuracy"],
    )
    for name, content in {
        "own.py": OWN_CODE.encode(),
        "best.pt": b"2",
        "theirs/dim/0.png": encode(portrait(64, 1)),
        "results/dataset/review.csv": b"file,decision\n1.png,drop\n",
    }.items():
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_bytes(content)
    project.environment["PYTHONPATH"] = str(release / "src")
    project.run(command=[sys.executable, "-m", "snakemake", "--snakefile", release / "Snakefile"])
    assert json.loads((project.results / "dataset/images.json").read_text())["format"] == 1
    # The changelog's step for runs of few steps.
    project.config["rates"], project.config["robust_plus"]["hurry"] = [0.3, 0.075, 0.015], False
    return project


def test_its_results_and_review_open_with_nothing_recomputed(stored, tmp_path):
    project = stored.copy(tmp_path)
    assert len(list_photos(tmp_path)) == 3  # two photos and a prediction
    assert project.recomputed() == []
    assert project.scores().drop(columns="value").equals(stored.scores().drop(columns="value"))
    assert project.scores().value.tolist() == pytest.approx(
        stored.scores().value.tolist(), abs=1e-5
    )
    assert not [*project.results.rglob("*.kept-*"), *project.results.glob("superseded")]

    (tmp_path / "best.pt").write_text("3")
    assert project.recomputed("restore", quick=True) == ["restored/mine/dim/0.png"]


def test_its_results_are_set_aside_like_any_others(stored, tmp_path):
    project = stored.copy(tmp_path)
    (tmp_path / "best.pt").write_text("3")  # after its result was made, which no record shows
    project.config["steps"] = 1
    made = {name.split("/")[1] for name in project.recomputed("restore", quick=True)}
    assert made == {"robust", "robust-momentum-0.5", "mine"}
    project.config["steps"] = 2
    assert project.recomputed("restore", quick=True) == []


def test_todays_code_gives_its_pictures_and_its_manifest_rebuilds(stored, tmp_path):
    """If this fails, results have changed: raise that module's edition with tests/editions.py."""
    project = stored.copy(tmp_path)
    dataset = {"source": "manifest", "path": "results/dataset/manifest.json", "photos": "photos"}
    project.config |= {"results": "today", "dataset": dataset}
    project.quick_run("restore")
    pictures = [
        *stored.results.glob("restored/*/*/*/*.png"),
        *stored.results.glob("targets/*/*/*.png"),
    ]
    assert len(pictures) > 15
    for then in pictures:
        now = read_image(project.results / then.relative_to(stored.results))
        assert np.abs(now.astype(int) - read_image(then)).max() <= 1, then


def test_its_restored_photos_are_known_as_ours(release, tmp_path, weights):
    (photo := tmp_path / "a.png").write_bytes(encode(portrait()))
    code = f"import stylemend; stylemend.restore_photos({str(photo)!r}, 'out', **{CROP})"
    code = f"import sys; sys.path.insert(0, {str(release / 'src')!r}); {code}"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    out, written = tmp_path / "out", (tmp_path / "out" / "a.png").read_bytes()
    assert list_photos(tmp_path) == [photo]
    stylemend.restore_photos(tmp_path / "missing.png", out, **CROP)
    assert (out / "a.png").read_bytes() == written
    assert 'href="a.png"' in (out / "before-after.html").read_text()
    # Asked for again, it is replaced by today's result, and not set aside as somebody's own file.
    (outcome,) = stylemend.restore_photos(photo, out, **CROP)
    assert outcome.output == out / "a.png" and outcome.output.read_bytes() != written
    assert sorted(path.name for path in out.iterdir()) == [
        ".before-after",
        "a.png",
        "before-after.html",
    ]
    assert str(photo) not in (out / ".before-after/a.png/record.json").read_text()
    (today,) = stylemend.restore_photos(photo, tmp_path / "today", **CROP)
    assert np.abs(read_image(today.output).astype(int) - read_image(outcome.output)).max() <= 1


def test_the_imports_commands_and_configs_of_its_docs_work(release):
    text = "".join(path.read_text() for path in [release / "README.md", *release.glob("docs/*.md")])
    imports = re.findall(r"(?m)^from stylemend.* import .*", text)
    commands = re.findall(r"(?m)^stylemend (restore [^#\n]*)", text)
    scripts = re.findall(r"benchmarks/\w+\.py", text)
    assert imports and commands and scripts
    exec("\n".join(imports))
    for command in commands:
        build_parser().parse_args(shlex.split(command))
    assert all((ROOT / script).exists() for script in scripts)
    paper = yaml.safe_load((release / "configs" / "paper.yaml").read_text())
    for file in (release / "config.yaml", *release.glob("configs/*.yaml")):
        overlay = yaml.safe_load(file.read_text())
        assert Study.load(paper | overlay if file.stem == "ablations" else overlay).runs
