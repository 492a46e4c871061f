"""The networks that a batch of photos shares, each fetched and loaded on first use."""

from functools import cached_property
from pathlib import Path
from typing import cast

import torch

from stylemend.faces.detect import Dlib, load_detector
from stylemend.mender.file import load, load_network
from stylemend.mender.gauge import Gauge
from stylemend.mender.network import Network
from stylemend.photos.options import FITTED_SIDE, Options
from stylemend.priors import fetch_prior, load_prior
from stylemend.restoration.acceleration import choose_dtype
from stylemend.restoration.models import Models
from stylemend.weights import register


class Networks:
    def __init__(self, options: Options, device: torch.device) -> None:
        self.options, self.device = options, device
        self.folder = register.weights_folder(options.weights)
        has_ffhq = device.type == "cuda" and (self.folder / register.REGISTER["ffhq"].file).exists()
        self.prior = str(options.prior or ("ffhq" if has_ffhq else "mobilestylegan"))
        self.prior_label = Path(self.prior).name
        if self.prior not in register.PRIORS:  # a slip should not wait for the first blurred face
            fetch_prior(self.prior, None, self.folder)

    @cached_property
    def detector(self) -> Dlib:
        register.fetch("landmarks", self.folder)
        return cast(Dlib, load_detector("dlib", self.folder))

    @cached_property
    def gauge(self) -> Gauge:
        return load(register.GAUGE, Gauge).to(self.device)

    @cached_property
    def mender(self) -> Network:
        return load_network(register.MEND_NETWORK).to(self.device)

    @cached_property
    def models(self) -> Models:
        """The prior and LPIPS, for a guide."""
        most = register.PRIORS.get(self.prior) or load_prior(self.prior).resolution
        resolution = self.options.resolution or min(FITTED_SIDE, most)
        register.fetch("vgg16", self.folder)
        fetch_prior(self.prior, resolution, self.folder)
        dtype = choose_dtype("auto", self.device)
        return Models(self.prior, resolution, self.folder, self.device, dtype)
