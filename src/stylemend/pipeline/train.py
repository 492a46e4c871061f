"""The `train` stage: teach a network for `mend` from the prior's samples, resuming if stopped."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from stylemend import __version__
from stylemend.config.loading import refuse
from stylemend.files import digest
from stylemend.logs import Progress, duration, log, tracked
from stylemend.pipeline.job import Job, plain
from stylemend.pipeline.weights import hashes_of
from stylemend.store.entries import Index, Made, Recipe
from stylemend.training import recipe
from stylemend.weights.register import DRAFTER, GAUGE, MEND_NETWORK, REGISTER, locate

if TYPE_CHECKING:
    from stylemend.mender.unet import UNet
    from stylemend.training.loop import Training

FOLDER, ENTRY, FILE = "training", "network", "mend.safetensors"
SHIPPED = {"mend": MEND_NETWORK, "drafter": DRAFTER, "gauge": GAUGE}


@dataclass
class TrainMend(Job[Index]):
    rule, stage, index = "train_mend", "train", f"{FOLDER}/index.json"

    def __post_init__(self) -> None:
        super().__post_init__()
        settings = dict(self.config.train)
        start = settings.pop("start_from")
        shipped = SHIPPED[settings["network"]]
        self.start_from = shipped if start == Path("shipped") else start
        self.recipe = recipe.Recipe(**settings)
        self.network_file = self.folder / FOLDER / ENTRY / FILE
        self.cache = self.folder / FOLDER / ".cache"

    def settings(self) -> dict[str, Any]:
        shared = {name: getattr(self.config, name) for name in ("prior", "seed", "precision")}
        return shared | dict(self.config.train)

    def check(self) -> None:
        if self.start_from and not self.start_from.is_file():
            refuse("train.start_from", f"there is no file {self.start_from}.")
        if self.start_from and self.start_from.resolve() == self.network_file.resolve():
            refuse("train.start_from", "this run would replace it. Copy it to another name first.")
        if not self.recipe.widths or self.recipe.crop % 2 ** (len(self.recipe.widths) - 1):
            refuse("train.widths", "it needs one level or more, each of which halves `train.crop`.")

    def work(self) -> Index:
        from stylemend.priors import fetch_prior

        self.check()
        # The whole generator draws the samples, so the run's `resolution` does not count.
        (prior,) = fetch_prior(self.config.prior, None, self.weights_folder)
        self.inputs = plain(self.recipe) | {
            "seed": self.config.seed,
            "precision": self.config.precision,
            "weights": {"prior": self.hash_of(prior), **hashes_of(self, ["vgg16"])},
            "start_from": self.start_from and self.hash_of(self.start_from),
        }
        self.checkpoint = self.cache / f"{digest(self.inputs, self.code)[:16]}.pt"
        entry = self.store(FOLDER).obtain_one(ENTRY, Recipe(self.inputs, self.code), self._train)
        self.checkpoint.unlink(missing_ok=True)
        return Index({ENTRY: entry})

    def _train(self) -> Made:
        import torch

        from stylemend.devices import name_of
        from stylemend.mender.file import encoded

        (network, history), device = self._start(), self.device
        # A network that goes on learning gets lessons that it has not had.
        training = self._training(network.to(device), self.config.seed + len(history))
        losses, threads = training.losses, torch.get_num_threads()
        log.info("Training on %s, from lesson %d.", name_of(device), first := len(losses))
        progress = Progress(self.recipe.lessons - first)
        # A GPU learns faster than its few cores can prepare lessons.
        for _ in training.run(helpers=max(1, threads // 4 if device.type == "cpu" else threads)):
            doing = f"lesson {len(losses)}, loss {fmean(losses[-100:]):.4f}"
            progress.update(len(losses) - first, doing)
        log.info("Training took %s.", duration(training.seconds))
        prior = self.config.prior
        record = self.inputs | {
            "prior": Path(prior).name,
            "prior_licence": REGISTER[prior].licence if prior in REGISTER else None,
            "seconds": round(training.seconds),
            "hardware": {"device": name_of(device), "threads": threads},
            "precision": str(training.dtype).removeprefix("torch."),
            "software": {"stylemend": __version__, "torch": str(torch.__version__)},
        }
        files = {FILE: encoded(network, [*history, record]), "losses.json": str(losses).encode()}
        return Made(files, record)

    def _training(self, network: UNet, seed: int) -> Training:
        from stylemend.metrics.lpips import Lpips
        from stylemend.restoration.acceleration import choose_dtype
        from stylemend.training.drafting import DraftLessons, DraftTraining
        from stylemend.training.gauging import GaugeLessons, GaugeTraining
        from stylemend.training.lessons import MendLessons
        from stylemend.training.mending import MendTraining

        plan = self._samples(), self.recipe, seed
        if self.recipe.network == "drafter":
            return DraftTraining(network, DraftLessons(*plan), self.checkpoint)
        if self.recipe.network == "gauge":
            return GaugeTraining(network, GaugeLessons(*plan), self.checkpoint)
        dtype = choose_dtype(self.config.precision, self.device)
        lpips = Lpips.load(locate("vgg16", self.weights_folder), dtype).to(self.device)
        return MendTraining(network, MendLessons(*plan), self.checkpoint, lpips)

    def _start(self) -> tuple[UNet, list[dict[str, Any]]]:
        from stylemend.mender.file import KINDS, description, load
        from stylemend.tensors import seeded_globals

        kind: Any = KINDS[self.recipe.network]
        if not self.start_from:
            with seeded_globals(self.config.seed):
                return kind(self.recipe.widths), []
        about = description(self.start_from)
        if about["widths"] != list(self.recipe.widths):
            refuse("train.widths", f"the network to start from has {about['widths']}.")
        return load(self.start_from, kind).requires_grad_(), about["history"]

    def _samples(self) -> list[Path]:
        """They are kept, since every recipe with this prior and seed can use them."""
        from stylemend.priors import load_prior
        from stylemend.store.code import code_of
        from stylemend.training import samples

        key = digest(self.inputs["weights"]["prior"], self.config.seed, code_of(samples.__name__))
        folder = self.cache / f"samples-{key[:16]}"
        files = [samples.sample_file(folder, number) for number in range(self.recipe.samples)]
        if missing := [number for number, file in enumerate(files) if not file.exists()]:
            prior = load_prior(self.config.prior, None, self.weights_folder).to(self.device)
            for number in tracked(missing, len(missing), "drawing samples"):
                samples.save_sample(prior, self.config.seed, number, folder)
        return files
