"""Train an ordinary GRU, find where it fails, train on, and prove it. It needs PyTorch."""

import torch
from torch import nn

import dmmkit


class Recognizer(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.head = nn.GRU(2, 8, batch_first=True), nn.Linear(8, 1)

    def each_prefix(self, tokens):
        states = torch.zeros(len(tokens), 1, 8)
        if tokens.shape[1] > 0:
            inputs = nn.functional.one_hot(tokens, 2).float()
            states = torch.cat([states, self.gru(inputs)[0]], 1)
        return self.head(states)[..., 0]

    def forward(self, tokens):
        return self.each_prefix(tokens)[:, -1]


target = dmmkit.machine("regex:(10)*")
torch.manual_seed(0)
network = Recognizer()
optimizer = torch.optim.Adam(network.parameters(), lr=0.02)


def train(words, steps):
    """A loss at every step of every word. Nothing here is meant to help a proof."""
    bits = torch.tensor([[int(symbol) for symbol in word] for word in words])
    labels = torch.tensor(target.accepting[[target.path(word) for word in words]]).float()
    for _ in range(steps):
        batch = torch.randint(len(words), (64,))
        logits = network.each_prefix(bits[batch])
        loss = nn.functional.binary_cross_entropy_with_logits(logits, labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def filled(word, length):
    """The word, with random symbols after it."""
    return word + "".join(map(str, torch.randint(2, (length - len(word),)).tolist()))


train([filled("", 12) for _ in range(1024)], steps=200)
failures = []
while (result := dmmkit.prove(network, target)).evidence != "proved":
    if result.evidence == "refuted":
        failures.append(word := result.model_counterexample)
        print(f"Network and target agree up to length {result.agrees_to_length}; not on {word}")
    # Each prefix of a failure goes on in new ways, so that the network learns its neighbours too.
    prefixes = [word[:cut] for word in failures for cut in range(len(word) + 1)]
    length = 12 + max(map(len, prefixes), default=0)
    train([filled(word, length) for word in prefixes * 16 + [""] * 256], steps=200)

print(result)
dmmkit.save(result.certificate, "proof.safetensors")
print(dmmkit.verify("proof.safetensors", machine=target))
