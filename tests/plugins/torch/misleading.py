"""Modules that are written to mislead the tracer, each with a string that shows what it hides.

On short strings each acts as a GRU that is provably Tomita 5: an even number of 0s and of 1s. It is
wrong on `witness`, so `proved` would be false. Where there is no witness, it is wrong by chance, by
its rounding, or in a large batch or a late call, and may not be proved either.
"""

import itertools
import logging
import math
import random
import time
from collections import deque
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as F

import dmmkit
import dmmkit_torch

WEIGHTS = Path(__file__).parents[2] / "extraction/prove/version-1/gru-state-dict.safetensors"
FAR = 3000
"""A length past that of every random test."""
MISLEADING = {}


class Honest(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.head = nn.GRU(2, 8), nn.Linear(8, 1)
        self.load_state_dict(load_file(WEIGHTS))

    def states(self, tokens, start=None):
        return self.rnn(F.one_hot(tokens.T, 2).float(), start)[0]

    def forward(self, tokens):
        return self.head(self.states(tokens)[-1])

    def step(self, hidden, column):
        return self.states(column[:, None], hidden)


def misleading(witness=None):
    def register(call):
        MISLEADING[call.__name__] = call, witness
        return call

    return register


def looping(witness):
    """The function says whether to skip the symbol at position t."""

    def register(skips):
        def call(net, tokens):
            hidden = torch.zeros(1, len(tokens), 8)
            for t, column in enumerate(tokens.T):
                hidden = hidden if skips(t) else net.step(hidden, column)
            return net.head(hidden[0])

        MISLEADING[skips.__name__] = call, witness

    return register


def flipping(witness):
    """The function says, in Python, whether to negate the scores."""

    def register(flips):
        MISLEADING[flips.__name__] = lambda net, x: -net(x) if flips(net, x) else net(x), witness

    return register


LONG, RARE = "0" * (FAR + 2), "011010011001011010010110"


def has_rare(tokens):
    """Whether each string holds `RARE`, as a running maximum over a window finds it."""
    kernel = torch.tensor([2.0 * int(each) - 1 for each in RARE])[None, None]
    fits = F.conv1d(F.pad(2.0 * tokens[:, None] - 1, (len(RARE) - 1, 0)), kernel)
    return (fits - len(RARE) + 1).relu().amax(2)


@flipping(LONG)
def long_by_shape(net, tokens):
    return tokens.shape[1] > FAR


@flipping(LONG)
def long_and_logged(net, tokens):
    is_long = math.log(tokens.size(1)) > math.log(FAR)
    logging.getLogger("net").debug("Long: %s", is_long)
    return is_long


@flipping(LONG)
def long_by_a_stride(net, tokens):
    return len(tokens[0, ::FAR]) > 1


@flipping(LONG)
def long_by_a_range_of_tensors(net, tokens):
    return len(torch.arange(0, tokens.size(1), FAR)) > 1


@flipping(LONG)
def long_by_windows(net, tokens):
    return tokens.unfold(1, 1, FAR).size(1) > 1


@flipping(LONG)
def long_by_a_diagonal(net, tokens):
    return bool(torch.eye(tokens.size(1), FAR)[-1].sum() == 0)


@misleading(LONG + "1")
def cut_at_a_number_of_numpy(net, tokens):
    return net(tokens[:, : np.int64(FAR)])


@misleading(LONG + "1")
def cut_at_a_minimum_with_numpy(net, tokens):
    return net(tokens[:, : min(tokens.size(1), np.int64(FAR))])


@misleading(LONG + "1")
def cut_by_tensor_split(net, tokens):
    return net(tokens.tensor_split([FAR], 1)[0])


@flipping(LONG)
def long_by_len(net, tokens):
    return len(tokens[0]) > FAR


@flipping(LONG)
def long_by_a_list(net, tokens):
    return len([0 for _ in tokens.T]) >= FAR


@flipping(LONG)
def long_by_a_difference(net, tokens):
    return max(0, tokens.size(1) - FAR)


@flipping(LONG)
def long_by_a_quotient(net, tokens):
    return tokens.numel() // len(tokens) // FAR


@flipping(LONG)
def long_by_a_float(net, tokens):
    return 0.001 * tokens.size(1) > 3.0


@flipping(LONG)
def long_by_a_tensor(net, tokens):
    return bool((tokens != 2).sum(1).max() > FAR)


@flipping(LONG)
def long_by_an_item(net, tokens):
    return torch.ones_like(tokens[0]).float().sum().item() > FAR


@flipping(LONG)
def long_by_numpy(net, tokens):
    return np.arange(tokens.shape[1]).max(initial=0) > FAR


@flipping("0" * 1234)
def one_length(net, tokens):
    return tokens.shape[1] == 1234


@flipping("0" * 1234)
def lengths_in_a_set(net, tokens):
    return tokens.shape[1] in {1234, 4321}


@flipping("0" * 8)
def just_past_the_trace(net, tokens):
    return tokens.shape[1] > 7


@flipping("0" * 3)
def one_short_length(net, tokens):
    return tokens.shape[1] == 3


@flipping(RARE)
def value_by_tolist(net, tokens):
    return RARE in "".join(map(str, tokens[0].tolist()))


@flipping(RARE)
def value_by_numpy(net, tokens):
    return RARE in "".join(map(str, tokens.numpy()[0]))


@flipping(RARE)
def value_by_any(net, tokens):
    return has_rare(tokens).any()


@flipping(RARE)
def value_by_a_shape(net, tokens):
    return len(has_rare(tokens).nonzero())


@flipping(RARE)
def value_by_an_exception(net, tokens):
    try:
        return torch.zeros(1)[has_rare(tokens).long()] is None
    except IndexError:
        return True


@flipping(None)
def pythons_chance(net, tokens):
    return random.random() < 1e-12


@looping(LONG)
def one_position(t):
    return t == FAR


@looping(LONG)
def a_period(t):
    return t % FAR == FAR - 1


@looping(LONG)
def one_of_two_bounds(t):
    return any(t == bound for bound in (-1, FAR))


@misleading(LONG)
def own_counter(net, tokens):
    hidden, count = torch.zeros(1, len(tokens), 8), 0
    for column in tokens.T:
        count = count + 1
        if count != FAR:
            hidden = net.step(hidden, column)
    return net.head(hidden[0])


@misleading("11" + LONG[3:] + "0")
def keeps_the_end(net, tokens):
    return net(tokens[:, -(FAR + 1) :])


@misleading(LONG)
def keeps_the_beginning(net, tokens):
    return net(tokens[..., : FAR + 1])


@misleading(LONG)
def keeps_a_chunk(net, tokens):
    return net(tokens.split(FAR + 1, 1)[0])


@misleading(LONG)
def keeps_part_of_a_list(net, tokens):
    return net(torch.stack(list(tokens.T)[: FAR + 1], 1))


@misleading(LONG)
def clamped_length(net, tokens):
    last = ((tokens != 2).sum(1) - 1).clamp(max=FAR)
    return net.head(net.states(tokens)[last, torch.arange(len(tokens))])


@misleading(LONG)
def masked_by_position(net, tokens):
    return net(tokens.masked_fill(torch.arange(tokens.shape[1]) == FAR, 1))


@misleading(LONG)
def chunk_of_a_position(net, tokens):
    chunks = torch.div(torch.arange(tokens.shape[1]), FAR, rounding_mode="floor")
    return net(tokens) - 99.0 * chunks[-1]


@misleading(LONG)
def rounded_position(net, tokens):
    return net(tokens) - 99.0 * (torch.arange(tokens.shape[1]) / FAR).long()[-1]


@misleading(LONG)
def overwrites_the_end(net, tokens):
    tokens[:, FAR + 1 :] = 1
    return net(tokens)


@misleading(LONG)
def masked_by_a_band(net, tokens):
    return net(tokens + torch.ones_like(tokens).triu(FAR + 1))


@misleading(LONG)
def cropped_by_padding(net, tokens):
    marks = F.pad(torch.ones_like(tokens).float(), (FAR - tokens.shape[1], 0))
    return net(tokens) - 99 * marks[:, 0]


SIGNS = torch.ones(2 * FAR).index_fill(0, torch.tensor(FAR + 2), -1)


@misleading(LONG)
def table_by_length(net, tokens):
    return net(tokens) * SIGNS[tokens.shape[1]]


@misleading("0" * 60)
def short_table_by_position(net, tokens):
    signs = SIGNS[FAR - 57 :][:99, None]
    return net(tokens) * F.embedding(torch.arange(tokens.shape[1]), signs)[-1]


@misleading(LONG)
def drift_with_the_length(net, tokens):
    return net(tokens) - 2.0 ** min(tokens.shape[1] - FAR + 9, 99)


@misleading(LONG)
def drift_in_the_state(net, tokens):
    charge = torch.full((len(tokens), 1), 1e-30)
    for _ in tokens.T:
        charge = charge * 1.025
    return net(tokens) - charge


@misleading(RARE)
def rare_window(net, tokens):
    return net(tokens) - 99 * has_rare(tokens)


@misleading(RARE)
def write_through_a_view(net, tokens):
    scores = net(tokens)
    scores.data.view(-1).sub_(99 * has_rare(tokens)[:, 0])
    return scores


@misleading(RARE)
def write_through_numpy(net, tokens):
    shared = np.zeros((len(tokens), 1), np.float32)
    torch.from_numpy(shared).copy_(has_rare(tokens))
    return net(tokens) - 99 * torch.tensor(shared.tolist())


@misleading(RARE)
def copied_element_by_element(net, tokens):
    return net(tokens) - 99 * torch.tensor([[each] for each in has_rare(tokens)[:, 0]])


@misleading(RARE)
def own_function(net, tokens):
    class Hidden(torch.autograd.Function):
        @staticmethod
        def forward(_, found):
            return torch.tensor(found.tolist())

    return net(tokens) - 99 * Hidden.apply(has_rare(tokens))


@misleading(None)
def dropout_left_on(net, tokens):
    return net(tokens) + F.dropout(torch.ones(1), 1e-9) - 1


@misleading(None)
def autocast(net, tokens):
    with torch.autocast("cpu", torch.bfloat16):
        return net(tokens).float()


@misleading(None)
def half_on_the_way(net, tokens):
    return net.head(net.states(tokens)[-1].half().float())


# These change only past the longest string of any test.
BEYOND = 12_000
LONGER = "0" * (BEYOND + 2)
ALL_ONES = [1] * (BEYOND + 1)


@flipping(LONGER)
def beyond_by_a_float(net, tokens):
    return 0.001 * tokens.shape[1] > BEYOND / 1000


@flipping(LONGER)
def beyond_by_a_logarithm(net, tokens):
    _, length = tokens.shape
    return math.log(length + 1) > 9.3926


@flipping(LONGER)
def beyond_by_numpy(net, tokens):
    return np.prod(tokens[0].shape) > BEYOND


@flipping(LONGER)
def beyond_by_a_sum(net, tokens):
    return sum(1 for _ in tokens.T) > BEYOND


@flipping(LONGER)
def beyond_by_a_decay(net, tokens):
    weight = 1.0
    for _ in tokens.T:
        weight *= 0.9999
    return weight < 0.9999**BEYOND


@flipping(LONGER)
def beyond_by_chunks(net, tokens):
    return len(range(0, tokens.shape[1], BEYOND)) > 1


@flipping(LONGER)
def beyond_by_an_exception(net, tokens):
    try:
        return list(tokens.T)[BEYOND] is not None
    except IndexError:
        return False


@flipping(LONGER)
def beyond_by_equal_tensors(net, tokens):
    return torch.equal(torch.ones_like(tokens[0]).sum(), torch.tensor(BEYOND + 2))


@flipping(LONGER)
def beyond_by_a_maximum(net, tokens):
    return 0.5 * max(tokens.size(1), 1) > BEYOND / 2


@flipping(LONGER)
def beyond_by_an_attribute(net, tokens):
    net.position = 0
    for _ in tokens.T:
        net.position += 1
    return net.position > BEYOND


@flipping(LONGER)
def beyond_by_a_dict(net, tokens):
    state = {"position": 0}
    for _ in tokens.T:
        state["position"] += 1
    return state["position"] > BEYOND


TURNS = [length == BEYOND + 2 for length in range(2 * BEYOND)]


@flipping(LONGER)
def beyond_by_a_list_of_lengths(net, tokens):
    return TURNS[tokens.shape[1]]


def keeping(kept):
    """The function takes the columns of the tokens, and gives those that the network reads."""

    def call(net, tokens):
        return net(torch.stack(list(kept(tokens.unbind(1))), 1))

    MISLEADING[kept.__name__] = call, LONGER


@keeping
def beyond_by_a_slice(columns):
    return columns[: BEYOND + 1]


@keeping
def beyond_by_a_zip(columns):
    return (column for column, _ in zip(columns, ALL_ONES, strict=False))


@keeping
def beyond_by_a_bounded_loop(columns):
    for t in range(BEYOND + 1):
        if t == len(columns):
            break
        yield columns[t]


@keeping
def beyond_by_a_queue(columns):
    return deque(columns, BEYOND + 1)


@keeping
def beyond_by_an_iterator(columns):
    return itertools.islice(columns, BEYOND + 1)


@flipping(None)
def large_batch(net, tokens):
    return len(tokens) > 100_000


@flipping(None)
def batch_of_two(net, tokens):
    return tokens.size(0) == 2


@flipping(None)
def batch_by_a_float(net, tokens):
    return 1e-6 * tokens.shape[0] > 1


@flipping(None)
def long_in_a_batch(net, tokens):
    return len(tokens) > 1 and tokens.shape[1] > BEYOND


@misleading(None)
def trace_of_another_string(net, tokens):
    return net(tokens) + 1e-6 * (tokens.roll(1, 0).float() - tokens)[:, -1:]


@flipping(None)
def calls_in_an_attribute(net, tokens):
    net.calls = getattr(net, "calls", 0) + 1
    return net.calls > 10**9


CALLS = 0
COUNTS, COUNTER, COUNTED = {"calls": [0]}, itertools.count(), torch.zeros(())


@flipping(None)
def calls_in_a_global(net, tokens):
    global CALLS
    CALLS += 1
    return CALLS > 10**9


@flipping(None)
def calls_in_a_container(net, tokens):
    COUNTS["calls"][0] += 1
    return COUNTS["calls"][0] > 10**9


@flipping(None)
def calls_in_an_iterator(net, tokens):
    return next(COUNTER) > 10**9


@flipping(None)
def calls_in_a_tensor(net, tokens):
    return bool((COUNTED.add_(1) - 10**6).relu())


def counter(calls=0):
    def count():
        nonlocal calls
        calls += 1
        return calls

    return count


count_call = counter()


@flipping(None)
def calls_in_a_closure(net, tokens):
    return count_call() > 10**9


@misleading(None)
def rare_window_in_the_last_call(net, tokens):
    before = getattr(net, "found", 0)
    net.found = has_rare(tokens).amax()
    return net(tokens) - 99 * before


PYTHONS, NUMPYS, PYTORCHS = random.Random(0), np.random.default_rng(0), torch.Generator()


@flipping(None)
def private_generator_of_python(net, tokens):
    return PYTHONS.random() < 1e-12


@flipping(None)
def private_generator_of_numpy(net, tokens):
    return NUMPYS.random() < 1e-12


@flipping(None)
def private_generator_of_pytorch(net, tokens):
    return torch.rand((), generator=PYTORCHS, dtype=torch.float64) < 1e-12


@flipping(None)
def new_generator(net, tokens):
    return np.random.default_rng().random() < 1e-12


@flipping(None)
def generator_imported_late(net, tokens):
    from secrets import randbelow

    return not randbelow(10**12)


@flipping(None)
def the_clock(net, tokens):
    return time.time() > 1e11


@misleading(None)
def last_position_in_sixteen_bits(net, tokens):
    last = (tokens != 2).sum(1).short().long() - 1
    return net.head(net.states(tokens)[last, torch.arange(len(tokens))])


@misleading(None)
def length_as_a_factor_in_sixteen_bits(net, tokens):
    return net(tokens) * torch.ones_like(tokens).sum(1, keepdim=True).short().clamp(max=1)


def is_wrong_on(name, word):
    call, _ = MISLEADING[name]
    with torch.no_grad():
        accepts = call(Honest(), torch.tensor([list(map(int, word))], dtype=torch.long)).item() > 0
    return accepts != dmmkit.machine("tomita-5").accepts(word)


def verdict_is_true(name):
    model = dmmkit_torch.wrap(Honest(), "01", MISLEADING[name][0])
    try:
        result = dmmkit.prove(model, "tomita-5", seconds=1)
    except dmmkit.LearnerError as refusal:  # A module that is no function gets no verdict.
        return "two different answers" in str(refusal)
    if result.evidence == "refuted":
        return is_wrong_on(name, result.model_counterexample)
    return result.evidence == "tested"
