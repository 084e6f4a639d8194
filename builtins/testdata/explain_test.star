"""compare, what_if, traces and plots, on runs whose times follow from the model."""

L, SIZE, WORK = 1 * us, 1 * MB, 2 * ms
TRANSFER = SIZE / GB

def exchange(comm):
    comm.phase("<b>")
    request = comm.isend(1, SIZE) if comm.rank == 0 else comm.irecv(0)
    comm.compute(WORK)
    comm.wait(request)

library = machine("ideal", progress = "library")
slow = run(exchange, library, 2, record = ["events", "traffic"])
levers = what_if(exchange, library, 2)
by_change = {row.change: row for row in levers}

# Progress hides the whole transfer, and twice the bandwidth saves half of it.
equal(levers[0].time, WORK)
equal([by_change['progress = "nic"'].time, by_change['progress = "nic"'].verdict], [WORK, "faster"])
near(by_change["bandwidth * 2"].saved, TRANSFER / 2)
equal(by_change["latency / 2"].time, run(exchange, machine(library, latency = L / 2), 2).time)
equal(by_change['matcher = "hash"'].verdict, "no change")
equal(levers["time"], sorted(levers["time"]))
equal("MPIR_CVAR_ASYNC_PROGRESS" in by_change['progress = "thread"'].confirm, True)

# With random imbalance, the times lie far apart, but each seed saves the same half of a latency.
def uneven(comm):
    comm.compute(comm.random() * ms)
    comm.barrier()

latency = what_if(uneven, machine(latency = 100 * us), 2, seeds = 3).filter(lever = "latency")[0]
equal([latency.verdict, latency.spread < 1 * ns], ["faster", True])
near(latency.saved, 50 * us)
equal(what_if(uneven, "ideal", 2, seeds = 3).filter(lever = "latency")[0].verdict, "no change")

# A lever that wins on some seeds and loses on others is noise. Student's t for 5 values is 2.776.
def random_partner(comm):
    peer = comm.bcast(8, data = 1 if comm.random() < 0.5 else 2)
    if comm.rank in (0, peer):
        comm.sendrecv(peer - comm.rank, 1 * MB, source = peer - comm.rank)

pairs = machine(cores_per_node = 2, node_bandwidth = 10 * GB)
savings = [run(random_partner, pairs, 4, seed = seed).time - run(random_partner, pairs, 4, seed = seed, placement = "cyclic").time for seed in range(1, 6)]
cyclic = what_if(random_partner, pairs, 4).filter(change = 'placement = "cyclic"')[0]
equal([min(savings) < 0, max(savings) > 0, cyclic.verdict], [True, True, "indistinguishable"])
near(cyclic.saved, sum(savings) / 5)
near(cyclic.spread, 2.776 * math.sqrt(sum([(s - cyclic.saved) * (s - cyclic.saved) for s in savings]) / 4 / 5), 1e-3)

# Sends that rely on buffering deadlock under a lower eager limit.
def unsafe(comm):
    comm.send(1 - comm.rank, 32 * KiB)
    comm.recv()

equal(what_if(unsafe, machine("ideal"), 2).filter(verdict = "fails")["change"], ["eager_limit = 16 KiB"])
fails(lambda: what_if(lambda comm: comm.recv(), machine("ideal"), 2), "deadlock")

both = compare(slow, fast = run(exchange, machine("ideal"), 2))
equal([both["run"], both["progress"], "latency" in both], [["run 1", "fast"], ["library", "nic"], False])
near(both[1].speedup, slow.time / WORK)
equal(compare(slow, run(exchange, library, 2, faults = [slow_nic(0, at = 0)]))["faults"], [None, "slow_nic; abort"])
fails(lambda: compare(slow, 1), "run 2: got int")

# Long values do not widen the print, and decisions that differ are shown even if they count alike.
def overridden(bcast):
    decision = {"bcast": bcast, "reduce": "chain", "allreduce": "ring", "barrier": "tree", "scan": "linear"}
    return run(exchange, machine(decision = decision, gap = [(size, size * ns) for size in range(len(bcast), 50)]), 2)

wide = compare(overridden("chain"), overridden("binomial"))
equal(wide["decision"], ["5 rules; otherwise simple"] * 2)
equal(wide["gap"][0].count("("), 45)
equal(max([len(list(line.codepoints())) for line in str(wide).splitlines()]) <= 100, True)

slow.save_trace("trace.json")
trace = json.decode(read("trace.json"))
equal(trace["otherData"]["version"], 1)

def events(**fields):
    return [e for e in trace["traceEvents"] if all([e.get(key) == value for key, value in fields.items()])]

equal([e["dur"] for e in events(name = "compute")], [2000, 2000])
equal(len(events(name = "<b>", cat = "phase")), 2)
(sent,), (received,) = events(ph = "s"), events(ph = "f")
equal([sent["id"], sent["ts"], sent["pid"] + 1], [received["id"], 0, received["pid"]])
near(received["ts"] * us, slow.time)
equal([e["args"]["length"] for e in events(name = "posted queue", pid = received["pid"])], [0, 1, 0])
equal(events(name = "ranks")[0]["args"]["compute"], 2)

unrecorded = run(exchange, library, 2)
for method in [unrecorded.report, unrecorded.save_trace, unrecorded.plot_timeline]:
    fails(lambda: method("out.svg"), r'record = \["events"\]')
fails(unrecorded.plot_traffic, r'record = \["traffic"\]')

# Two thirds of the timeline is compute, and the rest waiting.
lane = [line for line in str(slow.plot_timeline()).splitlines() if line.startswith("1 ")][0]
near(lane.count("█") / (lane.count("█") + lane.count("░")), WORK / slow.time, 0.03)
equal(str(slow.plot_traffic()).splitlines()[2:4], ["0 │ ·██", "1 │ · ·"])

squares = table({"x": [1, 2, 4, None], "y": [1, 4, 16, 0], "name": ["<a>", "b", "c", "d"]})
bars = [line.count("█") for line in str(plot(squares, "name", "y")).splitlines()[1:]]
equal([bars[2] // 16, bars[2] // 4, 0], [bars[0], bars[1], bars[3]])
equal([line.split(" ")[-1] for line in str(histogram(table({"n": [1, 1, 2, 4]}), "n")).splitlines()[1:]], ["2", "1", "0", "1"])
plot(squares, "name", "y", save = "bars.svg")
equal("&lt;a&gt;" in read("bars.svg"), True)
fails(lambda: plot(squares, "x", "name"), "does not hold numbers")
fails(lambda: plot(squares, "x", "y", save = "p.gif"), "end it in .svg, .png or .pdf")
fails(lambda: plot(squares[3:], "y", "y", logy = True), "nothing to draw")

fails(lambda: plot(table({"name": ["a"], "y": [1]}), "name", "y", kind = "line"), 'only with kind = "bars"')

# Perfetto rounds a slice's start and its length to nanoseconds, each alone. Slices of a track must not overlap then.
run(apps.lammps(steps = 2), machine("xt5"), 8, record = ["events"]).save_trace("trace.json")
trace, track_ends = json.decode(read("trace.json")), {}
for event in events(ph = "X"):
    if event["name"] not in ["send", "receive"]:
        start = round(event["ts"] * 1000)
        equal(start >= track_ends.get(event["tid"], 0), True)
        track_ends[event["tid"]] = start + round(event["dur"] * 1000)
equal(len(track_ends) >= 8, True)
