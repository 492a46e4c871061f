"""Making a step fast without changing what it computes."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from stylemend.convolution import is_tuned_for

WARM_UP_STEPS = 2  # they compile kernels and fill caches, which a CUDA graph cannot record


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 where the hardware has it, and float32 where it would be emulated."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` with fused kernels, cached on disk for later jobs."""
    import torch._dynamo

    warnings.filterwarnings("ignore", "TensorFloat32")  # float32 is meant where we ask for it
    torch._dynamo.config.recompile_limit = 64  # one version per scale and batch size
    torch._dynamo.config.suppress_errors = True  # without a compiler: warn, and run as written
    return torch.compile(function, dynamic=False, options={"deterministic": True})


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def _register(graph: torch.cuda.CUDAGraph, generators: Sequence[torch.Generator]) -> None:
    """So that a replay draws fresh noise. Torch 2.14 does this by itself, and warns if asked."""
    if torch.__version__ < "2.14":
        for generator in generators:
            graph.register_generator_state(generator)


def replayed(
    step: Callable[[], Tensor], generators: Sequence[torch.Generator]
) -> Callable[[], Tensor]:
    """`step`, recorded after a few calls as a CUDA graph so that Python does not hold it up."""
    graph, stream = torch.cuda.CUDAGraph(), _side_stream()
    calls, result = 0, torch.empty(0)

    def call() -> Tensor:
        nonlocal calls, result
        calls += 1
        if calls <= WARM_UP_STEPS:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                result = step().detach()
            torch.cuda.current_stream().wait_stream(stream)
            return result
        if calls == WARM_UP_STEPS + 1:
            _register(graph, generators)
            with torch.cuda.graph(graph, stream=stream):
                result = step().detach()
        graph.replay()
        return result

    return call


def batch_size_for(device: torch.device, resolution: int) -> int:
    """As many images as fill the device, in a power of two that fits its free memory."""
    if device.type == "cpu":
        return max(1, min(4, (256 // resolution) ** 2))
    bytes_per_image = 6000 * max(resolution, 384) ** 2
    fitting = max(1, torch.cuda.mem_get_info(device)[0] // bytes_per_image)
    return min(1 << fitting.bit_length() - 1, max(4, min(16, 4096 // resolution)))


def repays_compiling(device: torch.device, dtype: torch.dtype, resolution: int, steps: int) -> bool:
    """Whether `steps`, over all of a job's images, save more than the two minutes it takes."""
    if is_tuned_for(device, dtype):  # there, compiled steps are a tenth slower
        return False
    saved_per_step = (0.03 if device.type == "cuda" else 0.6) * (resolution / 1024) ** 2
    return steps * saved_per_step > 120
