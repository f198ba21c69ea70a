"""JSON lines to subword ids on disk, beside fastokens, splintr and tokenizers; and learning a BPE."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import features_inputs
import numpy as np
from harness import (
    CLI,
    SHARED,
    STORE,
    WIKITEXT,
    WORK,
    Timing,
    built,
    measure,
    mixed,
    prepare,
    print_header,
    print_row,
    repeated,
    require,
    start_cold,
    stored_ids,
)

# Each model, and the peers that load it.
MODELS = {
    "GPT-2": ("openai-community/gpt2", ["fastokens", "splintr", "tokenizers"]),
    "SmolLM2": ("HuggingFaceTB/SmolLM2-135M-Instruct", ["fastokens", "splintr", "tokenizers"]),
    "BERT": ("google-bert/bert-base-uncased", ["splintr", "tokenizers"]),
    "T5": ("google-t5/t5-small", ["splintr", "tokenizers"]),
}
PEER_IDS = WORK / "peer.u16"
# The peers add no markers.
BARE = ["--no-bos", "--no-eos"]
VOCAB_SIZE = "32000"

TEXTS = "import json, sys\ntexts = (json.loads(line)['text'] for line in open(sys.argv[1], 'rb'))\n"
TRAINERS = {
    "rustbpe": r"""
import rustbpe
regex = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
rustbpe.Tokenizer().train_from_iterator(texts, int(sys.argv[2]), pattern=regex)
""",
    # Releases from 1.0 on have no trainers.
    "tokenizers 0.23": """
sys.path.insert(0, sys.argv[3])
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
tokenizer = Tokenizer(models.BPE())
tokenizer.pre_tokenizer = bytes = pre_tokenizers.ByteLevel(add_prefix_space=False)
size, alphabet = int(sys.argv[2]), bytes.alphabet()
trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
tokenizer.train_from_iterator(texts, trainer)
print(json.dumps(json.loads(tokenizer.to_str())["model"]["merges"]))
""",
}


def tokenizer_file(name: str) -> Path:
    """The model's tokenizer.json without its special tokens, which the peers would match in the text."""

    def build(path: Path) -> None:
        start_cold()
        fetch = [CLI, "prepare", "sample", "--tokenizer", MODELS[name][0], "--out", STORE]
        subprocess.run(fetch, check=True, stdout=subprocess.DEVNULL)
        content = json.loads((STORE / "tokenizer.json").read_bytes())
        content["added_tokens"] = [token for token in content["added_tokens"] if not token["special"]]
        path.write_text(json.dumps(content, ensure_ascii=False, separators=(",", ":")), encoding="utf-8")

    return built(f"{name}.json", build)


def peer(name: str) -> Path:
    def build(path: Path) -> None:
        shutil.copytree(SHARED / "bench" / "peers" / "subword", path, copy_function=shutil.copyfile)
        path.chmod(0o755)
        subprocess.run(
            ["cargo", "build", "--quiet", "--release", "--target-dir", "target"], cwd=path, check=True
        )

    return built("subword-peers", build) / "target" / "release" / f"peer_{name}"


def prose_lines() -> Path:
    """The prose of the other benchmarks, with an article on each line."""

    def build(path: Path) -> None:
        articles = (
            WIKITEXT.read_text(encoding="utf-8")
            .replace("\n \n = ", "\n\0 \n = ")
            .replace("\0 \n = = ", " \n = = ")
        )
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in articles.split("\0")))

    return repeated("prose.jsonl", built("articles.jsonl", build), 50)


def beside_peers(inputs: dict[str, Path]) -> None:
    print_header("Input", "Model", "textmill", "fastokens", "splintr", "tokenizers", "Times faster")
    for input_name, text in inputs.items():
        for name, (_, peers) in MODELS.items():
            file, timings = tokenizer_file(name), dict[str, Timing]()
            ours = prepare(text, "--tokenizer", file, *BARE)
            for rival in peers:
                timings[rival] = measure([peer(rival), file, text, PEER_IDS], runs=1)
            # The last is the judge.
            require(np.array_equal(stored_ids(), np.fromfile(PEER_IDS, np.uint16)), f"{name} on {input_name}")
            # The fastest gets as many runs as textmill.
            fastest = min(timings, key=lambda rival: timings[rival].seconds)
            again = measure([peer(fastest), file, text, PEER_IDS], runs=4)
            timings[fastest] = min(timings[fastest], again, key=lambda timing: timing.seconds)
            cells = [
                f"{timings[rival].seconds:.2f} s" if rival in peers else "" for rival in MODELS["GPT-2"][1]
            ]
            print_row(input_name, name, ours, *cells, f"{timings[fastest].seconds / ours.seconds:.1f}")
    PEER_IDS.unlink()


def learning(text: Path) -> None:
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "tokenizers==0.23.3",
        "--target",
    ]
    old = built("tokenizers-0.23", lambda path: subprocess.run([*install, path], check=True))
    print_header("textmill, learning and encoding", *TRAINERS, "Times faster")
    ours = prepare(text, "--tokenizer", "bpe", "--vocab-size", VOCAB_SIZE, "--no-eos", runs=3)
    peers = [
        measure([sys.executable, "-c", TEXTS + code, text, VOCAB_SIZE, old], runs=1)
        for code in TRAINERS.values()
    ]
    merges = json.loads((STORE / "tokenizer.json").read_bytes())["model"]["merges"]
    require(merges == json.loads(peers[-1].output), "the merges")
    print_row(ours, *peers, f"{min(timing.seconds for timing in peers) / ours.seconds:.1f}")


def limits(folder: Path) -> None:
    print_header(
        "Model", "One document of 1 GB", "Cores busy", "mixed ten times over, with letters swapped each time"
    )
    document = repeated("document.txt", folder / "corpus.txt", 5)

    def build(path: Path) -> None:
        lines, letters = (folder / "corpus.jsonl").read_text(encoding="utf-8").splitlines(), "aeioucdhlm"
        texts = [json.loads(line)["text"] for line in lines]
        with path.open("w", encoding="utf-8") as file:
            for turn in range(10):
                table = str.maketrans(letters, letters[turn:] + letters[:turn])
                file.writelines(
                    json.dumps({"text": text.translate(table)}, ensure_ascii=False) + "\n" for text in texts
                )

    varied = built("mixed-10x.jsonl", build)
    for name in MODELS:
        whole, large = (
            prepare(text, "--tokenizer", tokenizer_file(name), *BARE, runs=1) for text in (document, varied)
        )
        print_row(name, whole, f"{whole.cpu_seconds / whole.seconds:.1f}", large)
    document.unlink()
    varied.unlink()


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["encoding", "learning", "limits"]
    if "encoding" in chosen:
        foreign = {"Chinese": features_inputs.chinese(), "Russian": features_inputs.russian()}
        inputs = {"mixed": mixed() / "corpus.jsonl", "prose": prose_lines()}
        beside_peers(inputs | {name: features_inputs.as_json_lines(text) for name, text in foreign.items()})
    if "learning" in chosen:
        learning(mixed() / "corpus.jsonl")
    if "limits" in chosen:
        limits(mixed())
    start_cold()
