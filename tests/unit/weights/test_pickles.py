import os

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from stylemend.errors import InputError
from stylemend.weights.pickles import DTYPES, read_tensors

both_formats = pytest.mark.parametrize("is_zip", [False, True])


def save(content, path, is_zip):
    torch.save(content, path, _use_new_zipfile_serialization=is_zip)
    return path


@both_formats
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(list(DTYPES.values())), st.integers(0, 5), st.integers(1, 5))
def test_tensors_and_their_views_come_back_as_saved(tmp_path_factory, is_zip, dtype, rows, columns):
    whole = torch.arange(rows * columns).reshape(rows, columns).to(dtype)
    saved = {"whole": whole, "turned": whole.T, "part": whole[1:, ::2], "one": torch.tensor(7)}
    path = save(saved, tmp_path_factory.mktemp("saved") / "weights.pth", is_zip)
    torch.testing.assert_close(read_tensors(path), saved, rtol=0, atol=0)


@both_formats
def test_a_file_cannot_run_code(tmp_path, is_zip):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    with pytest.raises(InputError, match="unsafe"):
        read_tensors(save({"weight": Trap()}, tmp_path / "weights.pth", is_zip))
    assert not (tmp_path / "sprung").exists()


@both_formats
@pytest.mark.parametrize("kept", [0, 40, -1])
def test_a_truncated_file_is_named(tmp_path, is_zip, kept):
    path = save({"weight": torch.ones(100)}, tmp_path / "weights.pth", is_zip)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"weights\.pth is truncated"):
        read_tensors(path)
