"""What Yosys does not report, and a search of a design's Verilog text can tell.

That is which module is the top, which file defines a module, which parameters `--param` may set,
which constants name a register's states, and which variables are only temporary. A temporary that
no output depends on is not counted as a register. `number` also reads the values of `--tie`.

This is no parser, and it searches text without comments. A miss costs a question to the user, a
state's name, or an unintended register in the count. It never changes the design's outputs.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

# A string, a // comment or a /* comment */. Strings go too, as they may hold such marks.
_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_MODULE = re.compile(r"\bmodule\s+(?:automatic\s+)?([A-Za-z_][\w$]*)(.*?)(?:\bendmodule|\Z)", re.S)
# The groups are the base and the digits: `h` and `C` in 4'hC.
_NUMBER = re.compile(r"(?:[0-9]*\s*'[sS]?([bodhBODH])\s*)?([0-9a-fA-F_]+)")
# In `for (i = 0; i <= 7; i++)`, the <= is a comparison.
_LOOP_HEAD = re.compile(r"\bfor\s*\([^;]*;[^;]*;")
_ENUM = re.compile(r"\benum\b[^{};]*\{([^{}]*)\}")  # The group is its members.
_CONDITIONAL = re.compile(r"`(?:ifn?def\s+\w+|elsif\s+\w+|else|endif)\b")
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}
_NAME = r"`?[A-Za-z_]\w*"
# The groups are a keyword that opens or closes a `case`, or else what stands between the end of a
# statement and a colon, such as `IDLE, codes::WAIT`.
_CASE_OR_LABELS = re.compile(
    r"\b(case[xz]?|endcase)\b"
    r"|(?:;|\bend\b(?:\s*:\s*\w+)?|(?<=endcase))((?:(?!\bend(?:case)?\b)[\w\s`,']|::)+):(?!:)"
)
# The group is a statement's target: a name, or a concatenation.
_BLOCKING = re.compile(
    r"(?:[;:)]|\b(?:begin|end|else|endcase)\b(?:\s*:\s*\w+)?)\s*(\w+|\{[^{}]*\})"
    r"\s*(?:\[[^;=]*\]\s*)?(?:[-+|&^]?=(?!=)|\+\+|--)"
)


def without_comments(text: str) -> str:
    return _COMMENT.sub(" ", text)


def with_comments_blank(text: str) -> str:
    """Put spaces in place of comments and strings, so that all else keeps its line and column."""
    return _COMMENT.sub(lambda comment: re.sub(".", " ", comment[0]), text)


@lru_cache(maxsize=2)  # A design's text is asked about once for each of its modules.
def modules(text: str) -> Mapping[str, str]:
    """The text of each module, after its name."""
    return dict(_MODULE.findall(text))


def outside_modules(text: str) -> str:
    return _MODULE.sub(" ", text)


class Line(NamedTuple):
    module: str
    text: str
    is_in_function: bool


def lines_in_modules(text: str) -> dict[int, Line]:
    """The lines of a file that lie in modules, by their numbers from 1."""
    code, lines = with_comments_blank(text), {}
    first, counted_to = 1, 0
    for module in _MODULE.finditer(code):
        first, counted_to = first + code.count("\n", counted_to, module.start()), module.start()
        is_open = False
        for number, line in enumerate(module[0].split("\n"), start=first):
            keywords = re.findall(r"\b(?:end)?(?:function|task)\b", line)
            lines[number] = Line(module[1], line, is_in_function=is_open or bool(keywords))
            is_open = not keywords[-1].startswith("end") if keywords else is_open
    return lines


def blocking_targets(text: str) -> set[str]:
    """The variables that a statement assigns with `=`, and not with `<=` or `assign`."""
    return {name for target in _BLOCKING.findall(text) for name in re.findall(r"\w+", target)}


def array_names(text: str) -> set[str]:
    """The names that are declared with a range after them, or with two before. Some are types."""
    declarations = " ".join(re.findall(r"\b(?:logic|wire|reg|bit|input|output)\b[^;=]*", text))
    found = re.findall(r"(\w+)\s*\[|\]\s*\[[^\]]*\]\s*(\w+)", declarations)
    return {unpacked or packed for unpacked, packed in found}


def overridden(text: str, module: str) -> set[str]:
    """The parameters of a module to which an instance or a `defparam` may give other values."""
    own, bodies = set(parameters(text, module)), " ".join(modules(text).values())
    if re.search(rf"(?<![\w$]){re.escape(module)}\s*#(?!\s*\(\s*\.)", bodies):  # By position.
        return own
    settings = re.findall(rf"\b{re.escape(module)}\s*#[^;]*|\bdefparam\b[^;]*", bodies)
    return own.intersection(re.findall(r"\.\s*(\w+)", " ".join(settings)))


def definitions(text: str) -> set[str]:
    """The names of the modules, interfaces and packages, and of the macros with their backticks."""
    units = re.findall(r"\b(?:module|interface|package)\s+(?:automatic\s+)?([\w$]+)", text)
    return {*units, *(f"`{name}" for name in re.findall(r"`define\s+(\w+)", text))}


def used_names(text: str) -> list[str]:
    """The names that may be modules or packages, as in `name #(`, `name unit (` or `name::`."""
    return re.findall(r"\b([\w$]+)(?=\s*(?:#|::)|\s+[\w$]+\s*[(\[])", text)


def top_modules(text: str) -> list[str]:
    """The modules with outputs (a testbench has none) that no other of them uses, or else all."""
    bodies = {n: body for n, body in modules(text).items() if re.search(r"\boutput\b", body)}
    used = {word for n, body in bodies.items() for word in re.findall(r"[\w$]+", body) if word != n}
    return [name for name in bodies if name not in used] or list(modules(text))


def parameters(text: str, module: str) -> list[str]:
    """The names of a module's parameters, in their order."""
    declarations = re.findall(r"\bparameter\b(?:(?!\blocalparam\b)[^;])*", modules(text)[module])
    without_ports = (re.split(r"\b(?:input|output|inout)\b", each)[0] for each in declarations)
    named = r"([\w$]+)\s*=(?!=)|\bparameter\b[^=,()]*?([\w$]+)\s*[,)]"  # With a value, or none.
    return ["".join(names) for names in re.findall(named, " ".join(without_ports))]


def number(text: str) -> int | None:
    """The value of a literal such as `12` or `4'hC`."""
    try:
        found = _NUMBER.fullmatch(text.strip())
        return int(found[2].replace("_", ""), _BASES[(found[1] or "d").lower()]) if found else None
    except ValueError:
        return None


def literal_constants(text: str, outer: Mapping[str, int], unsure: Iterable[str]) -> dict[str, int]:
    """The macros, parameters and members of enums whose values are plain numbers, or such names.

    They hide the `outer` constants. A name is left out if it is `unsure`, or is given two values.
    """
    found, doubtful = dict(outer), set(unsure)
    own: dict[str, int | None] = {}

    def define(name: str, value: int | None) -> None:
        if own.setdefault(name, value) != value or value is None:
            doubtful.add(name)
        else:
            found[name] = value

    def value_of(given: str) -> int | None:
        return None if given.strip() in doubtful else found.get(given.strip(), number(given))

    for name, given in re.findall(r"`define\s+(\w+)(.*)", text):
        define(f"`{name}", value_of(given))
    for declaration in re.findall(r"\b(?:localparam|parameter)\b[^;]*", text):
        for name, given in re.findall(r"\b(\w+)\s*=([^,)]*)", declaration):
            define(name, value_of(given))
    for members in _ENUM.findall(text):
        following: int | None = 0
        for member in members.split(","):
            name, _, given = _CONDITIONAL.sub(" ", member).partition("=")
            if _CONDITIONAL.match(member.strip()):  # It may be compiled or not.
                following = None
            define(name.strip(), value := value_of(given) if given else following)
            following = None if value is None or _CONDITIONAL.search(member) else value + 1
    return {name: value for name, value in found.items() if name not in doubtful}


class Assignments:
    """The statements of a text that may assign to each name.

    A design may have thousands of registers, so each is sought in its own statements alone.
    """

    def __init__(self, text: str) -> None:
        self._by_name = defaultdict[str, list[str]](list)
        for statement in _LOOP_HEAD.sub(";", text).split(";"):
            for name in set(re.findall(r"\w+", statement.rpartition("=")[0])):
                self._by_name[name].append(f"{statement};")

    def _of(self, name: str) -> str:
        """The statements for a name. An escaped name such as `unit/q` is found by its last word."""
        last_word = "".join(re.findall(r"\w+", name)[-1:])
        return "".join(self._by_name.get(last_word, ()))

    def names_given_to(self, target: str) -> list[str]:
        """The names that are assigned to a target, alone or as a branch of `? :`."""
        assignment = rf"\b{re.escape(target)}\s*<?=(?!=)\s*(?:#\s*[\w.`]+)?([^;]*);"
        branch = rf"(?:^|[?:])[\s(]*({_NAME})[\s)]*(?=:(?!:)|$)"
        values = re.findall(assignment, self._of(target))
        return [name for value in values for name in re.findall(branch, value)]

    def bits_set_in(self, target: str) -> list[str]:
        """The names of the bits that are set, as `IDLE` is in `state[IDLE] <= 1`."""
        assignment = rf"\b{re.escape(target)}\s*\[\s*({_NAME})\s*\]\s*<?=\s*(?:1'[bdh])?1\s*;"
        return re.findall(assignment, self._of(target))

    def is_temporary(self, variable: str) -> bool:
        """Whether a variable is never assigned with `<=`, as a loop's counter or a partial sum."""
        rest_of_concatenation = r"(?:(?:,[^;=]*)?\})?"  # As after either name in {c, x}.
        target = rf"\b{re.escape(variable)}\s*(?:\[[^;]*?\]\s*)?{rest_of_concatenation}"
        return re.search(rf"{target}\s*<=", self._of(variable)) is None


def state_names(
    register: str,
    indices: Sequence[int],
    text: str,
    assignments: Assignments,
    constants: Mapping[str, int],
) -> dict[int, str]:
    """Name the values of a register that is both given named constants and tested for them.

    A constant that is the index of a bit, as in `state[IDLE]`, names a one-hot value. `indices`
    has those of the register's bits, from the least significant.
    """
    if not constants:  # As in a netlist, whose thousands of registers would each cost a search.
        return {}
    # A signal such as `next_state`, which is copied to the register, is given the same constants.
    copied = [name for name in assignments.names_given_to(register) if name not in constants]
    targets = dict.fromkeys([register, *copied])
    given = [n for each in targets for n in assignments.names_given_to(each) if n in constants]
    is_worth_a_search = given or "enum" in text
    tested = [n for n in _tested(register, text) if n in constants] if is_worth_a_search else []
    names = list(dict.fromkeys([*given, *tested]))
    if not given and tested:  # A macro may assign it. The enum of the names in its tests has all.
        names = given = [name for name in _enum_with(tested, text) if name in constants]
    # One clash may be an alias. More suggest two sets of names, of which only one is compiled.
    n_clashes = len(set(given)) - len({constants[name] for name in given})
    if len(names) > 1 and not set(given).isdisjoint(tested) and n_clashes < 2:
        return {constants[name]: name.lstrip("`") for name in reversed(names)}  # The first wins.
    hot = [name for each in targets for name in assignments.bits_set_in(each)]
    hot = [name for name in hot if constants.get(name) in indices]
    return {1 << indices.index(constants[name]): name.lstrip("`") for name in hot}


def _enum_with(names: Iterable[str], text: str) -> list[str]:
    """The members of the first enum that has all these names."""
    for body in _ENUM.findall(text):
        members = re.findall(r"(?:^|,)\s*(\w+)", _CONDITIONAL.sub(" ", body))
        if set(members).issuperset(names):
            return members
    return []


def _tested(register: str, text: str) -> list[str]:
    """The names with which a register is compared, by `==`, `!=` or a `case`."""
    own = re.escape(register)
    compared = re.findall(rf"\b{own}\s*[=!]==?\s*(?:\w+::)?({_NAME})", text)
    cases = re.split(rf"\bcase[xz]?\s*\(\s*{own}\s*\)", text)[1:]
    return compared + [label for case in cases for label in _labels(case)]


def _labels(case: str) -> list[str]:
    """The labels of the case statement whose items begin a text, without those of inner ones."""
    depth, labels = 0, []
    for keyword, listed in _CASE_OR_LABELS.findall(f";{_CONDITIONAL.sub(' ', case)}"):
        depth += (keyword in ("case", "casex", "casez")) - (keyword == "endcase")
        if depth < 0:
            break
        if depth == 0:
            labels += re.findall(rf"({_NAME})\s*(?:,|$)", listed)
    return labels
