"""Puts ONNX Runtime and all-MiniLM-L6-v2 in FOLDER for the built-in embedder. `./dev embedder` runs it.

Usage: python -m tools.install_embedder FOLDER
"""

import shutil
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from huggingface_hub import hf_hub_download

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


def runtime_library() -> Path:
    """The C library in the onnxruntime package. It needs nothing else from the package, nor Python."""
    (library,) = (
        file for file in metadata.files("onnxruntime") or [] if file.name.startswith("libonnxruntime.so")
    )
    return Path(library.locate())


def copy_whole(source: Path, target: Path) -> None:
    """A copy that is cut short leaves no file for a server to find."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        shutil.copyfile(source, Path(scratch) / target.name).replace(target)


def install(folder: Path) -> None:
    for name in ("tokenizer.json", "onnx/model.onnx"):
        downloaded = hf_hub_download(MODEL, name, revision=REVISION)
        copy_whole(Path(downloaded), folder / Path(MODEL).name / name)
    copy_whole(runtime_library(), folder / "libonnxruntime.so")


if __name__ == "__main__":
    install(Path(sys.argv[1]))
