"""A plain llama-cpp-python loop: MODEL THREADS, requests on stdin, answers on stdout.

`Llama` keeps the prefix that a prompt shares with the one before it, and the requests come sorted.
"""

import json
import sys

from llama_cpp import Llama, LlamaGrammar


def main():
    threads = int(sys.argv[2])
    llm = Llama(sys.argv[1], n_ctx=4096, n_threads=threads, n_threads_batch=threads, verbose=False)
    answers = {}
    for request in json.load(sys.stdin):
        reply = llm.create_completion(
            llm.tokenize(request["prompt"].encode(), add_bos=False, special=True),
            max_tokens=request["max_tokens"],
            temperature=0,
            stop=request["stop"],
            grammar=request["grammar"] and LlamaGrammar.from_string(request["grammar"], verbose=False),
        )
        answers.setdefault(request["key"], {})[request["condition"]] = reply["choices"][0]["text"]
    json.dump(answers, sys.stdout)


if __name__ == "__main__":
    main()
