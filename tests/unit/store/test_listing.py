from stylemend.store.listing import list_images


def test_which_files_are_images(tmp_path):
    images = ["A.JPG", "a.b c.jpeg", "sub/a.tiff", "фото.webp"]
    (tmp_path / "sub").mkdir()
    for name in [*images, "._A.JPG", "notes.txt"]:
        (tmp_path / name).touch()
    assert list_images(tmp_path) == [tmp_path / name for name in images]


def test_links_are_followed_once_and_thumbnails_are_passed_over(tmp_path):
    for name in ("in/z/a.jpg", "in/@eaDir/a.jpg/THUMB.jpg", "far/b.heic", "other/c.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    links = {"in/out": "far", "in/again": "in/z", "far/back": "in", "in/up": ""}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert list_images(tmp_path / "in") == [tmp_path / "in/out/b.heic", tmp_path / "in/z/a.jpg"]
