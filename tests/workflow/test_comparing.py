"""docs/comparing.md from an empty folder to its table, and that report in a browser."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import examples, portrait
from playwright.sync_api import sync_playwright
from project import Project

import stylemend
from stylemend.images import read_image
from stylemend.tensors import to_batch, to_images

METHOD, CONFIG, COMMANDS, LOOKS = examples("comparing")
CHECKPOINT, _, LATEX = COMMANDS.splitlines()


def shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=os.environ | {"PATH": path},
        check=True,
        stdin=subprocess.DEVNULL,
    )


@pytest.fixture(scope="module")
def compared(tmp_path_factory, weights):
    project = Project(tmp_path_factory.mktemp("compared"), **yaml.safe_load(CONFIG))
    project.config |= {
        "tasks": ["sr4", "NP"],
        "methods": ["mine", "robust-plus"],
        "robust_plus": {"steps": 3},
    }
    project.config["metrics"] += ["seconds", "fid"]
    (project.folder / "mine.py").write_text(METHOD)
    shell(CHECKPOINT, project.folder)
    project.quick_run()
    return project


def test_the_page_is_short():
    assert len((METHOD + CONFIG + COMMANDS).splitlines()) < 30


def test_the_row_is_the_best_settings_mean_over_its_repeats(compared):
    scores = compared.scores().query("task == 'sr4' and metric == 'accuracy' and phase == 'final'")
    means = scores.groupby("method").value.mean()
    repeats = means[["mine~1", "mine~2", "mine~3"]]
    assert repeats.nunique() == 3 and means["mine@1"] != means["mine@1.8"]
    assert means["mine"] == pytest.approx(repeats.mean()) == means[["mine@1", "mine@1.8"]].min()
    table = pd.read_csv(compared.results / "report/tables/main.csv").set_index(
        ["method", "task", "metric"]
    )
    assert table.spread["mine", "sr4", "accuracy"] == pytest.approx(repeats.std())
    assert table["mean"]["mine", "(mean)", "psnr"] == pytest.approx(
        table["mean"]["mine"][:, "psnr"][:2].mean()
    )


def test_methods_are_timed_and_a_small_sets_fid_is_not_ranked(compared):
    seconds = compared.scores().query("metric == 'seconds'")
    assert (seconds.value > 0).all() and "input" not in set(seconds.method)
    fid, psnr = (pd.read_csv(compared.results / f"report/tables/{m}.csv") for m in ("fid", "psnr"))
    assert (fid["mean"] > 0).all() and fid["rank"].isna().all() and psnr["rank"].notna().any()


def test_python_gives_the_workflows_pictures_and_scores(compared):
    names, images = ["0.png", "1.png"], to_batch([portrait(64, 0), portrait(64, 5)])
    damaged = stylemend.degrade(images, "NP", names=names)
    restored = stylemend.restore(
        damaged, "robust-plus", steps=3, prior=compared.folder / "prior.pkl", device="cpu"
    )
    saved = [read_image(compared.results / f"restored/robust-plus/NP/{n}/final.png") for n in names]
    assert np.abs(np.array(to_images(restored), int) - saved).max() <= 1
    rows = compared.scores().query("method == 'robust-plus' and task == 'NP' and phase == 'final'")
    for metric, values in stylemend.score(to_batch(saved), images, ["accuracy", "ssim"]).items():
        assert values.tolist() == pytest.approx(
            rows[rows.metric == metric].value.tolist(), abs=1e-5
        )


def test_another_repeat_and_a_new_look_redo_no_more_than_they_must(compared, tmp_path):
    project = compared.copy(tmp_path)
    project.config |= yaml.safe_load(
        LOOKS.replace("astronaut", "1").replace(", blur", "").replace("box", "NP")
    )
    project.config |= {"metrics": ["psnr"], "repeats": {"mine": 4}}
    project.config["report"]["names"] |= {
        "robust-plus": "[50% \\bad $x \N{GREEK SMALL LETTER SIGMA}†"
    }
    assert {name.split("/")[1] for name in project.recomputed(quick=True)} == {
        "mine@1~4",
        "mine@1.8~4",
    }
    text = (project.results / "report/tables/main.tex").read_text()
    assert r"\caption{Results on FFHQ.}\label{tab:ffhq}" in text and "Ours &" in text
    # The ground truth's top rows lie above the insets, and have each pixel four times a side.
    figure = read_image(project.results / "report/figures/main.png")
    assert np.array_equal(figure[80 : 80 + 64, -256:][::4, ::4], portrait(64, 5)[:16])
    assert b"/Width 256" in (project.results / "report/figures/main.pdf").read_bytes()
    if shutil.which("pdflatex"):
        shell(LATEX, tmp_path)
        assert (tmp_path / "table.pdf").stat().st_size > 5000


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_in_a_browser_at_both_widths(compared):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for width in (1280, 390):
            page, errors = browser.new_page(viewport={"width": width, "height": 800}), []
            page.on("pageerror", errors.append)
            for file in ("dataset/review/index.html", "report/index.html"):
                page.goto((compared.results / file).as_uri())
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                check_links(page)
            assert page.locator("#main").bounding_box()["y"] < 250
            tops = page.locator(".strip").first.locator("img").evaluate_all("l => l.map(i => i.y)")
            assert len(tops) == 4 and len(set(tops)) == 1
            assert page.locator(".earlier img").first.is_hidden()
            check_slider(page)
            assert not errors


def check_links(page):
    addresses = page.locator("a, img, option").evaluate_all(
        "l => l.map(e => new URL(e.href || e.src || e.value, location).href)"
    )
    assert len(addresses) > 3
    for address in map(urlparse, addresses):
        assert Path(unquote(address.path)).is_file(), address
        assert not address.fragment or page.locator(f"#{address.fragment}").count() == 1


def check_slider(page):
    frame = page.locator(".frame")
    frame.scroll_into_view_if_needed()
    box, views = frame.bounding_box(), []
    for share in (0.01, 0.99):
        page.mouse.move(box["x"] + box["width"] / 2, y := box["y"] + 40)
        page.mouse.down()
        page.mouse.move(box["x"] + share * box["width"], y)
        page.mouse.up()
        views.append(frame.screenshot())
        assert int(page.locator(".frame input").input_value()) == pytest.approx(100 * share, abs=3)
    page.locator(".slider select").select_option(index=7)
    assert len({*views, frame.screenshot()}) == 3
