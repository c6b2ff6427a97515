"""`respool embedder`: puts ONNX Runtime and all-MiniLM-L6-v2 where the server looks for them."""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
PACKAGES = ("huggingface-hub>=1.0", "onnxruntime==1.24.2")  # those of the `embedder` extra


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
    runtime = runtime_library()
    from huggingface_hub import hf_hub_download  # of the extra, as the runtime is

    for name in ("tokenizer.json", "onnx/model.onnx"):
        downloaded = hf_hub_download(MODEL, name, revision=REVISION)
        copy_whole(Path(downloaded), folder / Path(MODEL).name / name)
    copy_whole(runtime, folder / "libonnxruntime.so")


def main(words: Sequence[str]) -> int:
    argparse.ArgumentParser(
        "respool embedder",
        description="Set up the built-in embedder (110 MB), with which search also matches by meaning.",
        epilog="Example:\n  XDG_CACHE_HOME=/opt respool embedder",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    ).parse_args(words)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "respool" / "embedder"
    try:
        install(folder)
    except ImportError:
        sys.exit(f"respool: the embedder needs: pip install {shlex.join(PACKAGES)}")
    except OSError as error:
        sys.exit(f"respool: the embedder could not be set up: {error}")
    print(f"The embedder is in {folder}. Servers use it from their next start.")
    return 0
