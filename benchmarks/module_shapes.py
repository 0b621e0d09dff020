"""Thirteen networks, each written in a way in which researchers write them, and a stock GRU.

Each takes tokens 0 and 1 in the shape (strings, length), and gives a logit or two scores for each.
"""

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence

BEGIN, END, PAD = 2, 3, 4


def marked(tokens, before=(), after=()):
    first, last = (tokens.new_tensor(each).expand(len(tokens), -1) for each in (before, after))
    return torch.cat([first, tokens, last], 1)


class StockGRU(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.gru, self.head = nn.GRU(2, units, batch_first=True), nn.Linear(units, 1)

    def forward(self, tokens):
        return self.head(self.gru(F.one_hot(tokens, 2).float())[1][0])


class LearnedStart(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.start = nn.Parameter(torch.randn(units) / 4)
        self.embed, self.drop = nn.Embedding(2, units), nn.Dropout(0.05)
        self.cell, self.head = nn.LSTMCell(units, units), nn.Linear(units, 1)

    def forward(self, tokens):
        hidden = self.start.tanh().expand(len(tokens), -1)
        cell = torch.zeros_like(hidden)
        for inputs in self.drop(self.embed(tokens)).unbind(1):
            hidden, cell = self.cell(inputs, (hidden, cell))
        return self.head(hidden).squeeze(-1)


class StepAtATime(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.units = units
        self.i2h, self.h2h = nn.Linear(2, units), nn.Linear(units, units)
        self.h2o = nn.Linear(units, 2)

    def forward(self, symbol, hidden):
        hidden = torch.tanh(self.i2h(symbol) + self.h2h(hidden))
        return F.log_softmax(self.h2o(hidden), 1), hidden


def step_through(module, tokens):
    hidden = torch.zeros(len(tokens), module.units)
    for column in tokens.T:
        output, hidden = module(torch.eye(2)[column], hidden)
    return output


class FloatTokens(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.lstm, self.head = nn.LSTM(1, units, 2, batch_first=True), nn.Linear(units, 2)

    def forward(self, tokens):
        zeros = torch.zeros(2, tokens.size(0), self.lstm.hidden_size)
        out, _ = self.lstm(tokens.float().unsqueeze(-1), (zeros, zeros))
        return self.head(out[:, -1, :])


class Padded(nn.Module):
    def __init__(self, units, width=32):
        super().__init__()
        self.width, self.embed = width, nn.Embedding(5, 8, padding_idx=PAD)
        self.gru = nn.GRU(8, units, batch_first=True)
        layers = nn.Linear(units, units), nn.LayerNorm(units), nn.GELU(), nn.Linear(units, 2)
        self.head = nn.Sequential(*layers)

    def forward(self, tokens):
        padded = tokens.new_full((len(tokens), self.width), PAD)
        padded[:, : tokens.shape[1]] = tokens
        lengths = (padded != PAD).sum(1)
        out, _ = self.gru(self.embed(padded))
        return self.head(out[torch.arange(len(out)), lengths - 1])


class EndToken(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.rnn, self.head = nn.RNN(4, units, batch_first=True), nn.Linear(units, 2)

    def forward(self, tokens):
        out, _ = self.rnn(F.one_hot(marked(tokens, after=[END]), 4).float())
        return self.head(out[:, -1].relu())


class OwnGates(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.embed, self.head = nn.Embedding(2, 4), nn.Linear(units, 2)
        self.w = nn.Parameter(torch.randn(3, 4, units) / 2)
        self.u = nn.Parameter(torch.randn(3, units, units) / units**0.5)
        self.b = nn.Parameter(torch.zeros(3, units))

    def forward(self, tokens):
        h = torch.zeros(len(tokens), self.b.shape[1])
        for t in range(tokens.shape[1]):
            x = self.embed(tokens[:, t])
            z = torch.sigmoid(x @ self.w[0] + h @ self.u[0] + self.b[0])
            r = torch.sigmoid(x @ self.w[1] + h @ self.u[1] + self.b[1])
            h = z * h + (1 - z) * torch.tanh(x @ self.w[2] + (r * h) @ self.u[2] + self.b[2])
        return self.head(h).softmax(-1)


class Packed(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.embed, self.gru = nn.Embedding(5, 8, padding_idx=PAD), nn.GRU(8, units)
        self.head = nn.Linear(units, 1)

    def forward(self, tokens):
        tokens = marked(tokens, [BEGIN], [END])
        lengths = (tokens != PAD).sum(1).cpu()
        packed = pack_padded_sequence(self.embed(tokens), lengths, True, enforce_sorted=False)
        return self.head(self.gru(packed)[1][-1])


class MaxPooled(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.embed, self.gru = nn.Embedding(2, 8), nn.GRU(8, units, batch_first=True)
        self.head = nn.Linear(units, 1)

    def forward(self, tokens):
        return self.head(self.gru(self.embed(tokens))[0].max(dim=1).values)


class Bidirectional(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.embed, self.head = nn.Embedding(2, 8), nn.Linear(2 * units, 1)
        self.lstm = nn.LSTM(8, units, batch_first=True, bidirectional=True)

    def forward(self, tokens):
        _, (hidden, _) = self.lstm(self.embed(tokens))
        return self.head(torch.cat([hidden[0], hidden[1]], 1))


class Diagonal(nn.Module):
    def __init__(self, units):
        super().__init__()
        self.embed, self.gates = nn.Embedding(2, units), nn.Linear(units, 2 * units)
        self.head = nn.Sequential(nn.Linear(units, units), nn.ReLU(), nn.Linear(units, 1))

    def forward(self, tokens):
        keep, new = self.gates(self.embed(tokens)).chunk(2, -1)
        keep, state = keep.sigmoid(), new.new_zeros(len(new), new.shape[2])
        for t in range(tokens.size(1)):
            state = keep[:, t] * state + (1 - keep[:, t]) * new[:, t]
        return self.head(state)


class Mamba(nn.Module):
    def __init__(self, units, modes=2):
        super().__init__()
        self.embed, self.norm = nn.Embedding(2, units), nn.RMSNorm(units, 1e-5)
        self.widen, self.step_size = nn.Linear(units, 2 * units), nn.Linear(units, units)
        self.conv = nn.Conv1d(units, units, 3, padding=2, groups=units)
        self.select, self.head = nn.Linear(units, 2 * modes), nn.Linear(units, 1)
        self.log_rate = nn.Parameter(torch.arange(1.0, modes + 1).log().repeat(units, 1))

    def forward(self, tokens):
        length, embedded = tokens.shape[1], self.embed(tokens)
        x, gate = self.widen(self.norm(embedded)).chunk(2, -1)
        x = F.silu(self.conv(x.mT)[..., :length].mT)
        write, read = self.select(x).chunk(2, -1)
        step = F.softplus(self.step_size(x))[..., None]
        decay, added = (
            torch.exp(-step * self.log_rate.exp()),
            step * x[..., None] * write[:, :, None],
        )
        state, outputs = torch.zeros_like(decay[:, 0]), []
        for t in range(length):
            state = decay[:, t] * state + added[:, t]
            outputs.append((state @ read[:, t, :, None])[..., 0])
        return self.head(((torch.stack(outputs, 1) + x) * F.silu(gate) + embedded)[:, -1])


class DeltaNet(nn.Module):
    def __init__(self, units, keys=4):
        super().__init__()
        self.sizes = [keys, keys, units // keys, 1]
        self.embed, self.project = nn.Embedding(3, units), nn.Linear(units, sum(self.sizes))
        self.head = nn.Sequential(nn.Linear(units // keys, units), nn.SiLU(), nn.Linear(units, 1))

    def forward(self, tokens):
        q, k, v, beta = self.project(self.embed(marked(tokens, [BEGIN]))).split(self.sizes, -1)
        k, beta = F.normalize(k, dim=-1), 2 * beta.sigmoid()
        memory = q.new_zeros(len(q), v.shape[-1], k.shape[-1])
        for t in range(q.shape[1]):
            surprise = v[:, t] - torch.einsum("bvk,bk->bv", memory, k[:, t])
            memory = memory + torch.einsum("bv,bk->bvk", beta[:, t] * surprise, k[:, t])
        return self.head(torch.einsum("bvk,bk->bv", memory, q[:, -1]))


class Transformer(nn.Module):
    def __init__(self, units, positions=128):
        super().__init__()
        self.embed, self.place = nn.Embedding(3, units), nn.Embedding(positions, units)
        self.layer = nn.TransformerEncoderLayer(units, 2, 2 * units, 0.0, batch_first=True)
        self.head = nn.Linear(units, 1)

    def forward(self, tokens):
        tokens = marked(tokens, [BEGIN])
        length = tokens.shape[1]
        x = self.embed(tokens) + self.place(torch.arange(length))
        mask = nn.Transformer.generate_square_subsequent_mask(length)
        return self.head(self.layer(x, mask, is_causal=True)[:, -1])


RECURRENT = (
    LearnedStart, StepAtATime, FloatTokens, Padded, EndToken, OwnGates, Packed, MaxPooled, Diagonal,
    Mamba, DeltaNet,
)  # fmt: skip
SHAPES = (*RECURRENT, Bidirectional, Transformer)


def call(module, tokens):
    """Call any of these networks on whole strings."""
    return step_through(module, tokens) if isinstance(module, StepAtATime) else module(tokens)
