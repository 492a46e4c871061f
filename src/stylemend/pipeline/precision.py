"""How far bfloat16 is from float32, with this study's prior on this device."""

from dataclasses import dataclass
from typing import Any

from stylemend.files import seed_from
from stylemend.images import read_image
from stylemend.pipeline.degrade import MakeTargets
from stylemend.pipeline.job import Job
from stylemend.pipeline.truth import MakeTruth
from stylemend.pipeline.weights import hashes_of
from stylemend.restoration.methods import Robust


@dataclass(frozen=True)
class Distances:
    image_psnr: float  # of the prior's average face in one precision against the other
    gradient_cosine: float  # of the paper's loss there
    accuracy: dict[str, float]  # of `robust` on the first target, by precision

    def __str__(self) -> str:
        scores = " and ".join(f"{value:.3f} in {name}" for name, value in self.accuracy.items())
        return (
            f"bfloat16 against float32: the prior's picture agrees to {self.image_psnr:.1f} dB, "
            f"the gradient to a cosine of {self.gradient_cosine:.4f}, and robust scores {scores}."
        )


@dataclass
class ComparePrecisions(Job[Distances]):
    rule, stage, index, gives = (
        "compare_precisions",
        "metrics",
        "scores/precisions/index.json",
        Distances,
    )

    def settings(self) -> dict[str, Any]:
        return {
            "method": self.config.robust(),
            "task": next(iter(self.study.tasks)),
            "device": self.config.device,
        }

    def entry_points(self) -> list[str]:
        return [Robust().entry()]

    def work(self) -> Distances:
        import torch

        from stylemend.metrics.case import Case, Judges
        from stylemend.metrics.perceptual import accuracy
        from stylemend.restoration.latents import extend
        from stylemend.restoration.loss import MultiScaleLoss
        from stylemend.restoration.models import Models
        from stylemend.restoration.problem import Problem
        from stylemend.restoration.solve import solve
        from stylemend.tensors import to_images

        config, settings, device = self.config, self.settings(), self.device
        hashes_of(self, Robust().weights())
        source = MakeTargets(self.study, settings["task"])
        name, entry = next(iter(self.read(source).entries.items()))
        truth = read_image(self.read(MakeTruth(self.study)).entries[name].folder / "truth.png")
        case = Case(truth, source.load(entry), Judges(self.weights_folder, device))
        images, gradients, scores = [], list[torch.Tensor](), {}
        for precision in ("float32", "bfloat16"):
            dtype = getattr(torch, precision)
            models = Models(config.prior, config.resolution, self.weights_folder, device, dtype)
            problem = Problem.of([case.target], [seed_from(config.seed)], models)
            latent = extend(models.prior.mean_w[None], "W", models.prior)
            images.append(problem.render(latent))
            loss = MultiScaleLoss(models.lpips, problem.target, problem.mask, problem.draws)
            gradients += torch.autograd.grad(loss(problem.degrade(images[-1])).sum(), latent)
            *_, last = solve(settings["method"], problem)
            scores[precision] = accuracy(case, to_images(last.images)[0])
        psnr = -10 * (images[0] - images[1]).square().mean().log10().item()
        return Distances(psnr, torch.cosine_similarity(gradients[0], gradients[1]).item(), scores)
