"""The type and range of each setting. The defaults and their meaning are in `config.yaml`."""

from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _as_list(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _as_none(value: Any) -> Any:
    return None if value in ("null", "None", "") else value


def _as_typed(value: Any) -> Any:
    """Snakemake hands over nested numbers and booleans as text."""
    if isinstance(value, list):
        return [_as_typed(item) for item in value]
    if not isinstance(value, str):
        return value
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return {"true": True, "false": False}.get(value.lower(), value)


AsList, AsNone = BeforeValidator(_as_list), BeforeValidator(_as_none)
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, Field(min_length=1)]
OptionalPath = Annotated[str | None, AsNone]
Names = Annotated[list[str], AsList]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.+-]{0,63}$")]
EntryPoint = Annotated[str, Field(pattern=r"^.+:[A-Za-z_]\w*$")]
Rates = Annotated[list[Positive], AsList, Field(min_length=3, max_length=3)]
Keywords = dict[str, Annotated[Any, BeforeValidator(_as_typed)]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Variant(Section):
    steps: Count | None = None
    rates: Rates | None = None
    momentum: Annotated[float, Field(ge=0, lt=1)] | None = None
    scales: Literal["all", "full", "quarter"] | None = None


class RobustPlus(Section):
    steps: Count


class Pulse(Section):
    steps: Count
    rate: Positive
    tolerance: NotNegative
    noise: Literal["optimised", "stored"]
    grid: Annotated[list[NotNegative], AsList, Field(min_length=1)]


class Lbrgm(Section):
    steps: Count
    rate: Positive
    candidates: Count
    truncation: Share
    grid: Annotated[list[tuple[NotNegative, NotNegative]], Field(min_length=1)]


class Ddrm(Section):
    steps: Annotated[int, Field(ge=1, le=1000)]
    eta: Share
    eta_b: Share
    network: OptionalPath


class CustomMethod(Section):
    entry: EntryPoint | None = None
    settings: Keywords = {}
    predictions: str | None = None


class CustomTask(Section):
    entry: EntryPoint
    settings: Keywords = {}


class Pfid(Section):
    inception: Literal["torchvision", "fid"]
    crops: Annotated[int, Field(ge=2, le=100_000)]
    crop_size: Count


class Report(Section):
    images: Count


class Thresholds(Section):
    min_face_size: NotNegative
    min_fine_detail: NotNegative
    min_sharpness: NotNegative
    max_noise: NotNegative
    max_jpeg_step: NotNegative
    max_colour_cast: NotNegative
    max_clipped: Share
    max_flat_background: Share
    max_obstructed: Share
    min_colour: NotNegative
    max_nudity: Share
    max_outside: Share
    max_similarity: Share


class Flickr(Section):
    queries: Annotated[Names, Field(min_length=1)]
    hits: Annotated[int, Field(ge=1, le=50_000)]
    uploaded_from: date
    uploaded_until: Annotated[date | None, AsNone]
    licences: Annotated[list[int], AsList, Field(min_length=1)]
    pause: NotNegative
    endpoint: Annotated[str, Field(pattern=r"^https?://")]


class Dataset(Section):
    source: Literal["samples", "folder", "flickr", "manifest"]
    path: OptionalPath
    photos: OptionalPath
    aligned: bool
    detector: Literal["dlib", "facexlib"]
    filter: bool
    count: Annotated[Count | None, AsNone]
    review: OptionalPath
    in_training_data: bool
    nudity_detector: bool
    thresholds: Thresholds
    flickr: Flickr


class Config(Section):
    results: Text
    weights: OptionalPath
    seed: int
    prior: Text
    resolution: Annotated[int, Field(ge=16, le=4096)]
    tasks: Annotated[Names, Field(min_length=1)]
    methods: Names
    only: dict[str, Names]
    steps: Count
    rates: Rates
    variants: dict[Name, Variant]
    robust_plus: RobustPlus
    pulse: Pulse
    lbrgm: Lbrgm
    ddrm: Ddrm
    gaussian_sigmas: Annotated[list[Positive], AsList, Field(min_length=5, max_length=5)]
    uncropping_share: Annotated[float, Field(gt=0, lt=1)]
    custom_methods: dict[Name, CustomMethod]
    custom_tasks: dict[Name, CustomTask]
    metrics: Annotated[list[Literal["accuracy", "fidelity", "psnr", "pfid", "l1", "niqe"]], AsList]
    pfid: Pfid
    report: Report
    dataset: Dataset
    precision: Literal["auto", "float32", "bfloat16"]
    device: Literal["auto", "cuda", "cpu"]
    batch_size: Count | Literal["auto"]
    compile: bool | Literal["auto"]
    images_per_job: Count
