"""An LSTM language model on the Penn Treebank. Run it again to go on from its checkpoint."""

import argparse
import math
from pathlib import Path

import torch
from torch import Tensor, nn

import textmill

Memory = tuple[Tensor, Tensor] | None


class Model(nn.Module):
    def __init__(self, vocab_size: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Embedding(vocab_size, width), nn.Dropout(0.3))
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.predict = nn.Sequential(nn.Dropout(0.3), nn.Linear(width, vocab_size))

    def forward(self, inputs: Tensor, memory: Memory = None) -> tuple[Tensor, Memory]:
        features, (hidden, cell) = self.lstm(self.embed(inputs), memory)
        return features, (hidden.detach(), cell.detach())


@torch.no_grad()
def perplexity(model: Model, split: textmill.Split) -> float:
    model.eval()
    total, count = 0.0, 0
    for inputs, targets, mask in split.eval_windows(8, 128, stride=64, framework="torch"):
        logits = model.predict(model(inputs)[0][mask])
        total += nn.functional.cross_entropy(logits, targets[mask], reduction="sum").item()
        count += int(mask.sum())
    model.train()
    return math.exp(total / count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="ptb")
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--checkpoint", type=Path, default=Path("language_model.pt"))
    args = parser.parse_args()

    torch.manual_seed(0)
    corpus = textmill.prepare(args.corpus)
    epoch = corpus["train"].bptt(20, 35, framework="torch")
    batches = epoch.repeat()
    model = Model(len(corpus.vocab), args.width)
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    step, memory = 0, None

    if args.checkpoint.exists():
        saved = torch.load(args.checkpoint)
        batches.load_state_dict(saved["batches"])
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        torch.set_rng_state(saved["random"])
        step, memory = saved["step"], saved["memory"]
        print(f"resuming after step {step}")

    while step < args.steps:
        inputs, targets = next(batches)
        # Each row goes on where it stopped in the last batch, until the epoch ends.
        features, memory = model(inputs, memory if step % len(epoch) else None)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model.predict(features).flatten(0, 1), targets.flatten()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.25)
        optimizer.step()
        step += 1
        if step % len(epoch) == 0 or step == args.steps:
            parts = {"batches": batches, "model": model, "optimizer": optimizer}
            saved = {name: part.state_dict() for name, part in parts.items()}
            partial = args.checkpoint.with_suffix(".partial")
            torch.save(saved | {"step": step, "memory": memory, "random": torch.get_rng_state()}, partial)
            partial.replace(args.checkpoint)
            print(f"step {step}: validation perplexity {perplexity(model, corpus['valid']):.3f}")


if __name__ == "__main__":
    main()
