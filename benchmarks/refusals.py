"""Input past the limits, under a 4 GB cap on address space and a 30 s cap on time

Each command must end with exit code 2 and a message that holds the expected words, with no
traceback. The BDD rows have the tighter target of 20 s and 2 GB.
"""

import random
import resource
import tempfile
from pathlib import Path

import dmmkit
from benchmarks.harness import DMMKIT, Row, duration, launch, size


def cases(folder):
    def file(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    generator = random.Random(0)
    products = (
        " ".join(f"{generator.choice(['', '~'])}u{tap}" for tap in generator.sample(range(200), 8))
        for _ in range(10_000)
    )
    model = folder / "whole.safetensors"
    run = dmmkit.learn("u2 ^ u0", "idnn")
    dmmkit.save_model(run.model, model)
    truncated = model.read_bytes()[: model.stat().st_size // 2]
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    laughs = f'<!DOCTYPE s [<!ENTITY e0 "x">{entities}]><structure>&e9;</structure>'
    deep, group = 1_000_000, "{" + " ".join(f"n{n}" for n in range(10_000)) + "}"
    return {
        "Huge depth": (["check", "u1000000000"], "MAX_DEPTH"),
        "Huge `--depth`": (["check", "u0", "--depth", 10**12], "MAX_DEPTH"),
        "A million nested brackets": (
            ["check", file("a.formula", "(" * deep + "u0" + ")" * deep)],
            "MAX_NESTING",
        ),
        "A million nested JSON lists": (
            ["check", file("a.json", "[" * deep + "]" * deep)],
            "a.json",
        ),
        "A million nested DOT subgraphs": (
            ["check", file("a.dot", "digraph " + "{" * deep + "}" * deep)],
            "a.dot",
        ),
        "DOT groups that stand for 10^8 edges": (
            ["check", file("b.dot", f"digraph {{ {group} -> {group} }}")],
            "MAX_DOT_EDGES",
        ),
        "XML entities": (["check", file("a.jff", laughs)], "a.jff"),
        "Exploding BDD, 40 terms": (
            ["minimize", " + ".join(f"u{n} u{n + 40}" for n in range(40))],
            "BDD",
        ),
        "Exploding BDD, 10,000 terms": (
            ["minimize", file("b.formula", " + ".join(products))],
            "BDD",
        ),
        "Exploding NFA": (["check", "regex:(0|1)*1(0|1){60}"], "Determinizing"),
        "Exploding regex": (["check", "regex:((a{999}){999}){999}"], "MAX_REGEX_SIZE"),
        "A pattern for a random machine": (
            ["convert", "random-dfa:3000:1", "--to", "regex"],
            "MAX_PATTERN_LENGTH",
        ),
        "The steps for 10^5 states": (
            ["minimize", "random-dfa:100000:1", "--steps"],
            "MAX_STEPS_STATES",
        ),
        "Too many words to list": (["run", "tomita-4", "--count", 10**12], "MAX_STRINGS"),
        "A testbench of 10^10 cycles": (
            ["convert", "regex:0{100000}", "-o", "m.v", "--testbench"],
            "MAX_LISTED_ROWS",
        ),
        "A machine of 2^40 states, to list": (
            ["minimize", "u39 u0 + u1", "-o", "m.json"],
            "MAX_TRANSITIONS",
        ),
        "A machine of 2^40 states, to draw": (["draw", "u39 ^ u0", "-o", "m.svg"], "draw"),
        "An Abbadingo header that lies": (
            ["learn", file("a.txt", f"{10**15} 2\n1 1 0\n")],
            "a.txt",
        ),
        "A PLA header that lies": (["check", file("a.pla", f".i {10**12}\n.o 1\n1 1\n")], "a.pla"),
        "A KISS2 header that lies": (
            ["check", file("a.kiss2", f".i {10**12}\n.o 1\n- a a 1\n")],
            "a.kiss2",
        ),
        "Too many strings": (
            ["sample", "u0", "--max-length", 50, "--size", 10**12, "-o", "s.txt"],
            "MAX_STRINGS",
        ),
        "Too many training strings": (
            ["learn", "u63 ^ u0", "--train-fraction", 0.1],
            "MAX_STRINGS",
        ),
        "A truncated certificate": (
            ["verify", file("proof.safetensors", run.certificate.file_bytes()[:-8])],
            "proof.safetensors",
        ),
        "A truncated model file": (
            ["extract", file("cut.safetensors", truncated)],
            "cut.safetensors",
        ),
    }


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for title, (arguments, expected) in cases(Path(folder)).items():
            seconds, child, peak = launch([DMMKIT, *arguments], cwd=folder, preexec_fn=cap)
            message = child.stderr
            clear = child.returncode == 2 and expected in message and "Traceback" not in message
            if not clear:
                print(f"{title}: exit {child.returncode}: {message}")
            most_seconds, most_gigabytes = (20, 2) if "BDD" in title else (30, 4)
            yield Row(
                title,
                f"exit {child.returncode}, {duration(seconds)}, {size(peak)}",
                f"refused in {most_seconds} s and {most_gigabytes} GB",
                clear and seconds <= most_seconds and peak <= most_gigabytes * 1e9,
            )
