# What is imported on first use, so that naming a formula waits for none of it.
from . import (
    interchange as interchange,
    layouts as layouts,
    source as source,
    workbook as workbook,
)
