"""The batchers through Python, with NumPy alone. The rules of each are also tested in the Rust crate."""

import itertools
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import textmill
from conftest import ROOT

GOLDEN = json.loads((ROOT / "crates/textmill/src/batch/tests/golden.json").read_text())


def counting(lengths, **options):
    """A corpus whose ids count up from 0, in records of these lengths."""
    words = (f"w{n}" for n in itertools.count())
    texts = [" ".join(itertools.islice(words, length)) for length in lengths]
    return textmill.prepare(texts, no_eos=True, vocab_order="first-seen", **options)


@pytest.fixture
def train():
    return counting(GOLDEN["lengths"])["train"]


def plain(batch):
    if isinstance(batch, dict):
        return {name: array.tolist() for name, array in batch.items()}
    return [array.tolist() for array in batch]


def arrays(batch):
    return list(batch.values() if isinstance(batch, dict) else batch)


BATCHERS = {
    "windows": lambda split, **options: split.windows(2, 4, **options),
    "bptt": lambda split, **options: split.bptt(2, 4, time_major=True, **options),
    "eval_windows": lambda split, **options: split.eval_windows(2, 4, stride=3, **options),
    "padded": lambda split, **options: split.padded(2, **options),
    "max_tokens": lambda split, **options: split.padded(max_tokens=20, **options),
    "packed": lambda split, **options: split.packed(2, 8, **options),
    "mix": lambda split, **options: textmill.mix(
        [(split.packed(2, 8, world_size=1), 0.7), (split.packed(2, 8, world_size=1), 0.3)], **options
    ),
}
every_batcher = pytest.mark.parametrize("make", BATCHERS.values(), ids=BATCHERS)


def test_the_worked_examples():
    train = counting([13])["train"]
    assert [plain(batch) for batch in train.bptt(2, 2)] == [
        [[[0, 1], [6, 7]], [[1, 2], [7, 8]]],
        [[[2, 3], [8, 9]], [[3, 4], [9, 10]]],
    ]
    time_major = train.bptt(2, 2, time_major=True)
    assert [x.tolist() for x, _ in time_major] == [[[0, 6], [1, 7]], [[2, 8], [3, 9]], [[4, 10]]]
    assert time_major[0][1].reshape(-1).tolist() == [1, 7, 2, 8]
    paddle = train.windows(2, 2, shuffle=False)
    assert [x.tolist() for x, _ in paddle] == [[[0, 1], [2, 3]], [[4, 5], [6, 7]], [[8, 9], [10, 11]]]
    assert sorted(x[0, 0] for x, _ in train.windows(1, 2, stride=1)) == list(range(11))
    assert sorted(x[0, 0] for x, _ in train.windows(1, 2, stride=3)) == [0, 3, 6, 9]


@pytest.mark.parametrize("name", GOLDEN["orders"])
def test_golden_orders(name, train):
    batches = BATCHERS[name](train, seed=GOLDEN["seed"]).epoch(GOLDEN["epoch"])
    assert [arrays(batch)[0][:, 0].tolist() for batch in batches[:6]] == GOLDEN["orders"][name]["first_ids"]
    assert batches.repeat().state_dict()["fingerprint"] == GOLDEN["orders"][name]["fingerprint"]


@every_batcher
def test_arrays_are_fresh_writable_and_contiguous(make, train):
    wide, narrow = make(train), make(train, dtype="int32")
    assert (arrays(wide[0])[0].dtype, arrays(narrow[0])[0].dtype) == (np.int64, np.int32)
    assert [plain(batch) for batch in wide] == [plain(batch) for batch in narrow]
    both = arrays(wide[0]) + arrays(wide[0])
    assert all(array.flags.writeable and array.flags.c_contiguous for array in both)
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(both, 2))


@every_batcher
def test_a_batcher_is_a_picklable_sequence(make, train):
    batches = make(train, rank=1, world_size=2).epoch(3)
    whole = [plain(batch) for batch in batches]
    assert len(batches) == len(whole) > 2
    assert [plain(batches[step]) for step in np.arange(-len(whole), len(whole))] == whole * 2
    assert [plain(batch) for batch in pickle.loads(pickle.dumps(batches[1:][::2]))] == whole[1::2]
    assert len(pickle.dumps(batches)) < 2000
    with pytest.raises(IndexError, match=f"no step {len(whole)} among"):
        batches[len(whole)]
    with pytest.raises(ValueError, match="cannot repeat a slice"):
        batches[1:].repeat()


@every_batcher
def test_resuming_after_every_step(make, train):
    batches = make(train)
    whole = [plain(batch) for epoch in range(3) for batch in batches.epoch(epoch)]
    running = batches.repeat()
    for step in range(len(batches) + 2):
        resumed = make(train).repeat()
        resumed.load_state_dict(json.loads(json.dumps(running.state_dict())))
        for copy in (resumed, pickle.loads(pickle.dumps(running))):
            assert [plain(next(copy)) for _ in whole[step:]] == whole[step:]
        assert plain(next(running)) == whole[step]


def test_a_state_survives_a_resize_and_nothing_else(train):
    one = train.windows(4, 3, seed=5).repeat()
    next(one)
    state, halves = one.state_dict(), []
    for rank in range(2):
        resumed = train.windows(2, 3, seed=5, rank=rank, world_size=2).repeat()
        resumed.load_state_dict(state)
        halves.append(next(resumed)[0])
    assert np.array_equal(np.concatenate(halves), next(one)[0])

    for other, message in [
        (train.windows(4, 3, seed=6), "other data or other options"),
        (counting([99])["train"].windows(4, 3, seed=5), "other data or other options"),
        (train.windows(2, 3, seed=5), "pass batch_size=4"),
    ]:
        with pytest.raises(ValueError, match=message):
            other.repeat().load_state_dict(state)
    for damaged, message in [({}, "no 'fingerprint'"), (state | {"position": -1}, "position is -1")]:
        with pytest.raises(ValueError, match=message):
            one.load_state_dict(damaged)


def test_threads_that_share_an_iterator_get_each_batch_once(train):
    batches = train.windows(1, 1)
    shared = batches.repeat()
    with ThreadPoolExecutor(4) as pool:
        firsts = pool.map(lambda _: next(shared)[0].item(), range(len(batches)))
    assert sorted(firsts) == list(range(len(batches)))


def test_what_is_left_out_is_counted():
    batches = counting([24])["train"].windows(3, 3)
    assert batches.left_out == textmill.LeftOut(rows=1, tokens=2)
    assert repr(batches) == "<Batches of windows: epoch 0, 2 steps, 1 rows and 2 tokens left out>"


@every_batcher
def test_a_launcher_that_sets_world_size_is_not_ignored(make, train, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match="pass rank and world_size=2"):
        make(train)
    assert len(make(train, world_size=1)) > len(make(train, rank=0, world_size=2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda train: train.windows(-1, 4), "batch_size is -1\nhint: pass a number from 1"),
        (lambda train: train.windows(2, 0), "length is 0\nhint: pass a length of 1 or more"),
        (lambda train: train.windows(2, 2**70), "length is"),
        (lambda train: train.windows(64, 64), "too few for a batch of 64\nhint: pass a smaller"),
        (lambda train: train.windows(2, 4, seed=-1), "seed is -1"),
        (lambda train: train.windows(2, 4).epoch(-1), "epoch is -1"),
        (lambda train: train.bptt(2, 4, rank=-1, world_size=2), "rank is -1"),
        (lambda train: train.bptt(2, 4, rank=2, world_size=2), "rank 2 is outside a world of 2"),
        (lambda train: train.packed(2, 4, framework="tf"), "no framework 'tf'"),
        (lambda train: train.packed(2, 4, dtype="uint8"), "pass 'int64' or 'int32'"),
        (lambda train: train.padded(), "needs one size"),
        (lambda train: train.padded(2, max_tokens=99), "either batch_size or max_tokens"),
        (lambda train: train.padded(max_tokens=5), "pass max_tokens=19 or more"),
        (lambda train: textmill.mix([]), "no sources"),
        (lambda train: textmill.mix([(train.windows(2, 4), float("nan"))]), "has the weight NaN"),
        (lambda train: textmill.mix([(train.windows(2, 4)[1:], 1)]), "cannot mix a slice"),
    ],
)
def test_a_bad_argument_says_what_to_pass(call, message, train):
    with pytest.raises(ValueError, match=message):
        call(train)


def test_an_argument_of_the_wrong_type(train):
    with pytest.raises(TypeError, match="batch_size must be an int"):
        train.windows(2.0, 4)
    with pytest.raises(TypeError, match="pairs of a batcher and its weight"):
        textmill.mix([train.windows(2, 4)])


def test_the_last_step_of_ten_billion_tokens():
    store = counting([9], out="store").path
    manifest = json.loads((store / "manifest.json").read_text())
    split, size = manifest["splits"][0], 10**9
    (shard,) = split["columns"][0]["shards"]
    shard["ids"]["bytes"] = 2 * size
    split["columns"][0]["shards"], split["records"], split["tokens"] = [shard] * 10, 10, 10 * size
    (store / "manifest.json").write_text(json.dumps(manifest))
    for index in range(10):
        # All but the end of each file is a hole, which takes no room.
        ids = np.lib.format.open_memmap(store / f"train/text-{index:05}.ids.npy", "w+", np.uint16, (size,))
        ids[-2:] = [index, 7]
        np.save(store / f"train/text-{index:05}.offsets.npy", np.array([0, size]))

    train = textmill.open(store)["train"]
    assert plain(train.windows(1, 2, stride=1, shuffle=False)[-1]) == [[[0, 9]], [[9, 7]]]
    assert plain(train.windows(1, 2, stride=1, shuffle=False)[5 * size - 2]) == [[[4, 7]], [[7, 0]]]
    resumed = train.windows(2, 2, stride=1).repeat()
    resumed.load_state_dict(resumed.state_dict() | {"position": 10 * size - 4})
    places = [(next(resumed), resumed.state_dict())[1] for _ in range(2)]
    assert [(place["epoch"], place["position"]) for place in places] == [(0, 10 * size - 2), (1, 2)]


def test_no_framework_is_imported_unasked():
    script = """
import sys, textmill
textmill.prepare("sample")["train"].packed(2, 8)[0]
print(*{"torch", "jax", "mlx"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_ptb_against_numpy(adopt):
    corpus = textmill.prepare(adopt("ptb"))
    ids = corpus["train"].tokens[:]
    lanes = ids[: len(ids) // 20 * 20].reshape(20, -1)
    batches = corpus["train"].bptt(20, 35)
    assert len(batches) == 1327
    assert np.array_equal(np.hstack([y for _, y in batches]), lanes[:, 1 : 1327 * 35 + 1])
    assert np.array_equal(
        np.vstack([y for _, y in corpus["train"].bptt(20, 35, time_major=True)]), lanes.T[1:]
    )

    test = corpus["test"]
    for batch_size, stride in [(1, 128), (3, 50), (64, 127)]:
        scored = [y[mask] for _, y, mask in test.eval_windows(batch_size, 128, stride=stride)]
        assert np.array_equal(np.concatenate(scored), test.tokens[1:])


def test_ptb_packed_holds_every_token_in_hardly_more_rows(adopt):
    train = textmill.prepare(adopt("ptb"))["train"]
    rows = [batch["inputs"][batch["mask"]] for batch in train.packed(1, 512)]
    assert np.array_equal(np.sort(np.concatenate(rows)), np.sort(train.tokens[:]))
    assert len(rows) < 1.001 * len(train.tokens) / 512


def test_ptb_splits_mix_in_their_shares(adopt):
    corpus = textmill.prepare(adopt("ptb"))
    valid, test = (corpus[name].windows(10, 64) for name in ("valid", "test"))
    of_valid = {row.tobytes() for inputs, _ in corpus["valid"].windows(1, 64) for row in inputs}
    mixed = iter(textmill.mix([(valid, 0.7), (test, 0.3)]))
    assert sum(row.tobytes() in of_valid for _ in range(100) for row in next(mixed)[0]) == 700


def rows_with_records(split, batches):
    """Each real row of each batch beside its record. Every record must come once."""
    seen = []
    for batch in batches:
        for row, index in enumerate(batch["row_index"].tolist()):
            seen.append(index)
            yield {name: array[row].tolist() for name, array in batch.items()}, split[index]
    assert sorted(seen) == list(range(len(split)))


def real(row, name, mask=None):
    return list(itertools.compress(row[name], row[mask or f"{name}_mask"]))


def test_multi30k_by_tokens(shared):
    assert textmill.fetch("multi30k", from_=shared / "data/multi30k") == []
    train = textmill.prepare("multi30k")["train"]
    batches = train.padded(max_tokens=4096)
    masks = [batch[name] for batch in batches for name in ("source_mask", "target_mask")]
    assert max(mask.size for mask in masks) <= 4096
    assert sum((~mask).sum() for mask in masks) < 0.05 * sum(mask.sum() for mask in masks)
    for row, record in rows_with_records(train, batches):
        assert real(row, "source") == record["source"].tolist()
        assert real(row, "decoder_inputs", "decoder_mask") == record["target"][:-1].tolist()
        assert real(row, "decoder_targets", "decoder_mask") == record["target"][1:].tolist()


def test_real_tags(shared):
    columns = ["tokens", "upos", "xpos"]
    valid = textmill.prepare(shared / "data/udpos/en-ud-v2.zip", format="conll", columns=columns)["valid"]
    for row, record in rows_with_records(valid, valid.padded(32)):
        assert row["upos"][: row["tokens_lengths"]] == record["upos"].tolist()
    assert sum(batch["xpos_mask"].sum() for batch in valid.padded(32)) == 25_148


def test_real_labels(shared):
    corpus = textmill.prepare(shared / "data/sst2", field="sentence", label="label")
    for row, record in rows_with_records(corpus["valid"], corpus["valid"].padded(32)):
        assert (real(row, "sentence"), row["label"]) == (record["sentence"].tolist(), record["label"])
    assert all((batch.get("label", np.array(-100)) == -100).all() for batch in corpus["test"].padded(32))


def test_real_answers(shared):
    train = textmill.prepare(train=shared / "data/squad/cs224n-half/dev-v2.0.json", format="squad")["train"]
    spans = []
    for row, record in rows_with_records(train, train.padded(max_tokens=8192)):
        spans.append([row["start_positions"], row["end_positions"]])
        assert spans[-1] == [*record["answers"].tolist(), [-100, -100]][0]
    assert spans.count([-100, -100]) == 3168
