from . import (
    circuit as circuit,
    comparison as comparison,
    karnaugh as karnaugh,
    network as network,
    traffic as traffic,
)
