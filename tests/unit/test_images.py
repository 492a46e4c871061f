import torch

from stylemend.images import to_bytes
from stylemend.tensors import to_images


def test_values_out_of_range_are_clamped_not_wrapped():
    values = torch.tensor([-0.2, 0.5, 1.2])
    assert to_images(values.reshape(1, 3, 1, 1))[0].ravel().tolist() == [0, 128, 255]
    assert to_bytes(values.numpy()).tolist() == [0, 128, 255]
