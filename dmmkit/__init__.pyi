"""The whole public surface."""

from . import limits as limits
from .analysis.check import check as check
from .analysis.compare import compare as compare, separating_word as separating_word
from .analysis.comparison import Comparison as Comparison
from .analysis.convert import convert as convert
from .analysis.formula import formula as formula
from .analysis.memory import (
    definiteness as definiteness,
    finite_memory_order as finite_memory_order,
)
from .analysis.minimize import merged_states as merged_states, minimize as minimize
from .analysis.operations import (
    as_mealy as as_mealy,
    as_moore as as_moore,
    complement as complement,
    de_bruijn as de_bruijn,
    difference as difference,
    intersection as intersection,
    union as union,
)
from .analysis.resolve import machine as machine
from .analysis.run import run as run
from .analysis.scores import Score as Score
from .analysis.verdict import Verdict as Verdict
from .automata.automaton import Automaton as Automaton
from .automata.machine import Machine as Machine
from .automata.nfa import NFA as NFA
from .automata.probabilistic import ProbabilisticAutomaton as ProbabilisticAutomaton
from .data.prefix_tree import PrefixTree as PrefixTree
from .data.sample import Sample as Sample
from .data.strings import Strings as Strings
from .drawing.draw import draw as draw, to_graphviz as to_graphviz
from .errors import (
    DmmkitError as DmmkitError,
    FileError as FileError,
    FormulaError as FormulaError,
    LearnerError as LearnerError,
    LimitError as LimitError,
    MachineError as MachineError,
    SampleError as SampleError,
    UsageError as UsageError,
)
from .experiments.papers.reproduce import reproduce as reproduce
from .experiments.reports.report import report as report
from .experiments.runs.learn import learn as learn
from .experiments.runs.run import Run as Run, Runs as Runs
from .experiments.sampling.sample import sample as sample
from .experiments.sweeps.results import Sweep as Sweep, load_sweep as load_sweep
from .experiments.sweeps.sweep import sweep as sweep
from .extraction.decide import hunt as hunt, prove as prove
from .extraction.extract import extract as extract
from .extraction.live.command import Command as Command
from .extraction.propose.quantize import grid_machine as grid_machine
from .extraction.prove.certificate import Certificate as Certificate
from .extraction.prove.verify import Verification as Verification, verify as verify
from .extraction.refute.oracle import EquivalenceOracle as EquivalenceOracle
from .extraction.result import Extraction as Extraction
from .formats.interchange import (
    from_aalpy as from_aalpy,
    from_automata_lib as from_automata_lib,
    from_networkx as from_networkx,
    to_aalpy as to_aalpy,
    to_automata_lib as to_automata_lib,
    to_networkx as to_networkx,
)
from .formats.registry import load as load, save as save
from .logic.circuit import Circuit as Circuit
from .logic.combinational import Combinational as Combinational
from .logic.function import MappingFunction as MappingFunction
from .logic.groups import n_group as n_group
from .logic.syntax.parser import parse as parse
from .models.architecture import (
    Architecture as Architecture,
    DrawableModel as DrawableModel,
    Layer as Layer,
    WeightMap as WeightMap,
)
from .models.automaton_model import AutomatonModel as AutomatonModel
from .models.computation import (
    Computation as Computation,
    DescribedModel as DescribedModel,
    Program as Program,
)
from .models.computed import NetworkBase as NetworkBase, computed_model as computed_model
from .models.conformance import check_learner as check_learner
from .models.discovery import learners as learners, make_learner as make_learner
from .models.likelihood import likelihood as likelihood
from .models.model_file import (
    StateDict as StateDict,
    load_model as load_model,
    save_model as save_model,
)
from .models.protocols import (
    Hints as Hints,
    History as History,
    Learner as Learner,
    Model as Model,
    ScoringModel as ScoringModel,
    SymbolicModel as SymbolicModel,
    Tags as Tags,
)
from .models.stateful import (
    BoundedStatefulModel as BoundedStatefulModel,
    StatefulModel as StatefulModel,
)
from .models.windowed import (
    UNKNOWN as UNKNOWN,
    WindowBounds as WindowBounds,
    WindowedModel as WindowedModel,
)
from .models.wired import Wire as Wire, WiredModel as WiredModel
from .support import progress as progress
from .support.kernels import kernel as kernel
from .teaching.grade import grade as grade
from .teaching.steps import steps as steps

__version__: str
