"""The command line: ``anodiff analyze FILE... [--out DIR]``."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

_EXAMPLES = """examples:
  anodiff analyze spots.csv
  anodiff analyze control.xml treated.xml --out results
  anodiff analyze linked.csv --dt 0.01 --pixel-size 0.16 --exposure 1
  anodiff analyze no_header.txt --columns track,time,x,y
  anodiff analyze cells.xlsx --columns track=Cell,x=PosA,y=PosB --sheet Day2"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(_parser().parse_args(arguments))
    files, folder, jobs = options.pop("files"), options.pop("out"), options.pop("jobs")
    signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # so that unfinished files are removed
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # BLAS's own threads would fight with ours
    try:
        from joblib import parallel_config

        from anodiff.analysis.output import FIGURE, TABLE, check_folder
        from anodiff.analysis.run import analyze

        check_folder(folder, files)
        with parallel_config("threading", n_jobs=jobs):  # processes would triple the memory
            analysis = analyze(files, **options)
        analysis.save(folder)
    except (ValueError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        print(f"anodiff: {_in_options(' '.join(cause.split()))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("anodiff: stopped; no result was written", file=sys.stderr)
        return 130
    print(f"{analysis}\nWrote {folder / TABLE} and {folder / FIGURE}.")
    return 0


def _parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {
        "epilog": _EXAMPLES,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }
    parser = argparse.ArgumentParser(
        "anodiff", description="Identify anomalous diffusion.", **style
    )
    parser.add_argument("--version", action="version", version=f"anodiff {version('anodiff')}")
    purpose = "fit, pool and classify tracks, and compare conditions"
    command = parser.add_subparsers(required=True).add_parser(
        "analyze", help=purpose, description=purpose, **style
    )
    add = command.add_argument
    add(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="a tracker's export; each file is a condition",
    )
    add(
        "--out",
        type=Path,
        default=Path("anodiff-results"),
        metavar="DIR",
        help="folder for tracks.csv and summary.png (default: %(default)s)",
    )
    add("--dt", type=float, metavar="SECONDS", help="time between frames (default: the file's)")
    add("--pixel-size", type=float, metavar="MICRONS", help="for positions in pixels")
    add(
        "--noise",
        type=float,
        metavar="SIGMA",
        help="localisation error per coordinate, in the results' unit (default: fitted)",
    )
    add(
        "--exposure",
        type=float,
        metavar="SHARE",
        help="share of a frame with the shutter open, 0 to 1 (default: fitted)",
    )
    add(
        "--columns",
        type=_columns,
        metavar="ROLES",
        help="the roles in order, with _ to skip a column; or role=heading pairs",
    )
    add("--decimal", choices=[".", ","], metavar="SIGN", help="the decimal sign, if in doubt")
    add("--sheet", metavar="NAME", help="the Excel sheet, if several hold tracks")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)")
    return parser


def _columns(text: str) -> list[str] | dict[str, str]:
    parts = [part.strip() for part in text.split(",")]
    return dict(part.split("=", 1) for part in parts) if "=" in text else parts


def _in_options(message: str) -> str:
    """Reword advice about Python keywords as advice about options."""

    def option(match: re.Match[str]) -> str:
        value = re.sub(r"[][{}']|(?<=[,:]) ", "", match[2] or "").replace(":", "=")
        return f"--{match[1]} {value}".strip()

    keywords = r"\b(columns|dt|decimal|sheet)=(\[.*?\]|\{.*?\}|'.')?"
    return re.sub(keywords, option, message).replace("with None for", "with _ for")
