"""A Transformer that translates Multi30k's German into English."""

import argparse
import math
from itertools import islice

import torch
from torch import Tensor, nn

import textmill

MAX_LENGTH = 256


class Model(nn.Module):
    def __init__(self, source_size: int, target_size: int, width: int, layers: int) -> None:
        super().__init__()
        self.source = nn.Embedding(source_size, width)
        self.target = nn.Embedding(target_size, width)
        self.places = nn.Parameter(torch.randn(MAX_LENGTH, width))
        self.transformer = nn.Transformer(width, 4, layers, layers, 2 * width, batch_first=True)
        self.predict = nn.Linear(width, target_size)

    def forward(self, source: Tensor, source_mask: Tensor, inputs: Tensor) -> Tensor:
        # textmill's masks are true on real tokens, and PyTorch's on padding.
        features: Tensor = self.transformer(
            self.source(source) + self.places[: source.shape[1]],
            self.target(inputs) + self.places[: inputs.shape[1]],
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(inputs.shape[1]),
            src_key_padding_mask=~source_mask,
            memory_key_padding_mask=~source_mask,
        )
        return features

    def losses(self, batch: dict[str, Tensor]) -> Tensor:
        """The loss at each real target."""
        features, real = (
            self(batch["source"], batch["source_mask"], batch["decoder_inputs"]),
            batch["decoder_mask"],
        )
        logits = self.predict(features[real])
        return nn.functional.cross_entropy(logits, batch["decoder_targets"][real], reduction="none")


@torch.no_grad()
def report(model: Model, corpus: textmill.Corpus) -> None:
    model.eval()
    valid, vocab = corpus["valid"], corpus.vocabs["target"]
    losses = torch.cat([model.losses(batch) for batch in valid.padded(max_tokens=4096, framework="torch")])
    print(f"validation perplexity {math.exp(losses.mean()):.3f}")

    first, ids = valid.padded(1, shuffle=False, framework="torch")[0], [vocab.bos_id]
    while ids[-1] != vocab.eos_id and len(ids) < 30:
        features = model(first["source"], first["source_mask"], torch.tensor([ids]))
        ids.append(int(model.predict(features[0, -1]).argmax()))
    print(corpus.decode(first["source"][0], "source"), corpus.decode(ids, "target"), sep="\n")
    model.train()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--layers", type=int, default=3)
    parser.add_argument("--max-tokens", type=int, default=4096)
    args = parser.parse_args()

    torch.manual_seed(0)
    corpus = textmill.prepare("multi30k", tokenizer="basic-english", min_count=2)
    model = Model(len(corpus.vocabs["source"]), len(corpus.vocabs["target"]), args.width, args.layers)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.128 / args.width, betas=(0.9, 0.98))
    epoch = corpus["train"].padded(max_tokens=args.max_tokens, framework="torch")

    for step, batch in enumerate(islice(epoch.repeat(), args.steps), 1):
        optimizer.zero_grad()
        model.losses(batch).mean().backward()
        optimizer.step()
        if step % len(epoch) == 0 or step == args.steps:
            print(f"step {step}:", end=" ")
            report(model, corpus)


if __name__ == "__main__":
    main()
