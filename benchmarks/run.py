"""Times acl_ref beside other implementations, and prints Markdown tables. docs/speed.md explains the method.

python benchmarks/run.py [SUITE ...] [--only TEXT]
"""

import argparse
import compileall
import cProfile
import os
import pstats
import statistics
import subprocess
import sys
import tempfile
import tracemalloc
from itertools import islice
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "examples"))

import litert_calls
import numpy as np
import workloads
from floors import FLOORS
from timing import OPTIMISED, REFERENCES, medians, one_thread, peers_for

import acl_ref as acl
from acl_ref.oracle.search import CAUSES

ONLY = [""]


def chosen(named):
    return ((name, make()) for name, make in named.items() if ONLY[0] in name)


def heading(*columns):
    row(*columns)
    row("---", *["--:"] * (len(columns) - 1))


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def fastest(times):
    """The quickest reference peer and its time."""
    return min(
        ((name, times[name]) for name in REFERENCES if name in times),
        key=lambda entry: entry[1],
        default=("none", np.nan),
    )


def large():
    """Large inputs, in ms."""
    heading(
        "Workload",
        "acl_ref",
        "One thread",
        "References",
        "Ratio",
        "Ratio, one thread",
        "LiteRT's kernel alone",
        "ORT",
        "XNNPACK",
        "Copy",
        "Reference's output differs",
    )
    ratios = {}
    for name, call in chosen(workloads.LARGE):
        functions, differences = peers_for(call, REFERENCES | OPTIMISED)
        if "LiteRT" in functions:
            compute, functions["kernel"] = litert_calls.prepare(call)
            compute()
        largest = max(map(np.asarray, (*call.tensors.values(), call.output())), key=lambda array: array.nbytes)
        times = medians({"ours": call.run, **functions, "one": (call.run, one_thread), "copy": largest.copy})
        ms = {contender: 1e3 * seconds for contender, seconds in times.items()}
        best, peers = fastest(ms)[1], sorted(ms.keys() & REFERENCES.keys(), key=ms.get)
        ratios.setdefault(call.operator, []).append((best / ms["ours"], best / ms["one"]))
        others = [ms.get(contender, "") for contender in ("kernel", *OPTIMISED, "copy")]
        notes = "; ".join(differences[peer] for peer in REFERENCES if peer in differences)
        references = ", ".join(f"{peer} {ms[peer]:.3g}" for peer in peers)
        row(name, ms["ours"], ms["one"], references, *ratios[call.operator][-1], *others, notes)
    by_row = np.log([pair for pairs in ratios.values() for pair in pairs]).mean(0)
    by_operator = np.mean([np.log(pairs).mean(0) for pairs in ratios.values()], 0)
    for name, mean in (("rows", by_row), ("operators", by_operator)):
        row(f"Geometric mean of {name}", "", "", "", *np.exp(mean).tolist(), *[""] * 5)


def profile():
    """Where the time goes on one thread: the functions with the largest share."""
    heading("Workload", "Share of the time")
    for name, call in chosen(workloads.LARGE):
        with one_thread():
            call.run()
            with cProfile.Profile() as profiler:
                for _ in range(30):
                    call.run()
        stats = pstats.Stats(profiler).strip_dirs()
        shares = sorted(((entry[2] / stats.total_tt, key[2]) for key, entry in stats.stats.items()), reverse=True)
        named = ((share, text.split("'")[1] if "'" in text else text) for share, text in shares[:5])
        row(name, ", ".join(f"`{function}` {share:.0%}" for share, function in named))


def _cold_seconds(name, contender):
    """The first call in a new process, and the next five. Inputs are made, and a peer's model loaded, beforehand."""
    runs = [
        subprocess.check_output([sys.executable, Path(__file__).with_name("cold.py"), name, contender])
        for _ in range(5)
    ]
    seconds = np.array([run.split() for run in runs], float)
    return np.array([np.median(seconds[:, 0]), np.median(seconds[:, 1:])])


def cold():
    """A new process, in ms."""
    heading("Workload", "acl_ref's first call", "Fastest reference's", "Ratio", "Ratio, next five calls")
    for name, call in chosen(workloads.LARGE):
        peer, _ = fastest(medians(peers_for(call, REFERENCES)[0], rounds=3))
        ours, theirs = _cold_seconds(name, "acl_ref"), _cold_seconds(name, peer)
        row(name, 1e3 * ours[0], f"{peer} {1e3 * theirs[0]:.3g}", *(theirs / ours))


def floors():
    """The time that a missed goal allows, beside one bare NumPy step of the work, in ms."""
    heading("Workload", "Goal", "Time allowed", "Step", "Its time")
    for name, call in chosen({name: workloads.LARGE[name] for name in FLOORS}):
        goal, step, prepare = FLOORS[name]
        times = medians({"step": prepare(call), **peers_for(call, REFERENCES)[0]}, rounds=21)
        row(name, f"{goal}x", 1e3 * fastest(times)[1] / goal, step, 1e3 * times["step"])


def small():
    """Small calls, validation included, in microseconds."""
    heading("Operator", "16 elements", "onnx.reference", "1,000 elements", "onnx.reference", "Ratio at 1,000")
    for (name, tiny), (_, call) in zip(chosen(workloads.SIXTEEN), chosen(workloads.THOUSAND), strict=True):
        pairs = [medians({"ours": c.run, **peers_for(c, {"onnx": REFERENCES["onnx"]})[0]}) for c in (tiny, call)]
        cells = [1e6 * times.get(contender, np.nan) for times in pairs for contender in ("ours", "onnx")]
        row(name, *(f"{cell:.0f}" for cell in cells), cells[3] / cells[2])


def sweep():
    """Other shapes, types and targets than the large suite's: times faster than the fastest reference."""
    heading("Inputs", "Workloads", "Geometric mean", "Below 2x")
    for group, named in workloads.SWEEP.items():
        ratios = {}
        for name, call in chosen(named):
            times = medians({"ours": call.run, **peers_for(call, REFERENCES)[0]}, rounds=5)
            if len(times) > 1:
                ratios[name] = fastest(times)[1] / times["ours"]
        if ratios:
            slow = "; ".join(f"{name} {ratio:.2g}" for name, ratio in ratios.items() if ratio < 2)
            row(group, len(ratios), statistics.geometric_mean(ratios.values()), slow)


def scale():
    """Ten times the usual size: time for each element against the usual size's, and memory beyond the output."""
    heading("Operator", "Time per element", "The same for a copy of the output", "Working MiB")
    for (name, usual), (_, call) in zip(chosen(workloads.USUAL_SIZE), chosen(workloads.TEN_TIMES), strict=True):
        times = medians({"usual": usual.run, "large": call.run}, rounds=5)
        copies = medians({"usual": usual.output().copy, "large": call.output().copy}, rounds=5)
        growth = np.size(call.source) / np.size(usual.source)
        tracemalloc.start()
        size = call.output().nbytes
        working = tracemalloc.get_traced_memory()[1] - size
        tracemalloc.stop()
        row(name, *(pair["large"] / pair["usual"] / growth for pair in (times, copies)), working / 2**20)


def _wrong_outputs(call):
    """The call's first three mistakes that change its output, and noise, which nothing explains."""
    expected = call.output()
    outputs = (variant.output(call) for cause in CAUSES.values() for variant in cause.variants(call)[:1])
    noise = np.random.default_rng(0).integers(0, 2, expected.shape).astype(expected.dtype)
    return [*islice((out for out in outputs if not np.array_equal(out, expected)), 3), expected + noise]


def diagnosis():
    """Diagnosing a million elements and writing the report, as a multiple of the operator's own time."""
    heading("Operator", "Operator, ms", "Known cause, worst", "No known cause")
    for name, call in chosen(workloads.MILLION):
        reports = {
            i: lambda out=out, call=call: str(acl.diagnose(out, call)) for i, out in enumerate(_wrong_outputs(call))
        }
        own, *known, unknown = medians({"ours": call.run, **reports}, rounds=5).values()
        row(name, 1e3 * own, max(known) / own if known else "", unknown / own)


def _litert_model(path, x, optimised):
    interpreter = litert_calls.interpreter_for(path.read_bytes(), optimised)
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    return interpreter.invoke


def models():
    """Whole models from the folder in ACL_REF_TEST_DATA, in ms."""
    heading("Model", "acl_ref", "One thread", "LiteRT reference", "Ratio", "XNNPACK")
    for path in sorted(Path(os.environ.get("ACL_REF_TEST_DATA", ".")).glob("*.tflite")):
        model, x = acl.load_tflite(path), np.load(path.with_suffix(".neon.npz"))["input"]
        contenders = {"ours": lambda model=model, x=x: model.run(x)}
        contenders["one"] = contenders["ours"], one_thread
        try:
            contenders |= {name: _litert_model(path, x, name == "fast") for name in ("ref", "fast")}
        except ValueError:
            print(f"LiteRT refuses {path.name}", file=sys.stderr)
        ms = {name: 1e3 * seconds for name, seconds in medians(contenders, rounds=61).items()}
        row(
            path.stem,
            ms["ours"],
            ms["one"],
            *([ms["ref"], ms["ref"] / ms["ours"], ms["fast"]] if "ref" in ms else [""] * 3),
        )


def _process(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True)


def startup():
    """Importing, and whole commands on a 4-million-element case, in ms."""
    heading("What", "ms")
    compileall.compile_dir(Path(acl.__file__).parent, quiet=1)  # as installing does
    clock = "from time import time as t; a = t(); import numpy; b = t(); import acl_ref; print(b - a, t() - b)"
    numpy_time, own = np.median(
        [list(map(float, _process("-c", clock)().stdout.split())) for _ in range(15)], 0
    ).tolist()
    row("import numpy", 1e3 * numpy_time)
    row("import acl_ref, after that", 1e3 * own)
    with tempfile.TemporaryDirectory() as folder:
        case, command = Path(folder, "case"), ("-m", "acl_ref")
        acl.write_case(workloads.stage(workloads.FOUR_MILLION), case)
        commands = {"python, importing only NumPy": _process("-c", "import numpy")}
        for suffix in ("npy", "hex", "txt"):
            commands[f"run, to .{suffix}"] = _process(*command, "run", case, "--out", f"{folder}/y.{suffix}", "--force")
            commands[f"check, from .{suffix}"] = _process(*command, "check", case, f"{folder}/y.{suffix}")
        commands["explain"] = _process(*command, "explain", case)
        commands["vectors conv2d, 20 cases"] = _process(
            *command, "vectors", "conv2d", "--out", f"{folder}/v", "--force"
        )
        for name, seconds in medians(commands, rounds=3).items():
            row(name, f"{1e3 * seconds:.0f}")


def commands():
    """`acl-ref run` to .npy for each operator on a million elements, in ms."""
    heading("Operator", "Whole process", "Of which the operator")
    for name, call in chosen(workloads.MILLION):
        with tempfile.TemporaryDirectory() as folder:
            acl.write_case(call, Path(folder, "case"))
            command = _process("-m", "acl_ref", "run", f"{folder}/case", "--out", f"{folder}/y.npy", "--force")
            row(name, *(1e3 * seconds for seconds in medians({"command": command, "call": call.run}, 3).values()))


SUITES = {
    suite.__name__: suite
    for suite in (large, cold, floors, profile, small, sweep, scale, diagnosis, models, startup, commands)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="any of " + ", ".join(SUITES))
    parser.add_argument("--only", default="", help="time only workloads whose name has this text")
    options = parser.parse_args()
    if unknown := set(options.suites) - SUITES.keys():
        parser.error(f"no suite {', '.join(unknown)}; there are {', '.join(SUITES)}")
    ONLY[0] = options.only
    for suite in options.suites or SUITES:
        print(f"\n## {suite}\n\n{SUITES[suite].__doc__}\n")
        SUITES[suite]()
