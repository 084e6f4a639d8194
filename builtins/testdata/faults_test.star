"""Simulated faults, and the four responses to them."""

load("_mpi.star", "B", "L", "by_rank", "every_setting", "ideal", "one_message")

DELAY = 100 * us

def surviving(response, *faults, **options):
    return dict(faults = list(faults), on_failure = response, detection_delay = DELAY, **options)

def steps(comm):
    """Ten sums of the living ranks, each repeated until it succeeds everywhere."""
    done, total = 0, None
    while done < 10:
        comm.compute(1 * ms)
        total = comm.allreduce(8, data = 1)
        done += 1
        while comm.failed():
            comm = comm.recover()
            done = comm.allreduce(8, data = done - 1, op = "max")
    return comm.rank, comm.size, total, comm.failed_ranks(), comm.respawns

KILL = kill_rank(1, at = 4.5 * ms)
fails(lambda: run(steps, ideal(), ranks = 4, faults = [KILL]), "at 4.5 ms: rank 1 was killed .* aborts")
for setting in every_setting():
    for executor in ["host", "bypass", "nic"]:
        outcome = lambda response, **options: run(steps, ideal(collectives = executor, **setting), ranks = 4, **surviving(response, KILL, **options))
        equal(outcome("shrink").returns, [(0, 3, 3, [], 0), None, (1, 3, 3, [], 0), (2, 3, 3, [], 0)])
        equal(outcome("hole").returns, [(0, 4, 3, [1], 0), None, (2, 4, 3, [1], 0), (3, 4, 3, [1], 0)])
        r = outcome("respawn", restart_delay = 20 * ms)
        equal(r.returns, [(rank, 4, 4, [], 1 if rank == 1 else 0) for rank in range(4)])

        # The new rank works one step before it notices, and the fifth step is done again.
        near(r.time, 4.5 * ms + DELAY + 20 * ms + 1 * ms + 6 * ms, 0.002)

r = run(steps, ideal(), ranks = 4, **surviving("shrink", KILL))
equal((r.ranks[1].finish, r.faults()[0].killed), (4.5e-3, 1))
near(r.ranks[1].compute + r.ranks[1].wait, 4.5 * ms)
near(r.faults()[0].detected, 4.5 * ms + DELAY)
equal(run(steps, ideal(cores_per_node = 2), ranks = 6, ranks_per_node = 2, **surviving("hole", kill_node(1, at = 1 * ms))).returns[5], (5, 6, 4, [2, 3], 0))

# Survivors learn after the delay, through the status of whatever waits for the dead rank.
idle = lambda comm: comm.compute(1)
for waiting in [
    lambda comm: comm.recv(1),
    lambda comm: comm.recv(),
    lambda comm: comm.probe(1),
    lambda comm: comm.wait(comm.isend(1, 1 * MB)),
    lambda comm: comm.wait(comm.ibarrier()),
]:
    r = by_rank(lambda comm: (comm.failed(), waiting(comm).failed, comm.now(), comm.failed_ranks(), comm.recv(1).failed), idle, **surviving("hole", KILL))
    equal(r.returns[0][:2] + r.returns[0][3:], (False, True, [1], True))
    near(r.returns[0][2], 4.5 * ms + DELAY)

# Living ranks go on talking to each other.
r = by_rank(lambda comm: comm.recv(2).data, idle, lambda comm: [comm.compute(1), comm.send(0, 1 * MB, data = "late")], **surviving("hole", KILL))
equal(r.returns[0], "late")

# What a dead rank had sent is delivered or cancelled, and counted either way. Long data dies with it.
def last_words(comm):
    comm.waitall([comm.isend(0, size) for size in [8, 8, 1 * MB]])

def listener(comm):
    comm.compute(1)
    return [comm.recv(1).failed for _ in range(3)]

for progress in ["library", "nic"]:
    for in_flight, failures, delivered in [("deliver", [False, False, True], 2), ("cancel", [True] * 3, 0)]:
        r = by_rank(listener, last_words, on = ideal(progress = progress), **surviving("hole", KILL, in_flight = in_flight))
        equal((r.returns[0], r.faults()[0].delivered, r.faults()[0].cancelled, r.cancelled), (failures, delivered, 3 - delivered, 3 - delivered))

# Collectives pass holes by.
def with_holes(comm):
    comm.barrier()
    comm = comm.recover().dup()
    return comm.allgatherv([8, 16, 24, 32], data = comm.rank), comm.scan(8, data = 1), comm.bcast(8, root = 3, data = comm.rank), comm.bcast(8)

equal(run(lambda comm: with_holes(comm) if comm.rank else comm.compute(1), ideal(), ranks = 4, **surviving("hole", kill_rank(0, at = 0))).returns[2], ([None, 1, 2, 3], 2, 3, None))

# Slowdowns.
near(one_message(ideal(), 1 * MB, faults = [slow_nic(0, at = 0, factor = 4)]).time, 3 * L + 4 * ms)
near(one_message(ideal(), 1 * MB, faults = [slow_nic(1, at = 0, factor = 4)]).time, 3 * L + 4 * ms)
near(one_message(ideal(), 1 * MB, late = 1, faults = [slow_nic(0, at = 0, duration = 0.5)]).time, 1 + 2 * L + 1 * ms)
line = ideal(topology = mesh([2]), link_bandwidth = B)
link = one_message(line, 1 * MB).links()[0].link
near(one_message(line, 1 * MB, faults = [slow_link(link, at = 500 * us, factor = 3)]).time, 2 * ms, 0.02)

# They reach transfers under way. Where they overlap, on one target or along one route, the worst counts.
def slowed(*faults, **changes):
    return one_message(ideal(**changes), 100 * MB, faults = list(faults)).time

for node in [0, 1]:
    near(slowed(slow_nic(node, at = 0, duration = 1 * ms)), 100.9 * ms, 1e-4)
    near(slowed(slow_nic(node, at = 1 * ms)), 991 * ms, 1e-4)
    near(slowed(slow_nic(0, at = 0), slow_nic(node, at = 1 * ms, duration = 1 * ms, factor = 2)), 1, 1e-4)
for contention in [True, False]:
    link_only = dict(topology = mesh([2]), link_bandwidth = 1 * GB, contention = contention)
    near(slowed(slow_link(at = 0), **link_only), 1, 1e-4)
    near(slowed(slow_link(at = 1 * ms), **link_only), 991 * ms, 1e-4)
    near(slowed(slow_link(at = 0), slow_link(at = 1 * ms, duration = 1 * ms), **link_only), 1, 1e-4)

# Slow for a share 1 - exp(-rate × duration) of the time, a NIC works at a tenth of its rate.
near(slowed(slow_nic(0, rate = 1e4, duration = 100 * us)), 0.1 / (0.1 + 0.9 * math.exp(-1)), 0.05)
equal(len(warnings(lambda: slowed(slow_link(at = 0), topology = mesh([2]), nodes_per_router = 2, link_bandwidth = 1 * GB))), 1)
fails(lambda: one_message(ideal(), 8, faults = [slow_link(at = 0)]), "flat")
fails(lambda: one_message(line, 8, faults = [slow_link("x", at = 100)]), '"x"')
fails(lambda: one_message(ideal(), 8, faults = [kill_rank(2, at = 0)]), "ranks are 0 to 1")
fails(lambda: kill_rank(1), "give at=")

# A rate gives a seeded Poisson process.
def times(seed):
    return run(lambda comm: comm.compute(1), ideal(), ranks = 4, seed = seed, faults = [slow_nic(rate = 2000, duration = 1 * us)]).faults()

near(len(times(1)), 2000, 0.07)
equal((times(1)["time"] == times(1)["time"], times(1)["time"] == times(2)["time"], sorted(set(times(1)["target"]))), (True, False, [0, 1, 2, 3]))

# Whenever and whomever faults strike, nothing hangs, and the books balance.
def busy(comm):
    for step in range(12):
        right, left = (comm.rank + 1) % comm.size, (comm.rank - 1) % comm.size
        requests = [comm.irecv(left), comm.isend(right, [8, 100 * KiB][step % 2]), comm.iallreduce([8, 200 * KiB][step % 2])]
        comm.compute(100 * us * comm.random())
        comm.waitall(requests)
        comm.split(comm.rank % 2).alltoall(64)
        comm.barrier()
        if comm.failed():
            break
    while comm.failed():
        comm = comm.recover()
        comm.alltoall(100 * KiB)

SETTINGS = every_setting()
struck = 0
for seed in range(150):
    m = ideal(cores_per_node = 2, collectives = ["host", "bypass", "nic"][seed % 3], send_overhead = 1 * us, match_cost = 20 * ns, **SETTINGS[seed % 11])
    faults = [kill_rank(rate = 600), kill_node(rate = 200)]
    response = ["shrink", "hole", "respawn"][seed // 3 % 3]
    r = run(busy, m, ranks = 7, ranks_per_node = 1 + seed % 2, seed = seed, record = ["events"], **surviving(response, in_flight = ["deliver", "cancel"][seed // 9 % 2], *faults))
    struck += len(r.faults())
    near(sum(r.critical_path()["time"]), r.time)
    equal(min(r.ranks["compute"] + r.ranks["overhead"] + r.ranks["wait"]) >= 0, True)
equal(struck > 150, True)

def faults_take_host_names():
    m = machine(topology = graph([("a", "b")], {"a": "n[04-05]", "b": "n[06-08]"}))

    def survivors(fault):
        return run(lambda comm: comm.compute(1 * ms) or comm.now(), m, 4, placement = "n[05-08]", faults = [fault], on_failure = "shrink").returns

    equal(survivors(kill_node("n05", at = 1 * us)), [None, 1 * ms, 1 * ms, 1 * ms])
    equal(survivors(kill_node("n[06,08]", at = 1 * us)), [1 * ms, None, 1 * ms, None])
    equal(str(kill_node("n[06,08]", at = 0)), 'kill_node("n06,n08", at=0)')
    fails(lambda: survivors(kill_node("n04", at = 0)), 'kill_node names the host "n04", which the job does not use')
    fails(lambda: survivors(slow_nic("n99", at = 0)), 'slow_nic: unknown host "n99"')
    fails(lambda: run(lambda comm: None, "ideal", 2, faults = [kill_node("n05", at = 0)]), "have only numbers")

    # 1 MB at a quarter of 1 GB/s.
    slowed = run(lambda comm: comm.recv(0) if comm.rank else comm.send(1, 1 * MB), m, 2, placement = "n[07-08]", faults = [slow_nic("n07", at = 0, factor = 4)])
    near(slowed.time, 4 * ms, 0.01)

case(faults_take_host_names)
