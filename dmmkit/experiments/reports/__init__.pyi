from . import notebook as notebook, run_report as run_report, sweep_report as sweep_report
