"""semantic-router, in its own environment: a job on stdin, and its scores and times on stdout.

It runs all-MiniLM-L6-v2 on ONNX Runtime, as its FastEmbed encoder does, which is its quickest on a CPU.
"""

import json
import sys
import time

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import DenseEncoder
from semantic_router.routers.base import run
from tokenizers import Tokenizer

REPO, BATCH = "Xenova/all-MiniLM-L6-v2", 32
job = json.load(sys.stdin)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = job["threads"]
session = onnxruntime.InferenceSession(hf_hub_download(REPO, "onnx/model.onnx"), options)
tokenizer = Tokenizer.from_file(hf_hub_download(REPO, "tokenizer.json"))
tokenizer.enable_padding()
tokenizer.enable_truncation(256)


class Encoder(DenseEncoder):
    def __call__(self, docs):
        """Texts of like length share a batch, which spares padding."""
        order, vectors = np.argsort([len(doc) for doc in docs]), np.empty((len(docs), 384), np.float32)
        for start in range(0, len(docs), BATCH):
            found = tokenizer.encode_batch([docs[at] for at in order[start : start + BATCH]])
            ids, mask = (np.array([getattr(it, key) for it in found]) for key in ("ids", "attention_mask"))
            (states,) = session.run(
                None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
            )
            vectors[order[start : start + BATCH]] = (states * mask[..., None]).sum(1)
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).tolist()


routes = [Route(name=name, utterances=texts) for name, texts in job["examples"].items()]
router = IndexedRouter(Encoder(name=REPO), routes, aggregation="max")  # its best setting on these sets
router(job["requests"][0])
began = time.perf_counter()
for request in job["requests"][: job["singles"]]:
    router(request)
between = time.perf_counter()
scores = run(router._scores_many(job["requests"]))  # what its `evaluate` does
times = [(between - began) / job["singles"], (time.perf_counter() - between) / len(scores)]
vectors = router.encoder(job["requests"][: job["singles"]])
json.dump(
    {"best": [max(it.items(), key=lambda it: it[1]) for it in scores], "times": times, "vectors": vectors},
    sys.stdout,
)
