"""The jobs of crates/textmill/examples/feature.rs, from Python: features_python.py VERB PATH [OPTIONS]."""

import json
import sys
from typing import Any

import textmill

STEPS, BYTES, ROW = 2000, 5_000_000, 1024


def run(verb: str, path: str, options: dict[str, Any]) -> object:
    match verb:
        case "prepare":
            return textmill.prepare(path, **options).fingerprint
        case "load":
            return sum(map(len, textmill.load(path, **options)["train"]))
        case "vectors":
            return len(textmill.vectors(path))
    return on_store(verb, textmill.open(path), options)


def on_store(verb: str, corpus: textmill.Corpus, options: dict[str, Any]) -> object:
    train = corpus["train"]
    match verb:
        case "open":
            return corpus.fingerprint
        case "verify":
            corpus.verify()
        case "stats":
            return corpus.stats().signature
        case "export":
            corpus.export(**options)
        case "encode":
            with open(options["text"], "rb") as file:
                lines = file.read(BYTES).decode(errors="replace").split("\n")
            return sum(len(corpus.encode(line)) for line in lines)
        case "decode":
            ids = train.tokens[: STEPS * ROW]
            return sum(len(corpus.decode(ids[start : start + ROW])) for start in range(0, len(ids), ROW))
        case "windows" | "bptt" | "eval_windows":
            return draw(getattr(train, verb)(8, ROW), 0)
        case "padded":
            return draw(train.padded(8), "text")
        case "packed":
            return draw(train.packed(8, ROW), "inputs")
        case "mix":
            source = train.windows(8, ROW)
            return draw(textmill.mix([(source, 0.7), (source, 0.3)]), 0)
        case _:
            sys.exit(f"there is no feature called {verb}")
    return ""


def draw(batches: textmill.Batches[Any], name: str | int) -> str:
    steps = min(len(batches), STEPS)
    for step in range(steps):
        batch = batches[step]
    return f"{steps} {batch[name].sum()}"


if __name__ == "__main__":
    print(run(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]) if sys.argv[3:] else {}))
