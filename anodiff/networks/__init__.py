"""The trained neural networks that come with the package.

Each network is two files in this folder. ``NAME.onnx`` holds its weights, in the ONNX format, so
that using it needs ONNX Runtime but not TensorFlow. ``NAME.json`` records how it was trained.
The code that trains the networks is in `anodiff.training`.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from anodiff.utils.validation import Array, check_choice

FOLDER = Path(__file__).parent


def run_network(name: str, inputs: dict[str, Array]) -> Array:
    """Run the network ``NAME.onnx`` on arrays that are keyed by the names of its inputs.

    If the network has several outputs, only the last is returned.
    """
    outputs = _load_network(name).run(None, inputs)
    return outputs[-1]


def network_record(name: str) -> dict[str, Any]:
    """Return the record of how one of the package's networks was trained.

    Parameters
    ----------
    name : {"m3_known", "m3_unknown", "spectral", "classifier", "motion"}
        The first two are the networks of `hurst_network` (method M3), for steps of known and of
        unknown variance. The others are the networks of `classify_spectral`, `classify` and
        `identify`, in that order.

    Returns
    -------
    dict
        The random ``seed`` and the training settings (``recipe``), with the learning curve and the
        scores where they were recorded.

    Examples
    --------
    >>> anodiff.network_record("m3_known")["recipe"]["n_tracks"]
    1572864
    """
    paths = {path.stem: path for path in FOLDER.glob("*.json")}
    check_choice("name", name, sorted(paths))
    return json.loads(paths[name].read_text(encoding="utf-8"))


@cache
def _load_network(name: str) -> Any:
    """Return an ONNX Runtime session for a network. Each process loads a network only once."""
    import onnxruntime  # This import is slow, and reading a record does not need it.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # joblib decides how many cores are used.
    return onnxruntime.InferenceSession(
        FOLDER / f"{name}.onnx", sess_options=options, providers=["CPUExecutionProvider"]
    )
