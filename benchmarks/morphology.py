"""The figures of the morphology service. Name the parts to run; without any, the first three run.

Parts: fixed, entropy, inflect, and at three to five minutes each, study, lstm and unseen. The baseline's,
Qumin's and the shared task's figures are those recorded in the reference data.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import cpu_seconds, peak_megabytes, reference_data
from brevilex.core.context import Context
from brevilex.data.paradigms import read_paradigms
from brevilex.morphology import artificial_system, complexity, entropy, inflect, tradeoff
from brevilex.morphology.estimation import Plan, Split, held_out_bits
from brevilex.morphology.forms import Floats, Integers
from brevilex.morphology.intervals import missed_exception, ratio_of_sums
from brevilex.morphology.roots import cheapest_slot
from brevilex.morphology.systems import find_systems

DATA = reference_data() / "morphology"
BASELINE = pl.read_csv(DATA / "baseline_estimates.tsv", separator="\t")
FILES = {system: DATA / "unimorph" / f"{system}.tsv.xz" for system in BASELINE["system"]}
ROOTS = dict(BASELINE.select("system", "root").rows())


def summarize(label: str, seconds: float, systems: pl.DataFrame) -> None:
    means = systems.select(pl.col("i_complexity", "bits_per_paradigm").log().mean().exp()).row(0)
    lower = (systems["i_complexity"] < BASELINE["i_history"]).sum()
    print(
        f"{label}: {means[0]:.4f} bits per form, {means[1]:.3f} per paradigm, below the baseline in {lower} "
        f"of {len(systems)}; {seconds:.1f} CPU s, reading included"
    )


def fixed() -> None:
    for classes in (1, 2, 4):
        system = artificial_system(classes=classes)
        bits = complexity(system.forms, threads=1).bits_geometric_mean
        print(f"artificial: {bits:.4f} bits per paradigm; truth {system.bits_per_paradigm:g}")

    seconds, results = cpu_seconds(
        lambda: [complexity(FILES[name], split="fixed", root=ROOTS[name], threads=1) for name in FILES]
    )
    systems = pl.concat(result.systems for result in results)
    resampled_coverage(pl.concat(result.lexemes for result in results))
    summarize("fixed split, the baseline's roots", seconds, systems)
    points = systems.select("system", "pos", "e_complexity", "i_complexity")
    print(tradeoff(points, groups=BASELINE.select("system", "family", "genus"), threads=1).tests)
    large = artificial_system(slots=350, classes=4).forms
    seconds, measured = cpu_seconds(lambda: complexity(large, threads=1))
    print(f"350 slots, 1,000 lexemes: {measured.bits_geometric_mean:.3f} bits; {seconds:.1f} CPU s")


def study() -> None:
    seconds, measured = cpu_seconds(lambda: complexity(list(FILES.values()), threads=1))
    summarize("cross-validated", seconds, measured.systems)
    print(tradeoff(measured, groups=BASELINE.select("system", "family", "genus"), threads=1).tests)
    resampled_coverage(measured.lexemes)
    for scheme in ("purple", "green"):
        points = DATA / "published" / "cotterell2019_figure2.tsv"
        tests = tradeoff(points, column=[f"i=i_{scheme}"], permutations=100_000, threads=1).tests
        print(f"published points, {scheme}:", tests.select("pos", "area", "p", "verdict").rows())


def interval(bits: Floats, further: Integers) -> tuple[float, float, float]:
    return ratio_of_sums(bits, further, missed_exception(bits, further))


def resampled_coverage(tested: pl.DataFrame) -> None:
    """How often the interval from a sample of a system's lexemes holds the figure for all of them."""
    rng = np.random.default_rng(0)
    for size in (30, 200, 1000):
        covered, reach = [], []
        for lexemes in tested.partition_by("system"):
            bits, further = lexemes["bits"].to_numpy(), lexemes["forms"].to_numpy() - 1
            samples = rng.integers(len(bits), size=(400, size))
            estimate, low, high = np.transpose([interval(bits[rows], further[rows]) for rows in samples])
            truth = bits.sum() / further.sum()
            covered.append(np.mean((low <= truth) & (truth <= high)))
            reach.append(np.median([low / estimate, high / estimate], axis=1))
        print(
            f"95% intervals from {size} lexemes cover {np.mean(covered):.1%}; least {min(covered):.1%}; "
            f"median ends {np.median(reach, axis=0).round(2)} times the estimate"
        )


def unseen(sizes: tuple[int, ...] = (30, 200)) -> None:
    """Cross-validate a few lexemes, and compare the interval with the same models' cost on 250 others.

    Unlike resampling, this includes the variation between training sets, folds and trees.
    """
    context, covered = Context(threads=1), {size: list[bool]() for size in sizes}
    for name, file in FILES.items():
        system = find_systems(read_paradigms(file, {}), name, context)[0]
        root = cheapest_slot(system.first_forms, system.alphabet)
        rng, further = context.rng(name), system.sizes - 1
        rooted = rng.permutation(np.flatnonzero(system.forms.filled[:, root]))
        for size in (size for size in sizes if len(rooted) > 2 * size):
            sample, others = np.split(rooted[: size + 250], [size])
            inside, outside = np.zeros(len(further)), 0.0
            splits = Plan(5, size).splits(sample, sample[:0], rng)
            for (training, test, _), new in zip(splits, np.array_split(others, 5), strict=True):
                split = Split(training, np.append(test, new))
                bits = held_out_bits(system, root, split, rng, context).sum(axis=1)
                inside[test], outside = bits[: len(test)], outside + bits[len(test) :].sum()
            _, low, high = interval(inside[sample], further[sample])
            covered[size].append(low <= outside / further[others].sum() <= high)
    for size, outcomes in covered.items():
        print(f"{size} lexemes: {sum(outcomes)} of {len(outcomes)} systems covered")


def lstm() -> None:
    for name in ("pus.N", "nob.N", "nav.N"):
        for options in ({"model": "rules"}, {"model": "lstm", "regime": "purple"}):
            seconds, result = cpu_seconds(
                lambda: complexity(FILES[name], split="fixed", root=ROOTS[name], threads=1, **options)  # noqa: B023
            )
            row = result.systems.select("training", "i_complexity", "i_low", "i_high", "bits_per_paradigm")
            print(name, options["model"], np.round(row.row(0), 3), f"{seconds:.1f} CPU s", flush=True)


def entropies() -> None:
    package = DATA / "paralex" / "vlexique"
    qumin = pl.read_csv(package / "qumin_4.0_entropies_8cells.csv").filter(measure="cond_entropy")
    cells = qumin["predictor"].unique().sort().to_list()
    both = entropy(package, cells=cells).pairs.join(qumin, on=["predictor", "predicted"])
    ours, theirs = both["entropy"].to_numpy(), both["value"].to_numpy()
    print(
        f"8 cells: mean {ours.mean():.4f}, Qumin {theirs.mean():.4f}, "
        f"r {np.corrcoef(ours, theirs)[0, 1]:.3f}, "
        f"mean difference {np.abs(ours - theirs).mean():.4f}, largest {np.abs(ours - theirs).max():.4f}"
    )
    for label, options in (("8 cells", ["--cells", ",".join(cells)]), ("51 cells", [])):
        with tempfile.TemporaryDirectory() as folder:
            for output in ([], ["--out", f"{folder}/out"]):
                command = [Path(sys.executable).with_name("brevilex"), "morphology", "entropy", package]
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                subprocess.run(
                    [*command, *options, *output, "--threads", "1"], check=True, capture_output=True
                )
                seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
                print(f"{label}, whole command{' with a report' * bool(output)}: {seconds:.1f} CPU s")


def reinflection() -> None:
    folder = DATA / "conll2017"
    for size in ("medium", "high"):
        accuracies = []
        for language in pl.read_csv(folder / "published_accuracy.tsv", separator="\t")["language"]:
            files = folder / f"{language}-train-{size}.xz", folder / f"{language}-uncovered-test.xz"
            seconds, result = cpu_seconds(lambda: inflect(*files, threads=1))  # noqa: B023
            accuracies.append((result.forms["form"] == result.forms["expected"]).sum() / len(result.forms))
            print(f"{language}, {size}: {accuracies[-1]:.1%}; {seconds:.1f} CPU s", flush=True)
        print(f"mean, {size}: {np.mean(accuracies):.2%}")


def main() -> None:
    pl.Config(tbl_cols=20, tbl_width_chars=200, float_precision=4, tbl_hide_column_data_types=True)
    parts = {
        "fixed": fixed,
        "entropy": entropies,
        "inflect": reinflection,
        "study": study,
        "lstm": lstm,
        "unseen": unseen,
    }
    for name in sys.argv[1:] or list(parts)[:3]:
        parts[name]()
    print(f"peak memory: {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
