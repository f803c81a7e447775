"""A child process that runs an ONNX model. It reads a JSON list of texts on each line, and answers with
one of vectors in hex, or with a JSON string that says what went wrong."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
import onnxruntime
from tokenizers import Tokenizer

_WINDOW_TOKENS = 510
# Each of these would be a token of its own. They are a third of the work on code, and mean little.
_CLUTTER = re.compile(r"""[][(){}<>"=*#|\\;_`~^]+|\B'|'\B|[-.:/+!?,]{2,}""")


class Model:
    def __init__(self, model: str, tokenizer: str, pooling: str) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One text at a time on each thread: nothing is padded, and no vector depends on its batch.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = {each.name for each in self._session.get_inputs()}
        self._tokenizer, self._pooling = Tokenizer.from_file(tokenizer).compile(), pooling

    def embed(self, text: str) -> str:
        plain = _CLUTTER.sub(" ", text)
        first, *middle, last = self._tokenizer.encode(plain, padding=None, truncation=None).ids
        starts = range(0, len(middle) or 1, _WINDOW_TOKENS)
        total = sum(self._summed([first, *middle[at : at + _WINDOW_TOKENS], last]) for at in starts)
        if not (numpy.isfinite(largest := numpy.abs(total).max()) and largest):
            raise ValueError("it gives a vector with NaN, infinity or nothing but zeros")
        return bytes(numpy.round(total / largest * 127).astype(numpy.int8)).hex()

    def _summed(self, tokens: list[int]) -> Any:
        ids = numpy.array([tokens], numpy.int64)
        given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        (states,) = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        if states.ndim == 1:  # The model has pooled them itself.
            return states * len(tokens)
        return states[0] * len(tokens) if self._pooling == "cls" else states.sum(axis=0)


def main(model_file: str, tokenizer: str, pooling: str, threads: str, niceness: str) -> None:
    os.nice(int(niceness))
    model = Model(model_file, tokenizer, pooling)
    with ThreadPoolExecutor(int(threads)) as pool:
        for line in sys.stdin:
            print(json.dumps([*pool.map(model.embed, json.loads(line))]), flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        print(json.dumps(str(error)), flush=True)
