from . import notebook as notebook, report as report, sweep_report as sweep_report
