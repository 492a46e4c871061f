"""The type and range of each setting. The defaults and their meaning are in `config.yaml`."""

from contextlib import suppress
from dataclasses import fields, replace
from datetime import date
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, ClassVar, Literal, Self, get_origin, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    create_model,
    model_validator,
)

from stylemend.degradations.operators import Operator
from stylemend.limits import Count, NotNegative, Positive, Share
from stylemend.restoration.methods import BUILT_IN, Method, Robust
from stylemend.training.recipe import Recipe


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


def _as_place(value: Any) -> Path:
    if isinstance(value, int | float):  # Snakemake reads 2027_01_02 as 20270102
        raise ValueError("this name was read as a number. Put ./ before it")
    if not value or not isinstance(value, str | Path):
        raise ValueError("it should name a file or folder")
    return Path(value).expanduser()


def _without_dots(path: Path) -> Path:
    """Snakemake backs files up under .snakemake by their path, which `..` would lead out of."""
    return path.resolve() if ".." in path.parts else path


def _all_as_typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _all_as_typed(item) for key, item in value.items()}
    return [_all_as_typed(item) for item in value] if isinstance(value, list) else _as_typed(value)


AsList, AsNone = BeforeValidator(_as_list), BeforeValidator(_as_none)
Place = Annotated[Path, PlainValidator(_as_place)]
OptionalPlace = Annotated[Place | None, AsNone]
Names = Annotated[list[str], AsList]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.+-]{0,63}$")]
EntryPoint = Annotated[str, Field(pattern=r"^.+:[A-Za-z_]\w*$")]
Keywords = dict[str, Annotated[Any, BeforeValidator(_as_typed)]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


def _settings_of(method: type[Method | Recipe]) -> dict[str, Any]:
    """For each setting, its type as a config may spell it, and its default."""
    hints, settings = get_type_hints(method, include_extras=True), {}
    for setting in fields(method):
        kind: Any = OptionalPlace if (hint := hints[setting.name]) == Path | None else hint
        kind = Annotated[kind, AsNone] if setting.default is None else kind
        settings[setting.name] = (
            Annotated[kind, AsList] if get_origin(kind) is tuple else kind,
            setting.default,
        )
    return settings


def _section_of(method: type[Method]) -> tuple[type[Section], Section]:
    """A method's settings, with a `grid` in place of those that it sweeps."""
    settings = _settings_of(method)
    if method.swept:
        kinds, defaults = zip(*map(settings.pop, method.swept), strict=True)
        point = kinds[0] if len(kinds) == 1 else GenericAlias(tuple, kinds)
        grid = Annotated[list[point], AsList, Field(min_length=1)]  # type: ignore[valid-type]
        settings["grid"] = (grid, [defaults[0] if len(kinds) == 1 else defaults])
    section = create_model(method.__name__, __base__=Section, **settings)
    return section, section()


def section_name(method: type[Method]) -> str:
    return method.name.replace("-", "_")


_ROBUST = _settings_of(Robust)
_CHANGES: dict[str, Any] = {name: (kind | None, None) for name, (kind, _) in _ROBUST.items()}
Variant: Any = create_model("Variant", __base__=Section, **_CHANGES)
# `robust` keeps its steps and rates at the top of the config. Every other method has a section.
_METHODS: dict[str, Any] = {"steps": _ROBUST["steps"]}
_RATES: Any = _ROBUST["rates"][0] | None
_METHODS["rates"] = (Annotated[_RATES, AsNone], None)
_METHODS |= {section_name(m): _section_of(m) for m in BUILT_IN.values() if m is not Robust}
MethodSettings: Any = create_model("MethodSettings", __base__=Section, **_METHODS)


def settings_section(method: type[Method]) -> type[Section]:
    """A method's settings for one run, with its paper's defaults."""
    return create_model(method.__name__, __base__=Section, **_settings_of(method))


def section_for(operator: Operator) -> type[Section]:
    settings: Any = {name: (kind, ...) for name, kind in operator.required.items()}
    settings |= {name: (kind, None) for name, kind in operator.optional.items()}
    return create_model("Operator", __base__=Section, **settings)


class Plugin(Section):
    """A user's own code."""

    entry: EntryPoint | None = None
    settings: Keywords = {}
    files: Annotated[list[Place], AsList] = []
    outputs: Annotated[list[Place], AsList] = []


class MayBeDeepinv(Plugin):
    """`deepinv: NAME` is short for our adapter as the `entry`, with that name as a setting."""

    adapter: ClassVar[str]
    deepinv: str | None = None

    @model_validator(mode="after")
    def _adapted(self) -> Self:
        if self.deepinv and self.entry:
            raise ValueError("give either `entry` or `deepinv`")
        if self.deepinv:
            self.entry = self.adapter
            self.settings = {**_all_as_typed(self.settings), "deepinv": self.deepinv}
        return self


Values = Annotated[list[Any], Field(min_length=1), BeforeValidator(_all_as_typed), AsList]


class CustomMethod(MayBeDeepinv):
    adapter = "stylemend.restoration.from_deepinv:Reconstructor"
    grid: dict[str, Values] = {}
    predictions: Place | None = None


class CustomTask(MayBeDeepinv):
    adapter = "stylemend.degradations.from_deepinv:Physics"
    stages: list[dict[str, Any]] = []


class CustomMetric(Plugin):
    entry: EntryPoint
    higher_is_better: bool
    decimals: Annotated[int, Field(ge=0, le=10)] = 3


_RECIPE: Any = {name: (kind, ...) for name, (kind, _) in _settings_of(Recipe).items()}
Train: Any = create_model("Train", __base__=Section, start_from=(OptionalPlace, ...), **_RECIPE)


class Pfid(Section):
    inception: Literal["torchvision", "fid"]
    crops: Annotated[int, Field(ge=2, le=100_000)]
    crop_size: Count


class PaperTable(Section):
    tasks: Annotated[Names | None, AsNone]
    metrics: Annotated[Names | None, AsNone]
    label: Annotated[str, Field(pattern=r"^[\w:.+-]+$")]
    caption: Annotated[str | None, AsNone]


class PaperFigure(Section):
    tasks: Annotated[Names | None, AsNone]
    faces: Annotated[Names | None, AsNone]
    insets: Annotated[
        list[tuple[Share, Share, Annotated[float, Field(gt=0, le=1)]]], Field(max_length=2)
    ]


class Report(Section):
    images: Count
    names: dict[str, str]
    table: PaperTable
    figure: PaperFigure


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
    path: OptionalPlace
    photos: OptionalPlace
    aligned: bool
    detector: Literal["dlib", "facexlib"]
    filter: bool
    count: Annotated[Count | None, AsNone]
    first: Annotated[Count | None, AsNone]
    review: OptionalPlace
    in_training_data: bool
    nudity_detector: bool
    thresholds: Thresholds
    flickr: Flickr


class Config(MethodSettings):
    results: Annotated[Place, AfterValidator(_without_dots)]
    weights: OptionalPlace
    seed: int
    prior: Annotated[str, PlainValidator(lambda value: str(_as_place(value)))]
    resolution: Annotated[int, Field(ge=16, le=4096)]
    tasks: Annotated[Names, Field(min_length=1)]
    methods: Names
    only: dict[str, Names]
    repeats: dict[str, Annotated[int, Field(ge=1, le=100)]]
    variants: dict[Name, Variant]
    gaussian_sigmas: Annotated[list[Positive], AsList, Field(min_length=5, max_length=5)]
    uncropping_share: Annotated[float, Field(gt=0, lt=1)]
    custom_methods: dict[Name, CustomMethod]
    custom_tasks: dict[Name, CustomTask]
    custom_metrics: dict[Name, CustomMetric]
    metrics: Names
    pfid: Pfid
    train: Train
    report: Report
    dataset: Dataset
    precision: Literal["auto", "float32", "bfloat16"]
    device: Literal["auto", "cuda", "cpu"]
    batch_size: Count | Literal["auto"]
    compile: bool | Literal["auto"]
    images_per_job: Count
    self_check: bool

    def robust(self, variant: str = "") -> Robust:
        """Without `rates`, a short run takes longer steps."""
        changes: Any = {"steps": self.steps} | self.changes_in(variant)
        usual = (1.0, 0.4, 0.05) if changes["steps"] < 25 else (0.3, 0.075, 0.015)
        return replace(Robust(rates=self.rates or usual), **changes)

    def crops_of(self, metric: str) -> tuple[int, int]:
        """How many samples an FID takes from each image, and their side."""
        return (1, self.resolution) if metric == "fid" else (self.pfid.crops, self.pfid.crop_size)

    def changes_in(self, variant: str) -> dict[str, Any]:
        return {key: value for key, value in self.variants.get(variant, ()) if value is not None}
