"""Large jobs: 23 GB of text, many records, many files, more threads, and Ray beside datatrove.

It needs 60 GB of disk, and deletes its large files. Name sections to run only those.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from harness import (
    CACHE,
    CLI,
    ROOT,
    STORE,
    WIKITEXT,
    WORK,
    fingerprint,
    measure,
    mixed,
    prepare,
    print_header,
    print_row,
    repeated,
    require,
    start_cold,
)

import textmill

sys.path.append(str(ROOT / "tests" / "frameworks"))
import isolated_ray

SCRATCH = WORK / "scale"
WIKITEXT_TOKENS = 2_088_628
SAMPLE = 10_000
CORES = len(os.sched_getaffinity(0))


def counts(output: str) -> dict[str, int]:
    return json.loads(output)["splits"]["train"]


def large() -> None:
    print_header("Input", "Tokens", "textmill", "Rate", "Writing the input to disk")
    for times in 186, 2130:
        start = time.perf_counter()
        text = repeated("scale.txt", WIKITEXT, times)
        os.sync()
        size, writing = text.stat().st_size, time.perf_counter() - start
        ours = prepare(text, runs=3 if times < 1000 else 1)
        require(counts(ours.output)["tokens"] == times * WIKITEXT_TOKENS, "the number of tokens")
        rates = (f"{size / seconds / 1e6:.0f} MB/s" for seconds in (ours.seconds, writing))
        print_row(f"{size / 1e9:.0f} GB", f"{times * WIKITEXT_TOKENS:,}", ours, *rates)
        text.unlink()
    tokens = textmill.open(STORE)["train"].tokens
    require(len(tokens) > 2**32, "the store passes 2^32 tokens")
    require((tokens[-WIKITEXT_TOKENS:] == tokens[:WIKITEXT_TOKENS]).all(), "the far end of the store")
    exported = measure([CLI, "export", STORE, "--to", "megatron", "--out", SCRATCH], runs=1)
    with next(SCRATCH.glob("*.bin")).open("rb") as ids:
        require(ids.seek(0, os.SEEK_END) == 2 * len(tokens), "the size of the export")
        ids.seek(-2000, os.SEEK_END)
        require(ids.read() == tokens[-1000:].astype("<u2").tobytes(), "the far end of the export")
    print(f"\nExporting that store to Megatron: {exported}")


def many() -> None:
    print_header("Input", "textmill, with 64 file handles")
    lines = WIKITEXT.read_text(encoding="utf-8").splitlines(keepends=True)
    (SCRATCH / "files").mkdir()
    for number in range(100_000):
        (SCRATCH / "files" / f"{number}.txt").write_text(lines[number % len(lines)], encoding="utf-8")
    words = "".join(lines).split()[:1_000_000]
    million = "".join(json.dumps({"text": word}) + "\n" for word in words).encode()
    with (SCRATCH / "tiny.jsonl").open("wb") as file:
        file.writelines(million for _ in range(100))
    for name, source, records in ("files", "files", 10**5), ("documents of one word", "tiny.jsonl", 10**8):
        limited = ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", CLI, "prepare", SCRATCH / source]
        ours = measure([*limited, "--out", STORE, "--json"], 2, start_cold)
        require(counts(ours.output)["records"] == records, "the number of records")
        print_row(f"{records:,} {name}", ours)


def gpt2() -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("openai-community/gpt2", "tokenizer.json"))


def threads() -> None:
    print_header("Job", "One thread", "Two threads", "Times faster")
    jobs = {
        "words, 2 GB": [repeated("scale.txt", WIKITEXT, 186)],
        "GPT-2, mixed": [mixed() / "corpus.jsonl", "--tokenizer", gpt2()],
    }
    for name, arguments in jobs.items():
        one, two = (prepare(*arguments, "--threads", count, runs=3) for count in "12")
        require(fingerprint(one) == fingerprint(two), "the fingerprint on two threads")
        print_row(name, one, two, f"{one.seconds / two.seconds:.2f}")
    (WORK / "scale.txt").unlink()


def ray() -> None:
    lines = (mixed() / "corpus.jsonl").read_bytes().splitlines(keepends=True)
    for number in range(8):
        random.Random(number).shuffle(lines)
        (SCRATCH / f"{number}.jsonl").write_bytes(b"".join(lines))
    os.sync()
    subprocess.run([*isolated_ray.ISOLATED, sys.executable, __file__, "--isolated", gpt2()], check=True)


def ray_beside_datatrove(tokenizer: str) -> None:
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import DocumentTokenizer

    def timed(engine: str) -> tuple[float, textmill.Corpus]:
        start_cold()
        start = time.perf_counter()
        options = {"tokenizer": tokenizer, "part_size": 1 << 28, "out": STORE}
        corpus = textmill.prepare(f"{SCRATCH}/*.jsonl", engine=engine, **options)
        return time.perf_counter() - start, corpus

    os.environ["TEXTMILL_CACHE"] = str(CACHE)
    local, corpus = min((timed("local") for _ in range(3)), key=lambda run: run[0])
    with isolated_ray.cluster(CORES):
        on_ray, same = min((timed("ray") for _ in range(3)), key=lambda run: run[0])
    require(same == corpus, "the fingerprint on Ray")

    # datatrove gets the start of one file a core, so that it ends soon.
    output = SCRATCH / "datatrove"
    reader = JsonlReader(str(SCRATCH), glob_pattern=f"[0-{CORES - 1}].jsonl", recursive=False, limit=SAMPLE)
    writer = DocumentTokenizer(
        str(output), tokenizer_name_or_path=tokenizer, eos_token="<|endoftext|>", shuffle_documents=False
    )
    start = time.perf_counter()
    LocalPipelineExecutor([reader, writer], tasks=CORES, logging_dir=str(output / "logs")).run()
    peer = (time.perf_counter() - start) / CORES * len(corpus["train"]) / 8 / SAMPLE
    theirs = min(output.glob("*.ds")).read_bytes()
    require(theirs == corpus["train"].tokens[: len(theirs) // 2].astype("<u2").tobytes(), "datatrove's ids")
    megabytes = (SCRATCH / "0.jsonl").stat().st_size / 1e6
    print_header("Job", "Local", "Ray, once started", "datatrove")
    print_row(
        "GPT-2, mixed in eight orders",
        *(f"{megabytes / each:.0f} MB/s" for each in (local / 8, on_ray / 8, peer)),
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--isolated"]:
        ray_beside_datatrove(sys.argv[2])
        sys.exit()
    for section in large, many, threads, ray:
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            SCRATCH.mkdir(parents=True, exist_ok=True)
            try:
                section()
            finally:
                shutil.rmtree(SCRATCH)
                start_cold()
