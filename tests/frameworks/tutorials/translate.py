"""A few steps of a small German to English Transformer, written against torchtext alone."""

from itertools import islice

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from torchtext.data.utils import get_tokenizer
from torchtext.datasets import Multi30k, multi30k
from torchtext.vocab import build_vocab_from_iterator

multi30k.URL["train"] = "a mirror, as many scripts set one"
UNK, PAD, BOS, EOS = range(4)
WIDTH = 32

torch.manual_seed(0)
torch.set_num_threads(1)
tokenize = get_tokenizer("basic_english")
pairs = Multi30k(split="train", language_pair=("de", "en"))
vocabs = []
for side in range(2):
    tokens = (tokenize(pair[side]) for pair in pairs)
    vocabs.append(
        build_vocab_from_iterator(tokens, specials=["<unk>", "<pad>", "<bos>", "<eos>"], max_tokens=500)
    )
    vocabs[side].set_default_index(UNK)


def collate(rows):
    return [
        pad_sequence([torch.tensor([BOS, *vocab(tokenize(text)), EOS]) for text in texts], padding_value=PAD)
        for vocab, texts in zip(vocabs, zip(*rows, strict=True), strict=True)
    ]


embed = nn.ModuleList(nn.Embedding(len(vocab), WIDTH) for vocab in vocabs)
transformer, head = nn.Transformer(WIDTH, 2, 1, 1, 64, dropout=0), nn.Linear(WIDTH, len(vocabs[1]))
optimizer = torch.optim.Adam(nn.ModuleList([embed, transformer, head]).parameters(), lr=0.01)
for source, target in islice(DataLoader(pairs, batch_size=32, shuffle=True, collate_fn=collate), 30):
    ahead = nn.Transformer.generate_square_subsequent_mask(len(target) - 1)
    hidden = transformer(embed[0](source), embed[1](target[:-1]), tgt_mask=ahead)
    loss = nn.functional.cross_entropy(head(hidden).flatten(0, 1), target[1:].flatten(), ignore_index=PAD)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item())
