"""at, message_log, why, until and on_error, on runs whose times follow from the model."""

L, EVENTS = 1 * us, ["events"]

def late(comm):
    if comm.rank == 0:
        comm.send(1, 1000, tag = 7)
        comm.send(1, 1 * MB, tag = 8)
    else:
        comm.compute(2 * ms)
        comm.recv(0, tag = 8)
        comm.recv(0, tag = 7)
    return comm.rank

def causes(r, id):
    return {row.cause: round(row.time / ns) for row in r.why(id)}

r = run(late, "ideal", 2, record = EVENTS)
equal([list(r.at(1 * ms).ranks[name]) for name in ["state", "call", "unexpected"]], [["waiting", "compute"], ["send", "compute"], [0, 2]])
equal([(row.source, row.tag, row.size, row.id) for row in r.at(1 * ms).unexpected(1)], [(0, 7, 1000, 0), (0, 8, 1 * MB, 1)])
near(r.at(1 * ms).unexpected(1)[0].since, L + 1 * us)
equal([r.at(t).in_flight()["part"] for t in [L / 2, 1 * ms, 2.5 * ms, r.time]], [["whole", "header"], [], ["data"], []])
equal(r.at(r.time).ranks["state"], ["finished"] * 2)
equal(r.message_log()["protocol"], ["short", "rendezvous"])
near(r.message_log()[1].completed, 2 * ms + 2 * L + 1 * ms)
equal(causes(r, 0), {"bandwidth": 1000, "latency": 1000, "late_receiver": 3000000})
equal([causes(r, 1)[cause] for cause in ["bandwidth", "late_receiver"]], [1000000, 1998000])
fails(lambda: r.why(2), "has 2 messages")
fails(lambda: r.at(0).posted(2), "ranks are 0 to 1")
fails(lambda: run(late, "ideal", 2).at(0), r'record = \["events"\]')

def overlapped(comm):
    request = comm.isend(1, 1 * MB) if comm.rank == 0 else comm.irecv()
    comm.compute(2 * ms)
    comm.wait(request)

# Without progress the header lies unread. Eager data waits for nothing.
r = run(overlapped, machine(progress = "library"), 2, record = EVENTS)
equal([r.at(1 * ms).unread()["id"], r.at(1 * ms).posted(1)["source"], len(r.at(1 * ms).unexpected(1))], [[0], [ANY_SOURCE], 0])
equal(causes(r, 0), {"latency": 3000, "progress": 1999000, "bandwidth": 1000000})
equal(causes(run(overlapped, machine(long_protocol = "eager"), 2, record = EVENTS), 0), {"bandwidth": 1000000, "latency": 1000})

# until
part = run(late, "ideal", 2, until = 1 * ms, record = EVENTS)
equal([part.time, part.finished, part.error, part.returns], [1 * ms, False, None, [None, None]])
equal([part.ranks["compute"], part.ranks["wait"]], [[0, 1 * ms], [1 * ms, 0]])
equal([part.at(part.time).ranks["state"], part.message_log()["matched"]], [["waiting", "compute"], [None, None]])
equal(causes(part, 0)["late_receiver"], 998000)
fails(lambda: part.at(2 * ms), "stopped at 1 ms")
equal(run(late, "ideal", 2, until = 1).finished, True)
midway = run(lambda comm: comm.recv(0) if comm.rank else comm.send(1, 1 * GB), "ideal", 2, until = 1 * ms, record = EVENTS)
equal([(row.cause, row.time) for row in midway.critical_path()], [("unfinished", 1 * ms)])

def waited(r):
    """Gives the microseconds of waiting by cause."""
    sums = {}
    for row in r.waits():
        sums[row.cause] = sums.get(row.cause, 0) + row.time / us
    return {cause: round(sums[cause]) for cause in sums if round(sums[cause])}

def stopped(app, ranks = 2, **changes):
    return waited(run(app, machine(**changes), ranks, ranks_per_node = 1, until = 1 * ms))

def after(delays, call):
    def app(comm):
        comm.compute(delays[comm.rank] * us)
        call(comm)
    return app

def a_stop_books_moving_data_as_transfer():
    one_gb = lambda comm: comm.recv(0) if comm.rank else comm.send(1, 1 * GB)
    equal(waited(midway), {"transfer": 2000})
    equal(stopped(after([300, 0], one_gb)), {"late_sender": 300, "transfer": 1400})
    equal(stopped(after([0, 300], one_gb)), {"late_receiver": 300, "transfer": 1400})
    equal(stopped(after([0, 5000], one_gb)), {"late_receiver": 1000})
    equal(stopped(after([5000, 0], one_gb)), {"late_sender": 1000})

    # Here even the envelope is still on its way.
    equal(stopped(after([300, 0], one_gb), latency = 5 * ms), {"late_sender": 300, "transfer": 1400})
    equal(stopped(after([300, 0], lambda comm: comm.recv() if comm.rank else comm.send(1, 8)), latency = 5 * ms), {"late_sender": 300, "transfer": 700})
    equal(stopped(lambda comm: comm.recv(0, tag = 1) if comm.rank else comm.send(1, 8), latency = 5 * ms), {"late_sender": 1000})

def a_stop_books_a_busy_receiver_as_no_progress():
    def app(comm):
        request = comm.irecv(0) if comm.rank else comm.isend(1, 1 * MB)
        comm.compute(comm.rank * 5 * ms)
        comm.wait(request)
    equal(stopped(app, progress = "library"), {"transfer": 1, "no_progress": 999})

def a_stop_books_a_collective_by_its_last_entry():
    equal(stopped(after([0, 100, 400], lambda comm: comm.allreduce(3 * GB, algorithm = "ring")), 3), {"imbalance": 400 + 300, "transfer": 3 * 600})
    equal(stopped(after([0, 100, 5000], lambda comm: comm.barrier()), 3), {"imbalance": 1000 + 900})
    equal(stopped(after([200] + [0] * 6, lambda comm: comm.bcast(1 * GB, algorithm = "binomial")), 7), {"imbalance": 6 * 200, "transfer": 7 * 800})

def a_stop_books_accesses_and_locks():
    def put(comm, all = False, busy = 0):
        win = comm.win(1 * GB)
        comm.compute(100 * us - comm.now())
        if all:
            win.lock_all()
        if comm.rank == 0:
            comm.compute(busy)
        elif all:
            win.put(0, 1 * GB)
            win.flush(0)
        else:
            win.lock(0)
            win.put(0, 1 * GB)
            win.unlock(0)
    def since_start(ranks, app, **changes):
        waits = run(app, machine(**changes), ranks, ranks_per_node = 1, until = 1 * ms).waits()
        return {(row.call, row.cause): round(row.time / us) for row in waits if row.time > 50 * us}
    equal(since_start(2, lambda comm: put(comm, True, 5 * ms)), {("flush", "transfer"): 900})
    equal(since_start(3, put), {("unlock", "transfer"): 898, ("lock", "lock"): 900})
    equal(since_start(2, lambda comm: put(comm, False, 5 * ms), one_sided = "library"), {("lock", "no_progress"): 899})

def a_stop_books_kernels_by_their_last_start():
    def app(comm, delay, launch):
        stream = comm.stream()
        comm.compute(comm.rank * delay)
        launch(comm, stream)
        stream.synchronize()
    for launch in [lambda comm, s: s.allreduce(8 * GiB), lambda comm, s: s.send(0, 8 * GiB) if comm.rank else s.recv(1), lambda comm, s: s.recv(0) if comm.rank else s.send(1, 8 * GiB)]:
        gpus = machine("dgx_a100", launch_overhead = 0)
        equal(waited(run(lambda comm: app(comm, 300 * us, launch), gpus, 2, until = 1 * ms)), {"imbalance": 300, "transfer": 1400})
        equal(waited(run(lambda comm: app(comm, 5 * ms, launch), gpus, 2, until = 1 * ms)), {"imbalance": 1000})

case(a_stop_books_moving_data_as_transfer)
case(a_stop_books_a_busy_receiver_as_no_progress)
case(a_stop_books_a_collective_by_its_last_entry)
case(a_stop_books_accesses_and_locks)
case(a_stop_books_kernels_by_their_last_start)

def endless(comm):
    while True:
        comm.compute(10 * us)
        comm.barrier()

equal(run(endless, "ideal", 4, until = 1 * ms).time, 1 * ms)

# on_error
def wrong_tag(comm):
    if comm.rank == 0:
        comm.send(1, 8, tag = 1)
    else:
        comm.recv(0, tag = 2)

stuck = run(wrong_tag, "ideal", 2, on_error = "keep", record = EVENTS)
end = stuck.at(stuck.time)
equal([stuck.error.startswith("deadlock"), "deadlock" in str(stuck), stuck.finished], [True, True, False])
equal([end.ranks["state"], end.posted(1)["tag"], end.unexpected(1)["tag"]], [["finished", "waiting"], [2], [1]])
fails(lambda: run(wrong_tag, "ideal", 2, until = 1), "deadlock")
fails(lambda: run(lambda comm: fail("a slip"), "ideal", 2, on_error = "keep"), "a slip")
fails(lambda: run(late, "ideal", 2, on_error = "kepe"), "keep")

def spinning(comm):
    request = comm.irecv()
    while not comm.test(request):
        pass

equal(run(spinning, "ideal", 2, on_error = "keep").time < 1, True)

def fan_in(comm):
    if comm.rank == 0:
        comm.compute(1 * ms)
        for _ in range(1, comm.size):
            comm.recv()
    else:
        comm.compute(comm.rank * 10 * us)
        comm.send(0, 8)

def point(entries):
    r = run(fan_in, machine(nic_entries = entries, on_overflow = "abort"), 9, on_error = "keep", record = EVENTS)
    return {"fits": r.error == None, "held": len(r.at(r.time).unexpected(0))}

sized = sweep(point, entries = [2, 7, 8])
equal([sized["fits"], sized["held"]], [[False, False, True], [3, 8, 0]])
