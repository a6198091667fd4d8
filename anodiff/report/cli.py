"""The command line: ``anodiff analyze PATH... [--out DIR]``."""

import argparse
import codecs
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO

_EXAMPLES = """examples:
  anodiff analyze spots.csv --dt 0.01 --pixel-size 0.16 --exposure 1
  anodiff analyze control/ treated/ --out results
  anodiff analyze --samples sheet.csv
  anodiff analyze all.csv --condition treatment --replicates day,cell
  anodiff analyze cells.xlsx --columns track=Cell,x=PosA,y=PosB --sheet Day2"""
# For each option --keep-NAME: the cleaning steps that it switches off, and its help.
_KEEP_OPTIONS = {
    "absent": (["placeholders", "filled_gaps"], "do not drop placeholder positions or filled gaps"),
    "drift": (["auto_drift"], "do not subtract the drift"),
    "jumps": (["wrong_links"], "do not cut tracks at wrong links, or drop outlying points"),
    "low-likelihood": (["low_likelihood"], "do not drop DeepLabCut's unreliable points"),
    "pixel-locking": (["pixel_locking"], "do not correct pixel locking"),
    "wrapped": (["periodic_box"], "do not unwrap a periodic box"),
}
_PLAIN = {"µ": "u", "²": "^2", "α": "alpha"}
codecs.register_error("anodiff", lambda e: (_PLAIN.get(e.object[e.start], "?"), e.start + 1))  # type: ignore


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(_parser().parse_args(arguments))
    paths, folder, jobs = options.pop("paths"), options.pop("out"), options.pop("jobs")
    options["n_states"] = options.pop("states")
    options["clean"] = []
    for name, (steps, _) in _KEEP_OPTIONS.items():
        if not options.pop(f"keep_{name}"):
            options["clean"] += steps
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that unfinished files go
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # BLAS's own threads would fight with ours
    try:
        from joblib import parallel_config

        from anodiff.report.output import check_folder
        from anodiff.report.run import analyze

        check_folder(folder := Path(os.path.expanduser(folder)))  # noqa: PTH111
        with parallel_config("threading", n_jobs=jobs):  # processes would triple the memory
            analysis = analyze(paths or None, **options)
        analysis.save(folder)
    except (ValueError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        _complain(f"{error.filename}: {error.strerror}" if named else str(error))  # type: ignore
        return 1
    except KeyboardInterrupt:
        _complain("stopped; no result was written")
        return 130
    _say(
        _in_options(str(analysis)) + f"\nWrote {folder / 'report.html'} and its tables.", sys.stdout
    )
    bad = analysis.findings.query("code == 'unreadable'")
    if len(bad):
        _complain(bad["text"].iloc[0] + f" (and {len(bad) - 1} more files)" * (len(bad) > 1))
    return 1 if len(bad) else 0


def _complain(message: str) -> None:
    _say(f"anodiff: {_in_options(' '.join(message.split()))}", sys.stderr)


def _say(message: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        print(message.encode(encoding, "anodiff").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:  # the reader has left; without this, Python would try again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {"epilog": _EXAMPLES, "formatter_class": argparse.RawTextHelpFormatter}
    parser = argparse.ArgumentParser("anodiff", None, "Identify anomalous diffusion.", **style)
    parser.add_argument("--version", action="version", version=f"anodiff {version('anodiff')}")
    purpose = "identify the motion in tracks, and compare conditions"
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("analyze", help=purpose, description=purpose, **style)
    add = command.add_argument
    add("paths", nargs="*", metavar="PATH", help="a condition: a file, or a folder of replicates")
    add("--out", default="anodiff-results", metavar="DIR", help="default: %(default)s")
    for flag, kind, value, words in (
        ("--samples", str, "SHEET", "a table of file, condition, day and cell"),
        ("--condition", str, "COLUMN", "the column that names the condition"),
        ("--replicates", _names, "COLUMNS", "the columns of the replicates, outermost first"),
        ("--dt", float, "SECONDS", "time between frames (default: the file's)"),
        ("--pixel-size", float, "MICRONS", "for positions in pixels"),
        ("--z-size", float, "MICRONS", "for z in slices (default: z is left out of pixels)"),
        ("--length-unit", str, "UNIT", "of the results, and of positions that have none"),
        ("--noise", float, "SIGMA", "localisation error per axis (default: fitted)"),
        ("--exposure", float, "SHARE", "of a frame, from 0 to 1 (default: fitted)"),
        ("--focal-depth", float, "LENGTH", "of the slice in which particles are seen"),
        ("--motion", str, "NAME", "fit this motion (default: the one identified)"),
        ("--states", int, "N", "fit this many states"),
        ("--frames", _frames, "START:STOP", "use the frames from START, and before STOP"),
        ("--min-length", int, "POINTS", "leave out shorter tracks"),
        ("--columns", _columns, "ROLES", "in order, with _ to skip; or role=heading pairs"),
        ("--decimal", str, "SIGN", "the decimal sign, if in doubt"),
        ("--sheet", str, "NAME", "the Excel sheet, if several hold tracks"),
    ):
        add(flag, type=kind, metavar=value, help=words)
    for name, (_, words) in _KEEP_OPTIONS.items():
        add(f"--keep-{name}", dest=f"keep_{name}", action="store_true", help=words)
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)")
    return parser


def _names(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _frames(text: str) -> tuple[int | None, int | None]:
    if not (ends := re.fullmatch(r"(\d*):(\d*)", text)):
        raise argparse.ArgumentTypeError(f"write it as 100:500, 100: or :500, not {text}")
    return (int(ends[1]) if ends[1] else None), (int(ends[2]) if ends[2] else None)


def _columns(text: str) -> list[str] | dict[str, str | None]:
    pairs = (part.split("=", 1) for part in _names(text))
    return {role: None if k == "_" else k for role, k in pairs} if "=" in text else _names(text)


def _in_options(message: str) -> str:
    """Reword advice about Python keywords as advice about options."""

    def option(match: re.Match[str]) -> str:
        value = re.sub(r"[][{}']|(?<=[,:]) ", "", match[2] or "").replace(":", "=")
        value = re.sub(r"\bNone\b", "_", value)
        return f"--{match[1].replace('_', '-')} {value}".strip()

    keywords = r"(?<= )(columns|dt|decimal|sheet|z_size)=(\[.*?\]|\{.*?\}|'.'|(?![^\s.,;]))"
    return re.sub(keywords, option, message).replace("with None for", "with _ for")
