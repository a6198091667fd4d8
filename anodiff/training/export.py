"""Store a trained network as ONNX, with its record beside it."""

import json
from pathlib import Path
from typing import Any

import onnx


def export_keras(model: Any, path: Path) -> None:
    """Write a Keras model that has been called at least once."""
    model.export(path, format="onnx", verbose=False)
    graph = onnx.load(path)
    # The converter's notes on each node can hold paths of the machine that trained it.
    onnx.helper.strip_doc_string(graph)
    onnx.save(graph, path)


def write_record(path: Path, **record: Any) -> None:
    """Write the seed, recipe and scores of the network at `path`."""
    path.with_suffix(".json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
