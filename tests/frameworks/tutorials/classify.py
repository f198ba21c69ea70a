"""A bag-of-words topic classifier, written against torchtext alone."""

import torch
from torch import nn
from torch.utils.data import DataLoader, random_split
from torchtext.data.functional import to_map_style_dataset
from torchtext.data.utils import get_tokenizer
from torchtext.datasets import AG_NEWS
from torchtext.vocab import build_vocab_from_iterator

torch.manual_seed(0)
torch.set_num_threads(1)
news = AG_NEWS(split="test")
tokenize = get_tokenizer("basic_english")
vocab = build_vocab_from_iterator((tokenize(text) for _, text in news), min_freq=2, specials=["<unk>"])
vocab.set_default_index(vocab["<unk>"])


def collate(rows):
    texts = [torch.tensor(vocab(tokenize(text))) for _, text in rows]
    starts = torch.tensor([0, *map(len, texts[:-1])]).cumsum(0)
    return torch.tensor([label - 1 for label, _ in rows]), torch.cat(texts), starts


train, held_out = random_split(to_map_style_dataset(news), [7_000, 600])
scores = nn.EmbeddingBag(len(vocab), len({label for label, _ in news}), mode="sum")
nn.init.zeros_(scores.weight)
optimizer = torch.optim.SGD(scores.parameters(), lr=0.5)
for labels, ids, starts in DataLoader(train, batch_size=32, shuffle=True, collate_fn=collate):
    optimizer.zero_grad()
    nn.functional.cross_entropy(scores(ids, starts), labels).backward()
    optimizer.step()

labels, ids, starts = collate(list(held_out))
print((scores(ids, starts).argmax(1) == labels).float().mean().item())
