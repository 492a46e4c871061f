"""The `stylemend` command. Heavy imports wait until needed, so that `--help` is instant."""

import argparse
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any, NoReturn

from stylemend import __version__
from stylemend.errors import InputError
from stylemend.photos.options import CHROMA, FITTED_SIDE, FORMATS, RESOLUTIONS, Options

RUN_HELP = """\
usage: stylemend run [STAGE] [OPTION...]

Run the benchmark in this folder. A config.yaml here is laid over the defaults.

stages, each with whatever it needs (default: report):
  weights, collect, align, dataset, degrade, restore, metrics, report
  estimate                  print the time and disk space still to go
  train                     teach a network of your own for the method mend
  prune                     delete superseded results

options, which go after the stage:
  --configfile FILE...      changes, such as configs/london.yaml
  --config KEY=VALUE...     more, such as seed=1 'dataset={first: 20}'
  --dry-run                 say what would be done, and why
  --forcerun STAGE          recompute a stage although nothing has changed
  --cores N                 default: all
  --resources gpu=N         how many GPUs to use at once; default: all
  --profile profiles/slurm  submit the jobs to a cluster
  --verbose                 show each job, and Snakemake's own detail

Snakemake's other options work too: see `snakemake --help`."""


def numbers(text: str) -> list[int]:
    return [int(part) for part in text.replace(",", " ").split()]


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="stylemend", description="Restore faces with StyleGAN.")
    parser.add_argument("--version", action="version", version=f"stylemend {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="run the benchmark in this folder; takes Snakemake's arguments")
    restore = commands.add_parser(
        "restore",
        help="restore your own photos",
        description="Restore photos and the faces in them. Originals are never changed.",
        argument_default=argparse.SUPPRESS,
    )
    add = restore.add_argument
    add("photos", nargs="+", metavar="PHOTO", help="image files, or folders of them")
    add(
        "-o", "--output", required=True, dest="folder", metavar="DIR", help="folder for the results"
    )
    add(
        "--mask",
        help="an image of the photo's size: WHITE where it is damaged, black elsewhere; "
        "or a folder of such images, named like the photos. One beside its photo, such as "
        "a_mask.png for a.jpg, is found without this",
    )
    add("--aligned", action="store_true", help="the photos are square FFHQ-style crops of one face")
    add("--scale", type=int, metavar="N", help="enlarge the result N times, from 1 (default) to 8")
    add(
        "--strength",
        type=float,
        metavar="S",
        help=f"from 0, only what the photo proves, to 1, the sharpest (default {Options.strength})",
    )
    add("--scratches", action="store_true", help="find cracks and dust, and fill them in")
    add("--fade", action="store_true", help="correct a colour cast and lost contrast")
    add("--faces-only", action="store_true", help="leave the rest of the picture as it is")
    add("--faces", type=numbers, metavar="1,3", help="the faces to restore, counted from the left")
    add("--dry-run", action="store_true", help="only show the faces, the damage and the time")
    add(
        "--format",
        type=lambda name: {"jpg": "jpeg", "tif": "tiff"}.get(name.lower(), name.lower()),
        choices=FORMATS,
        help="jpeg is small, for sharing. By default results are lossless",
    )
    add("--keep-gps", action="store_true", help="keep the place where a photo was taken")

    add = restore.add_argument_group(
        "damage, worked out from each photo unless you give it"
    ).add_argument
    add("--face-resolution", type=int, metavar="PX", help="the true resolution of a face's crop")
    add(
        "--noise", type=float, metavar="LEVELS", help="its deviation, on a scale of 255; 0 for none"
    )
    add("--jpeg-quality", type=int, metavar="Q", help="from 1 to 100; 100 for no JPEG")
    add("--chroma", choices=CHROMA, help="the JPEG's chroma layout")

    add = restore.add_argument_group("method").add_argument
    add("--prior", help="mobilestylegan, ffhq, or a StyleGAN2-ADA .pkl file (default by device)")
    add("--resolution", type=int, choices=RESOLUTIONS, help=f"of the fit (default {FITTED_SIDE})")
    add("--steps", type=int, help=f"of the fit to a face that needs one (default {Options.steps})")
    add("--seed", type=int, help=f"default {Options.seed}")
    add("--device", choices=["auto", "cpu", "cuda"], help="default auto: a GPU if there is one")
    add("--weights", metavar="DIR", help="folder for pretrained files (default ~/.cache/stylemend)")
    return parser


def run_workflow(arguments: list[str]) -> NoReturn:
    """Become Snakemake on our Snakefile."""
    if {"-h", "--help"} & set(arguments):
        print(RUN_HELP)
        sys.exit()
    from stylemend.config.loading import is_blank, located, workflow_folder

    passed, option = [], ""
    for argument in map(located, arguments):
        option = argument if argument.startswith("-") else option
        if option in ("--config", "-C") and (
            dotted := re.match(r"(\w+)\.([\w.-]+)=(.*)", argument)
        ):
            section, keys, value = dotted.groups()
            for key in reversed(keys.split(".")):
                value = f"{{{key}: {value}}}"
            sys.exit(
                f"stylemend: Snakemake takes no dots in a key. Write --config '{section}={value}'"
            )
        if (
            option.startswith("--configfile")
            and Path(argument).is_file()
            and is_blank(Path(argument))
        ):
            argument = str(workflow_folder() / "configs" / "unchanged.yaml")
        passed.append(argument)
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(workflow_folder() / "Snakefile"),
    ]
    os.execv(sys.executable, [*command, *passed])


def restore(options: dict[str, Any]) -> int:
    from stylemend import devices
    from stylemend.logs import log
    from stylemend.photos.batch import restore_photos

    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    with devices.claim(options.get("device", Options.device)):
        return int(any(outcome.error for outcome in restore_photos(**options)))


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        run_workflow(sys.argv[2:])
    options = vars(build_parser().parse_args())
    del options["command"]
    try:
        sys.exit(restore(options))
    except (InputError, OSError) as error:
        sys.exit(f"stylemend: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
