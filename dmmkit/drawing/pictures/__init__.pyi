from . import (
    circuit as circuit,
    comparison as comparison,
    karnaugh as karnaugh,
    network as network,
    timing as timing,
    traffic as traffic,
)
