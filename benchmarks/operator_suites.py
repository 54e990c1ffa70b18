"""Single operators, beside the fastest reference implementation that has each."""

import tracemalloc
from collections import defaultdict

import numpy as np
import workloads
from floors import floor_of
from report import geometric_mean, heading, row
from timing import OPTIMISED, REFERENCES, medians, one_thread, peers_for

from acl_ref import AclRefError


def chosen(named, only):
    """The workloads whose name has the text `only`, and that their target can run."""
    for name, make in named.items():
        if only in name:
            call = make()
            try:
                call.plan()
            except AclRefError:
                continue
            yield name, call


def _fastest(times):
    """The quickest reference and its time; ("none", None) if none has the operator."""
    return min(
        ((name, times[name]) for name in REFERENCES if name in times), key=lambda e: e[1], default=("none", None)
    )


def operators(only):
    """Large inputs, in ms. A floor is the time of the bare NumPy calls that a row cannot do without."""
    heading(
        "Workload", "acl_ref", "Reference", "Ratio", "On one thread", "Over its floor", *OPTIMISED, "Outputs differ"
    )
    ratios, on_one_thread = defaultdict(list), defaultdict(list)
    for name, call in chosen(workloads.LARGE, only):
        contenders, differences = peers_for(call, REFERENCES | OPTIMISED)
        contenders |= {"floor": floor} if (floor := floor_of(call)) else {}
        times = medians({"ours": call.run, **contenders, "one": (call.run, one_thread)})
        ms = {contender: 1e3 * seconds for contender, seconds in times.items()}
        peer, best = _fastest(ms)
        if best is None:
            row(name, ms["ours"], peer, *[""] * 6)
            continue
        ratios[call.operator].append(best / ms["ours"])
        on_one_thread[call.operator].append(best / ms["one"])
        cells = best / ms["ours"], best / ms["one"], ms["ours"] / ms["floor"] if floor else ""
        row(
            name,
            ms["ours"],
            f"{peer} {best:.3g}",
            *cells,
            *(ms.get(n, "") for n in OPTIMISED),
            differences.get(peer, ""),
        )
    print()
    heading("Operator", "Ratio", "Lowest", "Highest", "On one thread")
    for operator, own in ratios.items():
        row(operator, geometric_mean(own), min(own), max(own), geometric_mean(on_one_thread[operator]))
    overall, on_one = (geometric_mean(map(geometric_mean, each.values())) for each in (ratios, on_one_thread))
    row("Geometric mean", overall, "", "", on_one)


def _summary(groups, only):
    heading("Inputs", "Workloads", "Geometric mean", "Below 2x")
    for group, named in groups.items():
        ratios = {}
        for name, call in chosen(named, only):
            times = medians({"ours": call.run, **peers_for(call, REFERENCES)[0]}, rounds=5)
            if best := _fastest(times)[1]:
                ratios[name] = best / times["ours"]
        slow = "; ".join(f"{name} {ratio:.2g}" for name, ratio in ratios.items() if ratio < 2)
        row(group, len(ratios), geometric_mean(ratios.values()), slow)


def sweep(only):
    """Other shapes and types: times faster than the fastest reference."""
    _summary(workloads.SWEEP, only)


def targets(only):
    """Every target, on odd sizes: times faster than the fastest reference."""
    _summary(workloads.TARGETS, only)


def small(only):
    """Calls on 1,000 elements, validation included, in microseconds."""
    heading("Operator", "acl_ref", *REFERENCES, "Ratio to onnx")
    ratios = []
    for name, call in chosen(workloads.THOUSAND, only):
        times = medians({"ours": call.run, **peers_for(call, REFERENCES)[0]})
        ratio = [times["onnx"] / times["ours"]] if "onnx" in times else []
        ratios += ratio
        row(name, *(f"{1e6 * times[each]:.0f}" if each in times else "" for each in ("ours", *REFERENCES)), *ratio)
    row("Geometric mean", *[""] * (1 + len(REFERENCES)), geometric_mean(ratios))


def scale(only):
    """Ten times the usual size: time for each element against the usual size's, and memory beyond the output."""
    heading("Operator", "Time per element", "The same for a copy of the output", "Working MiB")
    for (name, usual), (_, call) in zip(
        chosen(workloads.USUAL_SIZE, only), chosen(workloads.TEN_TIMES, only), strict=True
    ):
        times = medians({"usual": usual.run, "large": call.run}, rounds=5)
        copies = medians({"usual": usual.output().copy, "large": call.output().copy}, rounds=5)
        growth = np.size(call.source) / np.size(usual.source)
        tracemalloc.start()
        size = call.output().nbytes
        working = tracemalloc.get_traced_memory()[1] - size
        tracemalloc.stop()
        row(name, *(pair["large"] / pair["usual"] / growth for pair in (times, copies)), working / 2**20)
