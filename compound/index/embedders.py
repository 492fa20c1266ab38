"""Turning text into vectors: an ONNX model in this process, or the user's own endpoint."""

import os
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from compound.base.errors import CompoundError
from compound.project import config, endpoint
from compound.project.config import SemanticSettings

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Quantised weights first: they are a quarter of the download.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_TOKENS = 128
_ENDPOINT_SECONDS = 60
_ENDPOINT_TEXTS = 10  # DashScope takes no more.

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    name: str  # Changes whenever the same text could give another vector.

    def embed(self, texts: list[str]) -> Vectors:
        """One row of length 1 for each text."""


def load(settings: SemanticSettings) -> Embedder:
    return _Endpoint(settings) if settings.url else _Onnx(settings.model or DEFAULT_MODEL)


def normalised(vectors: Vectors) -> Vectors:
    lengths = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return np.asarray(vectors / lengths, np.float32)


class _Endpoint:
    def __init__(self, settings: SemanticSettings) -> None:
        self.name, self._settings = f"{settings.url} {settings.model}", settings
        self._width = 0

    def embed(self, texts: list[str]) -> Vectors:
        starts = range(0, len(texts), _ENDPOINT_TEXTS)
        return np.concatenate([self._ask(texts[at : at + _ENDPOINT_TEXTS]) for at in starts])

    def _ask(self, texts: list[str]) -> Vectors:
        body = {"model": self._settings.model, "input": texts}
        reply = endpoint.call(self._settings, "embeddings", body, _ENDPOINT_SECONDS)
        try:
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
            self._width = self._width or vectors.shape[1]
            if (
                vectors.size
                and vectors.shape == (len(texts), self._width)
                and np.isfinite(vectors).all()
            ):
                return normalised(vectors)
        except (LookupError, TypeError, ValueError, AttributeError):
            pass
        message = f"{self._settings.url} did not answer with one vector for each text."
        raise CompoundError("ENDPOINT_ERROR", message)


class _Onnx:
    """A sentence-transformers model with mean pooling."""

    def __init__(self, model: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import tokenizers

        try:
            import onnxruntime
        except ImportError as error:
            # The rest of the extra is there, so installing it again would not help.
            advice = "Set `semantic.url` to an endpoint, or on an Intel Mac use Python 3.13"
            message = f"ONNX Runtime cannot be loaded: {error}. {advice}."
            raise CompoundError("MODEL_ERROR", message) from None

        onnxruntime.disable_telemetry_events()
        onnxruntime.set_default_logger_severity(4)  # Its failures are raised as well as logged.
        options = onnxruntime.SessionOptions()
        # Idle threads would spin, taking the processor from the user's build.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._model = model
        try:
            weights = _find(model, _WEIGHTS)
            tokenizer = tokenizers.Tokenizer.from_file(_find(model, ("tokenizer.json",)))
            tokenizer.truncation, tokenizer.padding = tokenizers.Truncation(_TOKENS), None
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # These libraries share no narrower base.
            raise self._unusable(error) from None
        status = weights.stat()
        self.name = f"{weights} {status.st_size} {status.st_mtime_ns}"

    def embed(self, texts: list[str]) -> Vectors:
        # One at a time: on a CPU a batch gains nothing, and its padding shifts quantised results.
        try:
            return normalised(np.stack([self._embed_one(text) for text in texts]))
        except Exception as error:
            raise self._unusable(error) from None

    def _embed_one(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        output = self._session.run(None, inputs)[0][0]
        return np.asarray(output.mean(axis=0) if output.ndim == 2 else output, np.float32)

    def _unusable(self, error: Exception) -> CompoundError:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        advice = "Set `semantic.model` to a hub name or a folder with an ONNX model"
        return CompoundError("MODEL_ERROR", f"{self._model} cannot be used: {cause}. {advice}.")


def _find(model: str, names: tuple[str, ...]) -> Path:
    """The first of `names` in a folder, in the hub's local cache, or else on the hub."""
    # Never relative to the current folder, where a repository could put a model of its own.
    folder = (
        Path(config.user_folder(), model) if model.startswith(".") else Path(model).expanduser()
    )
    if folder.is_absolute():
        found = next((folder / name for name in names if (folder / name).is_file()), None)
    else:
        found = _download(model, names)
    if found is None:
        raise FileNotFoundError(f"{names[-1]} was not found or could not be downloaded")
    return found


def _download(model: str, names: tuple[str, ...]) -> Path | None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import errors, hf_hub_download

    for cached_only in (True, False):
        for name in names:
            try:
                return Path(hf_hub_download(model, name, local_files_only=cached_only))
            except errors.EntryNotFoundError:
                continue
    return None
