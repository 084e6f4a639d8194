"""For each kind of finding: a planted case that it names first, at the line that causes it. Following
the advice saves about the share that was promised, and gives a healthy twin in which nothing is found."""

SOURCE = read(HERE).splitlines()

def planted(kind, app, m, ranks, cure = {}, options = {}, cured_options = None):
    """app(cured) gives the program without and with the advice; cure is what the advice changes in the machine."""
    sick = run(app(False), m, ranks, **dict({"ranks_per_node": 1}, **options))
    first = sick.findings()[0]
    equal(first.finding, kind)
    equal("# cause" in SOURCE[int(first.site.split(":")[-1]) - 1], True)
    equal(first.advice in str(sick), True)
    well = run(app(True), machine(m, **cure), ranks, **dict({"ranks_per_node": 1}, **(cured_options(sick) if cured_options else options)))
    equal(well.findings()["finding"], [])
    equal("finding" in str(well).replace("findings_test", ""), False)
    near(first.share, 1 - well.time / sick.time, 0.3)

def straggler(cured):
    def app(comm):
        for _ in range(5):
            comm.compute(2 * ms)
            comm.compute(125 * us if cured else 1 * ms if comm.rank == 3 else 0)  # cause
            comm.allreduce(8)

    return app

def straggler_in_turn(cured):
    def app(comm):
        for step in range(8):
            comm.compute(2 * ms)
            if cured or comm.rank == step:
                comm.compute(125 * us if cured else 1 * ms)  # cause
            comm.sendrecv((comm.rank + 1) % comm.size, 8, source = (comm.rank - 1) % comm.size)
            comm.barrier()

    return app

def straggler_that_exchanges(cured):
    """Its receive is late too, but its own send takes as long as that message does."""
    def app(comm):
        comm.compute(1125 * us if cured else 2 * ms if comm.rank == 3 else 1 * ms)  # cause
        comm.sendrecv((comm.rank + 1) % comm.size, 1 * MB, source = (comm.rank - 1) % comm.size)

    return app

def unattended(_cured):
    def app(comm):
        for _ in range(5):
            requests = [comm.irecv((comm.rank - 1) % comm.size), comm.isend((comm.rank + 1) % comm.size, 1 * MB)]
            comm.compute(2 * ms)  # cause
            comm.waitall(requests)

    return app

def unattended_collective(_cured):
    def app(comm):
        request = comm.iallreduce(40 * KB)
        comm.compute(300 * us)  # cause
        comm.wait(request)

    return app

def unattended_window(_cured):
    def app(comm):
        win = comm.win(1 * KiB)
        if comm.rank == 0:
            win.lock(1)
            win.put(1, 8)
            win.unlock(1)
        comm.compute(1 * ms)  # cause
        win.free()

    return app

def late_receive(cured):
    def app(comm):
        for _ in range(5):
            if comm.rank % 2 == 0:
                comm.send(comm.rank + 1, 200 * KB)
                comm.compute(5 * ms)
            else:
                request = comm.irecv(comm.rank - 1) if cured else None
                comm.compute(5 * ms)
                comm.wait(request) if cured else comm.recv(comm.rank - 1)  # cause
            comm.barrier()

    return app

def flood(cured):
    def app(comm):
        senders = list(range(1, comm.size)) * 8 if comm.rank == 0 else []
        requests = [comm.irecv(source) for source in senders if cured]
        for _ in range(8 if comm.rank else 0):
            comm.send(0, 8 * KB)  # cause
        comm.compute(3 * ms)
        comm.waitall(requests + [comm.irecv(source) for source in senders if not cured])

    return app

def backwards(cured):
    def app(comm):
        tags = range(300)
        requests = [comm.irecv(1 - comm.rank, tag = tag) for tag in (tags if cured else reversed(tags))]  # cause
        comm.barrier()
        comm.compute(1 * ms)
        comm.waitall(requests + [comm.isend(1 - comm.rank, 2 * KB, tag = tag) for tag in tags])

    return app

def just_over(_cured):
    def app(comm):
        for _ in range(20):
            comm.compute(5 * us)
            comm.sendrecv(1 - comm.rank, 1030, source = 1 - comm.rank)  # cause

    return app

def chatter(cured):
    def app(comm):
        for _ in range(3):
            comm.compute(100 * us)
            for _ in range(1 if cured else 200):
                comm.send(1 - comm.rank, 1600 if cured else 8)  # cause
            for _ in range(1 if cured else 200):
                comm.recv(1 - comm.rank)

    return app

def across(_cured):
    def app(comm):
        peer = (comm.rank + comm.size // 2) % comm.size
        comm.compute(1 * ms)
        comm.sendrecv(peer, 1 * MB, source = peer)  # cause

    return app

def incast(cured):
    def app(comm):
        if cured:
            requests = [comm.irecv((comm.rank - 1) % comm.size)]
        else:
            requests = [comm.irecv(source) for source in range(1, comm.size) if comm.rank == 0]
        comm.compute(1 * ms)
        if cured or comm.rank > 0:
            comm.send((comm.rank + 1) % comm.size if cured else 0, 1 * MB)  # cause
        comm.waitall(requests)

    return app

def locked(cured):
    def app(comm):
        win = comm.win(1 * KiB)
        win.lock(0, shared = cured)  # cause
        win.get(0, 8)
        win.flush(0)
        comm.compute(200 * us)
        win.unlock(0)
        win.free()

    return app

def linear_bcast(cured):
    def app(comm):
        for _ in range(3):
            comm.compute(100 * us)
            comm.bcast(8 * KB, algorithm = "scatter_allgather" if cured else "linear")  # cause
            comm.barrier()

    return app

def steps(_cured):
    def app(comm):
        for _ in range(50):
            comm.compute(200 * us)  # cause
            comm.barrier()

    return app

mapped = lambda r: {"placement": r.mapping(), "ranks_per_node": None}
library = machine(progress = "library")
case(planted, "imbalance", straggler, "slingshot", 8)
case(planted, "imbalance", straggler_in_turn, "xt5", 8)
case(planted, "imbalance", straggler_that_exchanges, "ideal", 8)
case(planted, "no progress", unattended, library, 4, {"progress": "thread"})
case(planted, "no progress", unattended, machine(cores_per_node = 8, node_bandwidth = 1 * GB), 4, {"progress": "thread"}, {"ranks_per_node": 4})
case(planted, "no progress", unattended_collective, machine(decision = {"allreduce": "recursive_doubling"}), 16, {"progress": "thread"})
case(planted, "no progress", unattended_window, machine(one_sided = "library"), 2, {"progress": "thread"})
case(planted, "late posting", late_receive, "ideal", 4)
case(planted, "flood of unexpected messages", flood, machine(copy_bandwidth = 1 * GB, match_cost = 20 * ns), 32)
case(planted, "long searches", backwards, machine(match_cost = 50 * ns, bandwidth = 10 * GB), 2)
case(planted, "just over the eager limit", just_over, machine(eager_limit = 1 * KiB), 2, {"eager_limit": 2 * KiB})
case(planted, "many small messages", chatter, "infiniband_hdr", 2)
case(planted, "hot link", across, machine(topology = mesh([16]), link_bandwidth = 1 * GB), 16, {}, {}, mapped)
case(planted, "contended lock", locked, "ideal", 8)
case(planted, "hot NIC", incast, "ideal", 16)
case(planted, "hot NIC", across, machine(cores_per_node = 8, node_bandwidth = 1 * GB), 16, {}, {"ranks_per_node": 8}, mapped)
case(planted, "poor algorithm", linear_bcast, "ideal", 32)
case(planted, "noise", steps, machine(noise = noise(1 * ms, 100 * us)), 16, {"noise": None})

def advises_adaptive_routing(topology):
    r = run(across(False), machine(topology = topology, nodes = 16, link_bandwidth = 100 * MB), 16)
    return "adaptive" in r.findings().filter(finding = "hot link")[0].advice

equal([advises_adaptive_routing(t) for t in [fat_tree(8, taper = 3), dragonfly(4, 4)]], [True, True])
equal([advises_adaptive_routing(t) for t in [fat_tree(8, taper = 3, routing = "adaptive"), dragonfly(4, 4, routing = "adaptive"), mesh([16])]], [False] * 3)

# Findings are of the run as it was, whatever has happened to the script's globals since, and whatever was recorded.
WORK = [1 * ms, 3 * ms]

def by_table(comm):
    comm.compute(WORK[comm.rank])

before, recorded = run(by_table, "ideal", 2), run(by_table, "ideal", 2, record = ["events"])
WORK[0] = 3 * ms
equal(before.findings(), recorded.findings())
near(before.findings()[0].share, 1 / 3)
equal([len(run(by_table, "ideal", 2).findings()), WORK], [0, [3 * ms, 3 * ms]])
equal(sweep(lambda ranks: len(run(straggler(False), "ideal", ranks).findings()), ranks = [2, 4])["value"], [0, 1])
equal(len(run(lambda comm: None, "ideal", 1).findings()), 0)

# A rank that died did less, which is no imbalance of the program's.
def even_work(comm):
    for _ in range(20):
        comm.compute(1 * ms)

equal(run(even_work, "myrinet", 8, faults = [kill_rank(3, at = 5 * ms)], on_failure = "hole").findings()["finding"], [])
