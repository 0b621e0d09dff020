import re

import dmmkit


def test_help_groups_the_commands_by_job_and_each_has_a_twin(cli):
    jobs = cli("--help").out.partition("Verify a machine:")[2]
    commands = re.findall(r"^  (\w+) ", jobs, re.MULTILINE)
    assert len(commands) == 17 and commands[-3:] == ["extract", "prove", "verify"]
    assert all(callable(getattr(dmmkit, name)) and cli(name, "-h").code == 0 for name in commands)
