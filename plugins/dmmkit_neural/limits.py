"""The largest sizes that the neural learners take on, so that they refuse before memory runs out.

Each limit has a name, a default and a description. The environment variable `DMMKIT_MAX_<NAME>`
changes one. A "prior" is a machine that is programmed into a network before training, and RTRL is
real-time recurrent learning, which keeps each unit's derivative ("sensitivity") by each weight.
"""

from dmmkit import limits

TRAINING_INPUTS = limits.Limit(
    "TRAINING_INPUTS", 2**31, "Strings times input units of a delay network, 1 byte each."
)
CONNECTIONS = limits.Limit(
    "CONNECTIONS", 2**24, "Connections of a delay network unrolled in time, padding included."
)
NETWORK_CLASSES = limits.Limit("NETWORK_CLASSES", 256, "Classes of a network, an output unit each.")
PRIOR_TERMS = limits.Limit("PRIOR_TERMS", 1024, "Product terms of a prior, one hidden unit each.")
RECURRENT_WEIGHTS = limits.Limit(
    "RECURRENT_WEIGHTS", 2**22, "Weights of a recurrent network, 24 bytes each in training."
)
RTRL_SENSITIVITIES = limits.Limit(
    "RTRL_SENSITIVITIES", 2**20, "Units times weights for RTRL, which sums them all for each unit."
)
HMM_WEIGHTS = limits.Limit(
    "HMM_WEIGHTS", 2**26, "Symbols times squared states of a hidden Markov model, 32 bytes each."
)
RULE_TRANSITIONS = limits.Limit(
    "RULE_TRANSITIONS", 2**21, "Transitions of a machine that hmm builds from patterns."
)
