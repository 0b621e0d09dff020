import shutil
import subprocess

import numpy as np
import pytest

import dmmkit
from dmmkit import MappingFunction

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")

BENCH = """module bench;
  reg clk = 0, rst = 0, u = 0; wire y; integer k;
  reg [0:{last}] inputs = {count}'b{inputs};
  {name} machine (.clk(clk), .rst(rst), .u(u), .y(y));
  initial for (k = 0; k <= {last}; k = k + 1) begin
    u = inputs[k]; rst = k == {reset};
    #1 $write("%b", y); clk = 1;
    #1 clk = 0;
  end
endmodule
"""
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("stem", "name", "function"),
    [
        ("clouse-3", "clouse_3", dmmkit.machine("clouse-3", start="10110011101")),
        ("module", "dmm_module", dmmkit.parse("~(u3 -> ~u1 -> u0) ^ ~(u2 <-> ~u4) + u0 u5")),
        ("1", "dmm_1", dmmkit.parse("~u1", start="01")),
        ("m", "m", dmmkit.parse("~u0")),
        ("m", "m", dmmkit.parse("1")),
        ("m", "m", dmmkit.parse("u300 ^ u7", start="1" * 301)),
        ("m", "m", MappingFunction.from_truth_table(RNG.random(2**10) < 0.5, "0101010111")),
        ("m", "m", dmmkit.machine("regex:(0|1)*101")),
    ],
    ids=range(8),
)
def test_simulation_agrees(tmp_path, stem, name, function):
    inputs, reset = "".join(np.random.default_rng(1).choice(["0", "1"], 900)), 400
    dmmkit.save(function, tmp_path / f"{stem}.v")
    sizes = {"count": len(inputs), "last": len(inputs) - 1, "reset": reset}
    (tmp_path / "bench.v").write_text(BENCH.format(name=name, inputs=inputs, **sizes))
    for command in (["iverilog", "-g2001", "-o", "sim", "bench.v", f"{stem}.v"], ["vvp", "sim"]):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert not done.stderr
    runs = inputs[: reset + 1], inputs[reset + 1 :]
    expected = function.predict([run[: k + 1] for run in runs for k in range(len(run))])
    assert done.stdout.strip() == "".join(map(str, expected.astype(int)))
