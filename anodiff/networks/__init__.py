"""The trained networks, each an ONNX file with a record of how it was made."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from anodiff.utils.validation import Array, check_choice

FOLDER = Path(__file__).parent


def run_network(name: str, inputs: dict[str, Array]) -> Array:
    """Return a shipped network's last output."""
    return _session(name).run(None, inputs)[-1]


def network_record(name: str) -> dict[str, Any]:
    """Return the seed, recipe, learning curve and scores of a shipped network.

    Parameters
    ----------
    name : {"m3_known", "m3_unknown", "spectral", "classifier", "motion"}
        M3 for a known or an unknown variance, or the network behind `classify_spectral`,
        `classify` or `identify`.

    Examples
    --------
    >>> anodiff.network_record("m3_known")["recipe"]["n_tracks"]
    1572864
    """
    paths = {path.stem: path for path in FOLDER.glob("*.json")}
    check_choice("name", name, sorted(paths))
    return json.loads(paths[name].read_text(encoding="utf-8"))


@cache
def _session(name: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # joblib decides how many cores are used
    return onnxruntime.InferenceSession(FOLDER / f"{name}.onnx", options, ["CPUExecutionProvider"])
