"""A child process that runs an ONNX model.

It reads a JSON list of texts on each line. It answers each line with a JSON list of vectors in hex, or with a
JSON string that says what went wrong, after which it ends.
"""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
import onnxruntime
from tokenizers import Tokenizer

_WINDOW_TOKENS = 510  # The usual limit of 512, less the two special tokens around a text.
_LOG_FATAL_ONLY = 4
# Each of these would be a token of its own. They are a third of the work on code, and mean little.
_CLUTTER = re.compile(r"""[][(){}<>"=*#|\\;_`~^]+|\B'|'\B|[-.:/+!?,]{2,}""")


class Model:
    """An ONNX model with its tokenizer. Several threads may call it at once."""

    def __init__(self, model_file: str, tokenizer_file: str, pooling: str) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One text at a time on each thread: nothing is padded, and no vector depends on its batch.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = _LOG_FATAL_ONLY
        self._session = onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])
        self._input_names = {model_input.name for model_input in self._session.get_inputs()}
        self._tokenizer = Tokenizer.from_file(tokenizer_file).compile()
        self._pooling = pooling

    def embed(self, text: str) -> str:
        """Return a text's vector in hex, a signed byte for each dimension. A long text is summed over its windows."""
        plain = _CLUTTER.sub(" ", text)
        # Each window needs the special tokens that the tokenizer puts around the whole text.
        opening, *tokens, closing = self._tokenizer.encode(plain, padding=None, truncation=None).ids
        starts = range(0, max(len(tokens), 1), _WINDOW_TOKENS)  # An empty text still gets one window.
        windows = ([opening, *tokens[start : start + _WINDOW_TOKENS], closing] for start in starts)
        total = sum(self._embed_window(window) for window in windows)
        largest = numpy.abs(total).max()
        if not numpy.isfinite(largest) or largest == 0:
            raise ValueError("it gives a vector with NaN, infinity or nothing but zeros")
        quantized = numpy.round(total / largest * 127).astype(numpy.int8)
        return bytes(quantized).hex()

    def _embed_window(self, tokens: list[int]) -> Any:
        """Return a window's pooled vector times its number of tokens, which is its weight in the sum."""
        ids = numpy.array([tokens], numpy.int64)
        available = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        outputs = self._session.run(None, {name: available[name] for name in self._input_names})
        (states,) = outputs[0]  # The batch has one text.
        if states.ndim == 1:  # The model has pooled them itself.
            return states * len(tokens)
        if self._pooling == "cls":
            return states[0] * len(tokens)
        return states.sum(axis=0)


def main(model_file: str, tokenizer_file: str, pooling: str, threads: str, niceness: str) -> None:
    """Load the model, and answer each line of standard input until that ends."""
    os.nice(int(niceness))
    model = Model(model_file, tokenizer_file, pooling)
    with ThreadPoolExecutor(int(threads)) as pool:
        for line in sys.stdin:
            vectors = list(pool.map(model.embed, json.loads(line)))
            print(json.dumps(vectors), flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        print(json.dumps(str(error)), flush=True)
