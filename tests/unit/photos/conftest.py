import numpy as np
import pytest
from PIL import Image

import stylemend
from stylemend.errors import InputError


@pytest.fixture
def restore(tmp_path, weights):
    """Saves an image and restores it. Gives the result, or raises its error."""

    def restore(image, name="a.png", save=None, **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(tmp_path / name, **(save or {}))
        (outcome,) = stylemend.restore_photos(tmp_path / name, tmp_path / "out", **options)
        if outcome.error:
            raise InputError(outcome.error)
        return np.array(Image.open(outcome.output))

    return restore
