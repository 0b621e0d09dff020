"""The argument and the options that commands of several jobs share.

`option` takes the names, the placeholder, the help and the type. A last name with no dash, as in
`--as kind`, is the keyword under which the command gets the value.
"""

from dmmkit.cli.command import argument, flag, option

MACHINE = argument("machine", "MACHINE")
FORMAT = option("--format", "NAME", "The input file's format, whatever its extension.")
# These say how a MACHINE is read. They are the keywords of `dmmkit.machine`.
READING = (
    option("--depth", "N", "A function's depth, if more than its taps need.", int),
    option("--start", "STATE", "The start state; of a function, a window, oldest first."),
    option("--taps", "a=0,b=1", "The delay of each free name."),
    FORMAT,
    option("--output", "N", "The output column of a PLA or a truth table, from 0.", int),
    option("--alphabet", "a,b,c", "The symbols that a pattern ranges over."),
    option("--fill", "0|1", "Fill the don't-cares, which are otherwise free.", int),
    option("--top", "MODULE", "A design's top module."),
    option("--source", "FILE", "Another Verilog file of the design.", multiple=True),
    option("--include", "DIR", "A folder of included files.", multiple=True),
    option("--param", "NAME=VALUE", "Set a parameter of the top module.", multiple=True),
    option("--clock", "PORT", "The design's clock."),
    option("--reset", "PORT", "The reset: ~PORT if it is active low, or none.", multiple=True),
    option("--tie", "PORT=VALUE", "Hold an input at a value.", multiple=True),
    option("--state", "SIGNAL", "Read this register, with the others as inputs.", multiple=True),
)
TO = option("--to", "NAME", "The format to write, whatever the extension.")
FORCE = flag("--force", "Let -o replace an input.")
KIND = option("--as kind", "mealy|moore", "Make it a machine with outputs.")
SEED = option("--seed", "N", "The same seed gives the same result. It is 0 by default.", int)
GATES = (  # How a machine is built of gates.
    option(
        "--form",
        "sop|pos|nand|nor",
        "A shortest sum of products or product of sums, or those in NAND or NOR gates.",
    ),
    option("--flip-flops", "d|t|jk|sr", "Build the machine of these flip-flops."),
    option("--encoding", "CODES", "The states' codes: binary, gray, one-hot, or A=00,B=01."),
)
