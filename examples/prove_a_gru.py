"""Train an ordinary GRU, find where it fails, train on, and prove it. It needs PyTorch."""

import torch
from torch import nn

import dmmkit
from dmmkit_torch import TorchModel

target = dmmkit.machine("regex:(10)*")
torch.manual_seed(0)
gru, head = nn.GRU(2, 8, batch_first=True), nn.Linear(8, 1)
optimizer = torch.optim.Adam([*gru.parameters(), *head.parameters()], lr=0.02)


def train(words, steps):
    """A loss at every step of every word. Nothing here is meant to help a proof."""
    bits = torch.tensor([[int(symbol) for symbol in word] for word in words])
    labels = torch.tensor(target.accepting[[target.path(word) for word in words]]).float()
    for _ in range(steps):
        batch = torch.randint(len(words), (64,))
        states, _ = gru(nn.functional.one_hot(bits[batch], 2).float())
        logits = head(nn.functional.pad(states, (0, 0, 1, 0)))  # The start comes first.
        loss = nn.functional.binary_cross_entropy_with_logits(logits[..., 0], labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def filled(word, length):
    """The word, with random symbols after it."""
    return word + "".join(map(str, torch.randint(2, (length - len(word),)).tolist()))


train([filled("", 12) for _ in range(1024)], steps=200)
failures = []
while (result := dmmkit.prove(TorchModel(gru, head, "01"), target)).evidence != "proved":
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
