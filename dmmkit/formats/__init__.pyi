# What is imported on first use, so that naming a formula waits for none of it.
from . import (
    hdl as hdl,
    interchange as interchange,
    layouts as layouts,
    log_stream as log_stream,
    source as source,
    stating as stating,
    trace as trace,
    workbook as workbook,
)
