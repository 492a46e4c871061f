"""Taking in a folder of predictions made elsewhere, as if a method had made them."""

from collections import Counter
from pathlib import Path

from stylemend.errors import InputError
from stylemend.images import encode, list_images, read_image
from stylemend.store.entries import Index, Store, digest, file_digest


def import_predictions(targets: Index, all_names: list[str], source: Path, folder: Path) -> Index:
    """`source` has an image for each target, named like it with any image suffix."""
    files = {str(path.relative_to(source)): path for path in list_images(source)}
    by_stem: dict[str, list[Path]] = {}
    for relative in files:
        by_stem.setdefault(_stem(relative), []).append(files[relative])
    shared = Counter(map(_stem, all_names))
    store, index, problems = Store(folder), Index(failures=dict(targets.failures)), []
    for name, target in targets.entries.items():
        # For the image a.jpg: a.jpg.png, else a.jpg, else a.png if no other image is called a.
        matches = by_stem.get(name) or by_stem.get(target.folder.name)
        matches = matches or ([files[name]] if name in files else [])
        if not matches and shared[_stem(name)] == 1:
            matches = by_stem.get(_stem(name), [])
        try:
            if len(matches) != 1:
                raise InputError("several files match" if matches else "missing")
            key = digest(file_digest(matches[0]), targets.info["resolution"])
            earlier = store.peek(name)
            if earlier and earlier.key == key and earlier.info["target"] != target.hashes:
                raise InputError(f"it was made for an earlier target. If not, delete {folder}")
            index.entries[name] = store.get(name, key) or store.put(
                name,
                key,
                {"final.png": _checked(matches[0], targets.info["resolution"])},
                phases=["final"],
                target=target.hashes,
                settings={"predictions": str(source)},
            )
        except InputError as error:
            problems.append(f"\n  {name}.png: {error}")
    if problems:
        raise InputError(
            f"{len(problems)} predictions in {source} are unusable:{''.join(problems)}"
        )
    return index


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _checked(path: Path, resolution: int) -> bytes:
    image = read_image(path)
    height, width = image.shape[:2]
    if (width, height) != (resolution, resolution):
        raise InputError(f"it is {width}x{height} px, and the resolution is {resolution}")
    return encode(image)
