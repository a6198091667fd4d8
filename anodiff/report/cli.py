"""The command line: ``anodiff analyze PATH... [--out DIR]``.

The analysis is imported only after the arguments have been parsed, so that ``--help`` is quick.
"""

import argparse
import codecs
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from anodiff.report.report import Analysis

EXIT_BAD_INPUT = 1
EXIT_INTERRUPTED = 130  # what a shell reports after Ctrl-C

_EXAMPLES = """examples:
  anodiff analyze spots.csv --dt 0.01 --pixel-size 0.16 --exposure 1
  anodiff analyze control/ treated/ --out results
  anodiff analyze --samples sheet.csv
  anodiff analyze all.csv --condition treatment --replicates day,cell
  anodiff analyze wild_type/ mutant/ --dt 0.5 --residence --bleaching-control h2b/
  anodiff analyze gel/ --dt 0.02 --pixel-size 0.1 --bead-radius 0.5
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
_ASCII_SPELLINGS = {
    "µ": "u",
    "²": "^2",
    "α": "alpha",
    "–": "-",
    "′": "'",
    "″": "''",
    "“": '"',
    "”": '"',
    "…": "...",
}

# Advice about a keyword of `read_tracks`, such as "pass decimal=','" or "pass dt=".
_KEYWORD_ADVICE = re.compile(
    r"(?<= )(columns|dt|decimal|sheet|z_size)="
    r"(\[.*?\]|\{.*?\}|'.'|(?![^\s.,;]))"  # a list, a dict, one character, or no value
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(_make_parser().parse_args(arguments))
    # Unlike Path.expanduser, this leaves a "~name" that is no user's as it is.
    folder = Path(os.path.expanduser(options.pop("out")))  # noqa: PTH111

    # Treat a request to terminate like Ctrl-C, so that unfinished files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The work is already spread over threads, with which BLAS's own would compete.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        analysis = _analyze_and_save(options, folder)
    except (ValueError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            _print_error(f"{error.filename}: {error.strerror}")
        else:
            _print_error(str(error))
        return EXIT_BAD_INPUT
    except KeyboardInterrupt:
        _print_error("The analysis was stopped, and no result was written.")
        return EXIT_INTERRUPTED

    summary = _reword_for_command(str(analysis))
    _print(f"{summary}\nWrote {folder / 'report.html'} and its tables.", sys.stdout)

    unreadable = analysis.findings.query("code == 'unreadable'")["text"].tolist()
    if not unreadable:
        return 0
    message = unreadable[0]
    if len(unreadable) > 1:
        message += f" In all, {len(unreadable)} files were not analysed."
    _print_error(message)
    return EXIT_BAD_INPUT


def _analyze_and_save(options: dict[str, Any], folder: Path) -> "Analysis":
    from joblib import parallel_config

    from anodiff.report.output import check_folder
    from anodiff.report.run import analyze

    paths = options.pop("paths")
    n_jobs = options.pop("jobs")
    options["clean"] = []
    for name, (steps, _) in _KEEP_OPTIONS.items():
        if not options.pop(f"keep_{name}"):
            options["clean"] += steps

    check_folder(folder)
    with parallel_config("threading", n_jobs=n_jobs):  # processes would triple the memory
        analysis = analyze(paths or None, **options)
    analysis.save(folder)
    return analysis


def _make_parser() -> argparse.ArgumentParser:
    layout: dict[str, Any] = {"epilog": _EXAMPLES, "formatter_class": argparse.RawTextHelpFormatter}
    parser = argparse.ArgumentParser(
        "anodiff", description="Identify anomalous diffusion.", **layout
    )
    parser.add_argument("--version", action="version", version=f"anodiff {version('anodiff')}")

    purpose = "identify the motion in tracks, and compare conditions"
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("analyze", help=purpose, description=purpose, **layout)

    add = command.add_argument
    add("paths", nargs="*", metavar="PATH", help="a condition: a file, or a folder of replicates")
    add("--out", default="anodiff-results", metavar="DIR", help="default: %(default)s")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)")

    add = command.add_argument_group("conditions and replicates").add_argument
    add("--samples", metavar="SHEET", help="a table of file, condition, day and cell")
    add("--condition", metavar="COLUMN", help="the column that names the condition")
    add("--replicates", type=_parse_names, metavar="COLUMNS", help="their columns, outermost first")

    add = command.add_argument_group("the microscope").add_argument
    add("--dt", type=float, metavar="SECONDS", help="time between frames (default: the file's)")
    add("--pixel-size", type=float, metavar="MICRONS", help="for positions in pixels")
    add("--z-size", type=float, metavar="MICRONS", help="for z in slices; needs --pixel-size")
    add("--length-unit", metavar="UNIT", help="of the results, and of positions that have none")
    add("--noise", type=float, metavar="SIGMA", help="localisation error (default: fitted)")
    add("--exposure", type=float, metavar="FRACTION", help="of a frame, 0 to 1 (default: fitted)")
    add("--focal-depth", type=float, metavar="LENGTH", help="of the slice that is in focus")

    add = command.add_argument_group("what to measure").add_argument
    add("--motion", metavar="NAME", help="fit this motion (default: the one identified)")
    add("--states", dest="n_states", type=int, metavar="N", help="fit this many states")
    add("--lag", type=float, metavar="SECONDS", help="of the effective D (default: about 4 frames)")
    add("--pairs", action="store_true", help="analyse the vectors between pairs of tracks")
    add("--residence", action="store_true", help="measure how long bound molecules stay")
    add("--bleaching-control", metavar="PATH", help="tracks of a molecule that does not unbind")
    add("--bead-radius", type=float, metavar="MICRONS", help="measure moduli from these beads")
    add("--temperature", type=float, metavar="KELVIN", help="of the beads (default: 293)")

    add = command.add_argument_group("selecting and cleaning").add_argument
    add("--frames", type=_parse_frames, metavar="START:STOP", help="from START, and before STOP")
    add("--min-length", type=int, metavar="POINTS", help="leave out shorter tracks")
    for name, (_, help_text) in _KEEP_OPTIONS.items():
        add(f"--keep-{name}", dest=f"keep_{name}", action="store_true", help=help_text)

    add = command.add_argument_group("reading the files").add_argument
    add("--columns", type=_parse_columns, metavar="ROLES", help="in order, or as role=heading")
    add("--decimal", metavar="SIGN", help="the decimal sign, if it is in doubt")
    add("--sheet", metavar="NAME", help="the Excel sheet, if several hold tracks")
    return parser


def _parse_names(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _parse_frames(text: str) -> tuple[int | None, int | None]:
    match = re.fullmatch(r"(\d*):(\d*)", text)
    if match is None:
        raise argparse.ArgumentTypeError(f"write it as 100:500, 100: or :500, not {text}")
    start, stop = (int(end) if end else None for end in match.groups())
    return start, stop


def _parse_columns(text: str) -> list[str] | dict[str, str | None]:
    """Read a list of roles such as "_,track,x", or pairs such as "track=Cell,time=_"."""
    if "=" not in text:
        return _parse_names(text)
    headings: dict[str, str | None] = {}
    for pair in _parse_names(text):
        role, heading = pair.split("=", 1)
        headings[role] = None if heading == "_" else heading
    return headings


def _reword_for_command(message: str) -> str:
    """Turn advice about Python keywords into advice about options."""

    def as_option(match: re.Match[str]) -> str:
        option = "--" + match[1].replace("_", "-")
        value = re.sub(r"[][{}']|(?<=[,:]) ", "", match[2] or "")  # brackets, quotes and spaces
        value = re.sub(r"\bNone\b", "_", value.replace(":", "="))
        return f"{option} {value}".strip()

    return _KEYWORD_ADVICE.sub(as_option, message).replace("with None for", "with _ for")


def _print_error(message: str) -> None:
    one_line = " ".join(message.split())
    _print(f"anodiff: {_reword_for_command(one_line)}", sys.stderr)


def _print(message: str, stream: TextIO) -> None:
    """Print to a console that may lack some characters, or to a pipe that may be closed."""
    encoding = stream.encoding or "utf-8"
    encodable = message.encode(encoding, errors="anodiff").decode(encoding)
    try:
        print(encodable, file=stream, flush=True)
    except BrokenPipeError:
        # The reader has left. Without this, Python would try to write again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _spell_in_ascii(error: Any) -> tuple[str, int]:
    """Replace one character that cannot be encoded. This is an error handler for `codecs`."""
    character = error.object[error.start]
    return _ASCII_SPELLINGS.get(character, "?"), error.start + 1


codecs.register_error("anodiff", _spell_in_ascii)
