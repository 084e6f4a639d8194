"""Keller and Graham on the unexpected queue of GTC, LSMS and S3D: the data of each figure, and verdicts.

The queues that they measured were Open MPI's own, so the library makes progress here. full=True runs
their rank counts. They give no load imbalance, so it is a parameter.
"""

load("_claims.star", "claim", "conclude", "near", "percent", "series", "show")

FULL = param("full", False)
IMBALANCE = param("imbalance", 0.05)

# Coarser sharing of links makes the long messages quicker to simulate.
JAGUAR_PF, JAGUAR = [machine(name, progress = "library", link_quantum = 64 * KiB) for name in ("xt5", "jaguar")]

GTC_RANKS = [32, 128, 512, 2048, 8192] if FULL else [32, 128, 512]
LSMS_RANKS = [16, 128, 512, 1024, 2048, 4096] if FULL else [16, 64, 128, 256]
S3D_RANKS = [600, 4800, 18000] if FULL else [120, 600]
GTC_STEPS = 8

def gtc(ranks, m = JAGUAR_PF, seed = 1, steps = GTC_STEPS, **options):
    return run(apps.gtc(steps = steps, imbalance = IMBALANCE, **options), m, ranks, ranks_per_node = 4, seed = seed)

def lsms(ranks, m = JAGUAR_PF, **options):
    return run(apps.lsms(steps = 1, imbalance = IMBALANCE, **options), m, ranks, ranks_per_node = m.cores_per_node)

def s3d(ranks, m = JAGUAR_PF, ranks_per_node = 12, whole_step = False):
    # A collective's queue reaches its longest only over many steps, so those have few species and stages.
    sizes = {"steps": 1} if whole_step else {"steps": 20, "stages": 1, "species": 2}
    return run(apps.s3d(imbalance = IMBALANCE, **sizes), m, ranks, ranks_per_node = ranks_per_node)

def extremes(runs, statistic = "max_length"):
    return table(
        [{"ranks": ranks} | dict(analysis.extremes(result, statistic)) for ranks, result in runs.items()],
        units = {name: "seconds" for name in ("longest", "shortest", "mean") if statistic.endswith("time")},
    )

def lengths(result):
    return result.queues("unexpected")["max_length"]

def neighbour_correlation(values):
    mean = sum(values) / len(values)
    variance = sum([(value - mean) * (value - mean) for value in values])
    return sum([(a - mean) * (b - mean) for a, b in zip(values, values[1:])]) / variance if variance else 0.0

def share_at_four(result, traffic = "all"):
    return sum([row.fraction for row in analysis.distances(result, traffic = traffic) if row.distance == 4])

def humps(values):
    """Gives the lengths that at least 2% of ranks have, and that are more common than any within 5."""
    counts = {}
    for value in values:
        counts[value] = counts.get(value, 0) + 1
    return [v for v in sorted(counts) if counts[v] >= 0.02 * len(values) and counts[v] == max([counts.get(v + d, 0) for d in range(-5, 6)])]

def study_gtc():
    runs = {ranks: gtc(ranks) for ranks in GTC_RANKS}
    last, portals = runs[GTC_RANKS[-1]], machine(JAGUAR_PF, progress = "nic", decision = "mpich1")
    times = show(
        "Figure 2: GTC's time for a step with Open MPI's algorithms in the library, and MPICH's with Portals matching",
        [{"ranks": ranks, "open_mpi_time": gtc(ranks, steps = 1).time, "mpich_time": gtc(ranks, portals, steps = 1).time} for ranks in runs],
    )
    length = show("Figure 3: GTC's longest unexpected queue", extremes(runs))
    show("Figure 4: the same for the first ranks of %d" % GTC_RANKS[-1], analysis.over_ranks(last)[:16])
    show("Figures 4 and 9: its histogram", analysis.histogram(last))
    search = show("Figure 5: a rank's time searching it, in %d steps" % GTC_STEPS, extremes(runs, "search_time"))
    residence = show("Figure 5: the time that a rank's messages spend in it", extremes(runs, "residence_time"))
    show("Figure 12: a histogram of search time", analysis.histogram(last, "search_time"))

    def spread(**options):
        finishes = [gtc(GTC_RANKS[0], seed = seed, **options).time for seed in range(1, 6)]
        return (max(finishes) - min(finishes)) / min(finishes)

    quiet, writing = spread(), spread(output_every = 5)
    trend = analysis.growth(length["ranks"], length["longest"])
    correlation = neighbour_correlation(lengths(last))
    short = len([value for value in lengths(last) if value <= 5]) / GTC_RANKS[-1]
    rise = {column: search[-1][column] / search[0][column] for column in ("mean", "longest")}
    scale = GTC_RANKS[-1] / GTC_RANKS[0]
    no_cost = "the paper's search times include its tracing, and its run length is unknown; nothing was fitted"
    slower = times[-1].open_mpi_time / times[-1].mpich_time - 1
    return length, [
        claim(
            26,
            "E",
            "GTC's longest UMQ rises slowly with P (to 24 at 8,192 ranks)",
            length[-1].longest > length[0].longest and length[-1].longest / length[0].longest < math.sqrt(scale),
            "it is %s at %s ranks; the best fit is %s" % (series(length["longest"]), series(GTC_RANKS), trend.kind),
        ),
        claim(
            27,
            "E",
            "GTC's shortest maximum stays under 5, and most ranks have short queues",
            max(length["shortest"]) < 5 and short > 0.5,
            "it is %s; %s of ranks never hold more than 5" % (series(length["shortest"]), percent(short)),
        ),
        claim(
            28,
            "E/C",
            "GTC's neighbouring ranks have correlated UMQ lengths",
            abs(correlation) > 3 / math.sqrt(GTC_RANKS[-1]),
            fmt("the correlation with the next rank is %.2f, where chance gives ±%.2f", correlation, 1 / math.sqrt(GTC_RANKS[-1])),
        ),
        claim(
            29,
            "C",
            "GTC's mean search time grows 65 times for 256 times the ranks",
            near(math.log(rise["mean"]) / math.log(scale), math.log(65) / math.log(256), 0.25),
            fmt("it grows %.1f times for %.0f times the ranks", rise["mean"], scale),
            unless = no_cost,
        ),
        claim(
            30,
            "C",
            "GTC's longest search time grows 101 times for 256 times the ranks",
            near(math.log(rise["longest"]) / math.log(scale), math.log(101) / math.log(256), 0.25),
            fmt("it grows %.1f times for %.0f times the ranks", rise["longest"], scale),
            unless = no_cost,
        ),
        claim(
            31,
            "C",
            "GTC's least and greatest residence times rise with P",
            all([residence[-1][column] > residence[0][column] for column in ("shortest", "longest")]),
            "the least is %s ms, and the greatest %s ms" % tuple([series([t / ms for t in residence[column]]) for column in ("shortest", "longest")]),
            unless = "they depend on skew that the paper does not give",
        ),
        claim(
            32,
            "C",
            "GTC is about 2% slower on traced Open MPI than on Cray MPT",
            near(slower, 0.02, 0.5),
            fmt("Open MPI's algorithms and library progress change its time by %+.1f%%", 100 * slower),
            unless = "tracing has no cost here, and Cray's algorithms are not public",
        ),
        claim(
            33,
            "E",
            "GTC's periodic output randomises the results",
            writing > 5 * quiet,
            fmt("over five seeds the run time spreads by %.1f%% without output, and %.0f%% with the assumed random writes", 100 * quiet, 100 * writing),
        ),
    ]

def study_lsms():
    runs = {ranks: lsms(ranks) for ranks in LSMS_RANKS}
    last = runs[LSMS_RANKS[-1]]
    length = show("Figure 6: LSMS's longest unexpected queue on JaguarPF", extremes(runs))
    compared = [ranks for ranks in LSMS_RANKS if ranks <= 1024]
    jaguar = show("Figure 6: the same on Jaguar", extremes({ranks: lsms(ranks, JAGUAR) for ranks in compared}))
    control = show("The same without the fan-in of potentials to rank 0", extremes({ranks: lsms(ranks, write_potentials = False) for ranks in compared}))
    show("Figure 8: a histogram over %d ranks, without rank 0" % LSMS_RANKS[-1], analysis.histogram(lengths(last)[1:], bins = 20))
    searching = analysis.histogram(last.queues("unexpected")["search_time"][1:])
    show("Figure 11: the same of search time", [dict(row) for row in searching], low = "seconds", high = "seconds")

    def hypothesis(name, m = JAGUAR_PF, **options):
        return {"hypothesis": name} | {"humps_at_%d" % ranks: series(humps(lengths(lsms(ranks, m, **options)))) for ranks in LSMS_RANKS[1:3]}

    show("What moves LSMS's humps?", [
        hypothesis("as it is"),
        hypothesis("4 ranks a node", JAGUAR),
        hypothesis("flat collectives", machine(JAGUAR_PF, decision = {"allreduce": "basic_linear", "bcast": "basic_linear"})),
        hypothesis("no fan-in", write_potentials = False),
        hypothesis("a shorter cut-off", cutoff = 8),
    ])
    trend, found = analysis.growth(length["ranks"], length["longest"]), humps(lengths(last))
    times = [runs[ranks].time for ranks in compared]  # the paper gives times up to 1,024 ranks
    return length, [
        claim(
            34,
            "E",
            "LSMS's longest UMQ is linear in P",
            trend.kind == "linear",
            fmt("given the fan-in of today's source it is %s (%s, R² %.3f); without it, %s", series(length["longest"]), trend.kind, trend.quality, series(control["longest"])),
        ),
        claim(
            35,
            "E",
            "LSMS's curve is the same on Jaguar and JaguarPF",
            all([near(a, b, 0.1) for a, b in zip(jaguar["longest"], length["longest"])]),
            "on Jaguar it is " + series(jaguar["longest"]),
        ),
        claim(
            36,
            "E",
            "LSMS's time for an iteration is flat in P",
            near(max(times), min(times), 0.05),
            "it is %s s; the level is an input" % series(times),
        ),
        claim(
            37,
            "C",
            "LSMS's histogram has three humps, the first near P/10",
            len(found) == 3 and near(found[0], LSMS_RANKS[-1] / 10, 0.25),
            "at %d ranks the humps are at %s" % (LSMS_RANKS[-1], series(found)),
            unless = "only rank 0's queue grows with P; the others are bounded by their 112 neighbours, whatever the node size or collectives",
        ),
    ]

def study_s3d():
    runs = {ranks: s3d(ranks, whole_step = FULL) for ranks in S3D_RANKS}
    last = runs[S3D_RANKS[-1]]
    length = show("Figure 7: S3D's longest unexpected queue", extremes(runs))
    show("Figure 7: the same for the first ranks of %d" % S3D_RANKS[-1], analysis.over_ranks(last)[:16])
    show("Figure 10: a histogram of search time", analysis.histogram(last, "search_time"))
    show("Figure 13: distances between ranks above the mean", analysis.distances(last))

    def hypothesis(name, ranks_per_node = 12, **overrides):
        result = s3d(S3D_RANKS[0], machine(JAGUAR_PF, decision = overrides), ranks_per_node)
        return {"hypothesis": name} | {traffic: share_at_four(result, traffic) for traffic in ("all", "p2p", "collective")}

    tested = show(
        "What makes every fourth rank stand out? The share of distances that are 4, by traffic",
        [
            hypothesis("Open MPI 4.1's choices"),
            hypothesis("4 ranks a node", 4),
            hypothesis("1 rank a node", 1),
            hypothesis("recursive doubling", barrier = "recursive_doubling", allreduce = "recursive_doubling"),
            hypothesis("binomial trees", barrier = "tree", allreduce = "nonoverlapping", reduce = "binomial", bcast = "binomial"),
            hypothesis("radix-4 tree", allreduce = {"algorithm": "knomial", "fanout": 4}),
        ],
        all = "fraction",
        p2p = "fraction",
        collective = "fraction",
    )
    shares = [share_at_four(result) for result in runs.values()]
    nearest = max(tested, key = lambda row: row.collective)
    found = "with %s %s of the collective queue's are, since only a rank with two children can hear from the wrong one first; node boundaries give no such pattern" % (
        nearest.hypothesis,
        percent(nearest.collective),
    )
    return length, [
        claim(38, "C", "In S3D 98% of the distances between ranks above the mean are 4", shares[-1] > 0.9, "with Open MPI 4.1's algorithms %s are" % percent(shares[-1]), unless = found),
        claim(39, "C", "S3D shows that pattern at every scale", min(shares) > 0.9, "the share is " + ", ".join([percent(s) for s in shares]), unless = "as for claim 38"),
    ]

studies = {"GTC": study_gtc(), "LSMS": study_lsms(), "S3D": study_s3d()}
on_root = {name: [row.longest_rank == 0 for row in length] for name, (length, _) in studies.items() if name != "S3D"}  # it has no rooted call
everywhere = [held for cases in on_root.values() for held in cases]

conclude([claim(
    25,
    "E",
    "Rank 0, the root of the collectives, nearly always has the longest UMQ",
    len([held for held in everywhere if held]) >= 0.8 * len(everywhere),
    "it does in " + ", ".join(["%d of %d runs of %s" % (len([held for held in cases if held]), len(cases), name) for name, cases in on_root.items()]),
    unless = "GTC's rings and domains have roots of their own, and among thousands of them one beats rank 0 in a short run",
)] + [c for _, claims in studies.values() for c in claims])
