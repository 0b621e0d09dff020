"""Writing any machine as Verilog. Reading it is the job of `formats/hdl`."""
