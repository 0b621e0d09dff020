"""Turning users' names into Verilog identifiers that are legal, distinct and no keywords."""

import re
from collections.abc import Iterable

# The keywords of IEEE 1800-2017, so that a module is SystemVerilog too, and three of Icarus's own.
_KEYWORDS = """accept_on alias always always_comb always_ff always_latch and assert assign assume
automatic before begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell
chandle checker class clocking cmos config const constraint context continue cover covergroup
coverpoint cross deassign default defparam design disable dist do edge else end endcase endchecker
endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule endpackage
endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually
expect export extends extern final first_match for force foreach forever fork forkjoin function
generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies
import incdir include initial inout input inside instance int integer interconnect interface
intersect join join_any join_none large let liblist library local localparam logic longint
macromodule matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive
priority program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect
pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg reject_on
release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime
s_until s_until_with scalared sequence shortint shortreal showcancelled signed small soft solve
specify specparam static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on
sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1
tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until until_with
untyped use uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while wildcard
wire with within wor xnor xor
bool wone wreal"""
KEYWORDS = frozenset(_KEYWORDS.split())
_LONGEST = 200  # Tools need only take 1,024 characters, and prefixes and suffixes are added.


def identifier(name: str) -> str:
    """A name that must be kept, as it is or escaped. White space would end an escaped one."""
    if re.fullmatch(r"[A-Za-z_][\w$]*", name, re.ASCII) and name not in KEYWORDS:
        return name
    return f"\\{re.sub('[^!-~]', '_', name)} "


class Scope:
    """The identifiers of one module."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._clashes: dict[str, int] = {}

    def new(self, wanted: str, prefix: str = "") -> str:
        """Take `wanted`, or the nearest free identifier. A user's name needs a legal `prefix`."""
        name = re.sub(r"\W+", "_", wanted[:_LONGEST], flags=re.ASCII)
        if name in KEYWORDS or not name[:1].isalpha():
            name = prefix + name
        stem = name
        while name in self._taken or name in KEYWORDS:
            self._clashes[stem] = self._clashes.get(stem, 1) + 1
            name = f"{stem}_{self._clashes[stem]}"
        self._taken.add(name)
        return name
