"""GPUs, streams and NCCL, against formulas."""

NODE = machine("ideal", gpus = 4, nics = 4, gpu_bandwidth = 100 * GB, gpu_latency = 1 * us, bandwidth = 10 * GB, latency = 2 * us)

def on_stream(work, m = NODE, ranks = 4, **options):
    return run(lambda comm: work(comm, comm.stream()), m, ranks, **options)

def allreduce_time(m, ranks, size, **method):
    return on_stream(lambda comm, s: s.allreduce(size, **method), m, ranks).time

def streams_run_in_order_beside_the_host_and_each_other():
    def app(comm, s):
        other = comm.stream()
        s.compute(3 * ms)
        s.compute(2 * ms)
        other.compute(4 * ms)
        launched = comm.now()
        comm.compute(1 * ms)
        other.synchronize()
        first = comm.now()
        s.synchronize()
        return launched, first, comm.now()

    for got, want in zip(on_stream(app, machine(NODE, launch_overhead = 10 * us), 1).returns[0], [30 * us, 4.03 * ms, 5.01 * ms]):
        near(got, want)

def events_order_streams():
    def app(comm, s):
        other = comm.stream()
        s.compute(3 * ms)
        done = s.record()
        s.compute(10 * ms)
        other.compute(1 * ms)
        other.wait(done)
        other.compute(2 * ms)
        done.synchronize()
        first = comm.now()
        other.synchronize()
        return first, comm.now()

    r = on_stream(app, ranks = 1)
    near(r.returns[0][0], 3 * ms)
    near(r.returns[0][1], 5 * ms)
    near(r.time, 13 * ms)  # a rank's end waits for its streams

def a_short_ring_takes_a_hop_for_each_step(ranks, per_node, hop):
    m = machine(NODE, gpus = per_node, nics = 1)
    near(allreduce_time(m, ranks, ranks * KiB, algorithm = "ring", protocol = "simple", channels = 1), 2 * (ranks - 1) * hop, 0.01)

def a_ring_reaches_its_slowest_link(ranks, rate, changes):
    for collective in ["allreduce", "allgather", "reduce_scatter", "bcast", "reduce"]:
        near(bench.nccl(machine(NODE, **changes), collective, ranks, [4 * GiB], algorithm = "ring", protocol = "simple")[0].busbw, rate, 0.03)

def a_ring_reaches_a_slow_link_between_routers():
    m = machine(NODE, gpus = 1, nics = 1, topology = torus([16]), link_bandwidth = 2 * GB)
    near(bench.nccl(m, "allreduce", 16, [1 * GiB], algorithm = "ring", protocol = "simple")[0].busbw, 2 * GB, 0.02)

def flags_take_their_share_of_the_links():
    for protocol, share in [("LL", 1 / 2), ("LL128", 15 / 16)]:
        near(bench.nccl(NODE, "allreduce", 4, [1 * GiB], algorithm = "ring", protocol = protocol)[0].busbw, share * 100 * GB, 0.06)

def a_trees_latency_grows_with_the_logarithm_of_the_nodes():
    for levels in range(1, 8):
        near(allreduce_time(machine(NODE, gpus = 1, nics = 1), 1 << levels, 4, algorithm = "tree"), 2 * levels * 2 * us, 0.01)

def two_trees_carry_half_each():
    near(allreduce_time(machine(NODE, gpus = 1, nics = 1), 16, 1 * GiB, algorithm = "tree", protocol = "simple"), 2 * GiB / (10 * GB), 0.05)

def a_chain_fills_chunk_by_chunk():
    m, chunk = machine(NODE, gpus = 1, nics = 1), 512 * KiB / (10 * GB)
    r = on_stream(lambda comm, s: s.bcast(32 * MiB, protocol = "simple", channels = 1), m, 16)
    near(r.time, 2 * us + 15 * (2 * us + chunk) + 63 * chunk, 0.002)  # the root first waits for room

def switches_halve_the_traffic():
    star = machine(NODE, gpus = 8, gpu_switch_reduces = True)
    near(allreduce_time(star, 8, 1 * GiB, algorithm = "nvls"), 9 / 8 * GiB / (0.85 * 100 * GB), 0.02)
    m = machine(NODE, gpus = 1, nics = 1, topology = fat_tree(8), collectives = "switch", switch_streaming = True)
    near(allreduce_time(m, 16, 1 * GiB, algorithm = "collnet"), 1 * GiB / (10 * GB), 0.02)
    equal(on_stream(lambda comm, s: s.allreduce(1 * GiB), m, 16).methods()["algorithm"], ["collnet"])

def a_late_rank_delays_all(algorithm):
    def app(comm, s):
        s.compute(50 * ms if comm.rank == 5 else 0)
        s.allreduce(64 * MiB, algorithm = algorithm)

    r, alone = on_stream(app, ranks = 32), allreduce_time(NODE, 32, 64 * MiB, algorithm = algorithm)
    near(r.time, 50 * ms + alone, 0.02)
    equal(min(r.ranks["finish"]) > 50 * ms + alone / 3, True)
    near(r.gpus()[30].late, 50 * ms, 0.01)

def communicators_share_the_links():
    def app(comm, s):
        s.allreduce(256 * MiB, comm = comm.dup(), protocol = "simple")
        comm.stream().allreduce(256 * MiB, protocol = "simple")

    near(on_stream(app).time, 2 * allreduce_time(NODE, 4, 256 * MiB, protocol = "simple"), 0.02)

def rails_keep_a_ring_off_the_spine():
    for rails, links in [(4, 0), (1, 2)]:
        m = machine(NODE, topology = fat_tree(8), nodes_per_router = 4 * rails // 4, rails = rails, nodes = 8)
        equal(len(on_stream(lambda comm, s: s.allreduce(64 * MiB, algorithm = "ring"), m, 8).links()), 2 * links)

def kernels_take_their_share_of_the_gpu():
    def app(comm, s):
        comm.stream().allreduce(1 * GiB, channels = 25, protocol = "simple")
        s.compute(30 * ms)

    r, sending = on_stream(app, machine(NODE, gpu_multiprocessors = 100), record = ["events"]), allreduce_time(NODE, 4, 1 * GiB, channels = 25, protocol = "simple")
    near(r.time, 30 * ms + sending / 4)
    near(r.gpus()[0].stolen, sending / 4)
    equal(r.gpus()[0].exposed, 0)
    near(r.overlap()[0].hidden, 3 / 4)
    equal(r.waits()["cause"], ["gpu_compute"])
    equal(r.critical_path()["cause"], ["gpu_compute", "gpu_sharing"])
    near(sum(r.critical_path()["time"]), r.time)

def the_hosts_compute_hides_a_kernel():
    def app(comm, s):
        s.allreduce(1 * GiB, protocol = "simple")
        comm.compute(4 * ms)

    r = on_stream(app)
    near(r.gpus()[0].exposed, r.time - 4 * ms)
    equal(r.waits()["cause"], ["transfer"])

def only_a_long_send_waits_for_its_receive():
    for size, waits in [(1 * KiB, False), (256 * MiB, True)]:
        def app(comm, s):
            s.compute(comm.rank * ms)
            s.recv(0) if comm.rank else s.send(1, size, protocol = "simple")

        r = on_stream(app, ranks = 2)
        near(r.ranks[0].finish, size / (100 * GB) + (1 * ms if waits else 0), 0.01)

def an_alltoall_fills_each_nic():
    near(on_stream(lambda comm, s: s.alltoall(16 * MiB), ranks = 16).time, 12 * 16 * MiB / (10 * GB), 0.25)

def the_choice_follows_nccls_model():
    def chosen(name, ranks, size):
        row = on_stream(lambda comm, s: s.allreduce(size), name, ranks).methods()[0]
        return row.algorithm, row.protocol, row.channels, row.executor

    equal(chosen("dgx_a100", 8, 8), ("ring", "ll", 1, "gpu"))
    equal(chosen("dgx_a100", 8, 1 * GiB), ("ring", "simple", 24, "gpu"))
    equal(chosen("dgx_a100", 64, 8), ("tree", "ll", 1, "gpu"))
    equal(chosen("dgx_a100", 64, 8 * MiB), ("tree", "ll128", 16, "gpu"))
    equal(chosen("dgx_h100", 8, 1 * GiB), ("nvls", "simple", 16, "gpu"))

def a_tuned_machine_runs_what_was_found():
    found = tune("dgx_a100", "allreduce", ranks = 16, sizes = [4 * KiB, 4 * MiB], target = "nccl")
    machine("dgx_a100", nccl_decision = found).save("tuned.json")
    for row, measured in zip(found, bench.nccl(machine("tuned.json"), "allreduce", 16, found["size"])):
        near(measured.time, row.time)
        equal(row.time <= 1.01 * row.default_time, True)
    equal(tune(NODE, "allreduce", ranks = 4, sizes = 1 * GiB, target = "nccl", algorithms = "ring", protocols = ["ll", "ll128"], channels = [3])[0].protocol, "ll128")

def one_way(m, size, per_node, sender = True, receiver = True):
    def app(comm):
        b = comm.buffer(size, device = receiver if comm.rank else sender)
        comm.recv(0, into = b) if comm.rank else comm.send(1, b)

    return run(app, m, 2, ranks_per_node = per_node).time

def device_messages_take_the_gpus_links():
    m, size = machine(NODE, gpu_host_bandwidth = 20 * GB, gpu_copy_latency = 5 * us), 64 * MiB
    near(one_way(m, size, 2), size / (100 * GB) + 1 * us)
    near(one_way(m, 1 * KiB, 2), KiB / (100 * GB) + 1 * us)
    near(one_way(m, size, 2, receiver = False), size / (20 * GB) + 5 * us)
    near(one_way(m, size, 1), size / (10 * GB) + 3 * 2 * us)
    near(one_way(machine(m, gpu_host_bandwidth = 5 * GB), size, 1), size / (5 * GB), 0.002)
    staged, copy = machine(m, gpu_direct = False), lambda bytes: 5 * us + bytes / (20 * GB)
    near(one_way(staged, size, 1), size / (10 * GB) + 3 * 2 * us + 2 * copy(256 * KiB))
    near(one_way(staged, 1 * KiB, 1), KiB / (10 * GB) + 2 * us + 2 * copy(KiB))
    near(one_way(staged, size, 1, sender = False), size / (10 * GB) + 3 * 2 * us + copy(256 * KiB))

def reductions_are_paid_where_they_run():
    def time(m):
        return run(lambda comm: comm.allreduce(comm.buffer(8 * MiB, device = True), algorithm = "recursive_doubling"), m, 2).time

    m = machine(NODE, gpu_host_bandwidth = 20 * GB, gpu_reduce_bandwidth = 400 * GB, reduce_float_rate = 1e9, node_bandwidth = 8 * GB)
    near(time(m), 1 * us + 8 * MiB / (100 * GB) + 8 * MiB / (400 * GB))
    near(time(machine(m, device_reductions = "host")), 2 * 8 * MiB / (20 * GB) + 8 * MiB / (8 * GB) + MiB / 1e9)

def a_put_takes_a_device_buffer():
    def app(comm):
        win, b = comm.win(64 * MiB), comm.buffer(64 * MiB, device = True)
        win.fence()
        if comm.rank == 0:
            win.put(1, b)
        win.fence()

    near(run(app, NODE, 2).time, 64 * MiB / (100 * GB), 0.01)

def halves_are_two_bytes():
    for type in ["float16", "bfloat16"]:
        equal(run(lambda comm: comm.allreduce(6, type = type), "ideal", 2).reductions(0)[0].elements, 3)
        fails(lambda: on_stream(lambda comm, s: s.allreduce(7, type = type)), "2 bytes each")

def mistakes_are_named():
    fails(lambda: run(lambda comm: comm.stream(), "ideal", 2), "no GPUs")
    fails(lambda: run(lambda comm: comm.buffer(8, device = True), "xt5", 2), "no GPUs")
    fails(lambda: run(lambda comm: comm.stream(), "dgx_a100", 16, ranks_per_node = 16), "more ranks than GPUs")
    fails(lambda: on_stream(lambda comm, s: s.allreduce(comm.buffer(8))), "device = True")
    fails(lambda: on_stream(lambda comm, s: s.allreduce(8, algorithm = "nvls")), "gpu_switch_reduces")
    fails(lambda: on_stream(lambda comm, s: s.bcast(8, algorithm = "tree")), "choose from ring")
    fails(lambda: on_stream(lambda comm, s: s.recv(0, 16) if comm.rank else s.send(1, 8), ranks = 2), "same size at both ends")
    fails(lambda: on_stream(lambda comm, s: None if comm.rank else s.bcast(8)), "rank 1 finished without launching")
    fails(lambda: on_stream(lambda comm, s: None if comm.rank else s.send(1, 8)), "rank 1 finished without launching")

def deadlocks_are_explained():
    def crossed(comm, s, second):
        for c, stream in zip([comm.dup(), comm][::1 if comm.rank else -1], [s, second or s]):
            stream.allreduce(1 * MiB, comm = c)

    fails(lambda: on_stream(lambda comm, s: crossed(comm, s, None), ranks = 8), "in different orders")
    equal(on_stream(lambda comm, s: crossed(comm, s, comm.stream()), ranks = 8).error, None)
    fails(lambda: on_stream(lambda comm, s: s.bcast(8) if comm.rank else s.allreduce(8), ranks = 8), "in the same order")
    fails(lambda: on_stream(lambda comm, s: (s.send(1 - comm.rank, 1 * GiB), s.recv(1 - comm.rank)), ranks = 2), "use sendrecv")

    def across(comm, s):
        if comm.rank:
            comm.barrier()
        s.allreduce(8)
        s.synchronize()
        if not comm.rank:
            comm.barrier()

    fails(lambda: on_stream(across, ranks = 2), "cycle: rank 0 -> rank 1 -> rank 0")

def a_killed_rank_leaves_its_peers_kernels_hanging():
    def app(comm, s):
        for _ in range(4):
            s.allreduce(256 * MiB)

    fails(lambda: on_stream(app, ranks = 8, faults = [kill_rank(3, at = 1 * ms)], on_failure = "shrink"), "waits for its allreduce")

def training_follows_the_models_shape():
    m, h, s, layers = machine(NODE, gpu_flops = 1e14, gpu_bandwidth = None, gpu_latency = 0, bandwidth = None, latency = 1 * ns), 1024, 512, 8
    flops = 3 * layers * (24 * s * h * h + 4 * s * s * h)

    def trained(ranks, **layout):
        return run(apps.training(layers = layers, hidden = h, sequence = s, steps = 1, update = 0, **layout), m, ranks)

    def sent(r, call):
        return sum([row.bytes for row in r.calls(0) if row.call == "stream." + call])

    plain, split, sharded = trained(8), trained(4, tensor = 4), trained(8, sharded = True)
    near(plain.time, flops / 1e14, 0.001)
    equal(sent(plain, "allreduce"), 2 * 12 * h * h * layers)
    near(split.time, flops / 4e14, 0.001)
    equal(sent(split, "allreduce"), 4 * layers * 2 * s * h)
    equal([8 * sent(sharded, call) for call in ["allgather", "reduce_scatter"]], [2 * sent(plain, "allreduce"), sent(plain, "allreduce")])
    for microbatches in [1, 3, 12]:  # the bubble
        near(trained(4, pipeline = 4, batch = microbatches).time, (microbatches + 3) * flops / 4e14, 0.001)
    near(run(apps.training(device = True, steps = 1), m, 4).time, 155 * ms)
    fails(lambda: trained(6, tensor = 4), "no multiple")

def a_halo_on_the_gpu_needs_no_progress_from_compute(exchange):
    m = machine(NODE, progress = "library", gpu_host_bandwidth = 1 * GB)
    halo = lambda compute: run(apps.halo(1, size = 4 * MB, compute = compute, overlap = 1, steps = 1, device = True, exchange = exchange), m, 2, ranks_per_node = 1).time
    near(halo(0), 2 * 4 * MB / (1 * GB), 0.03)
    near(halo(20 * ms), 20 * ms, 0.01)

def the_gpus_compute_hides_a_message():
    r = run(apps.halo(1, size = 4 * MB, compute = 20 * ms, overlap = 1, steps = 1, device = True), NODE, 2, ranks_per_node = 1)
    equal(r.overlap()["hidden"], [1, 1])

def a_run_that_stops_early_counts_its_running_kernels():
    r = on_stream(lambda comm, s: s.compute(5 * ms), until = 2 * ms)
    near(r.gpus()[0].compute, 2 * ms)
    equal(r.waits()["cause"], ["gpu_compute"])

def goal_refuses_streams():
    fails(lambda: on_stream(lambda comm, s: s.allreduce(8), record = ["goal"]).save_goal("streams.goal"), "cannot describe")

def findings_name_the_gpus_faults():
    def found(work, **changes):
        return on_stream(work, machine(NODE, **changes), record = ["events"]).findings()["finding"]

    def serial(comm, s):
        s.compute(20 * ms)
        s.allreduce(1 * GiB)

    def hidden(comm, s):
        s.compute(20 * ms)
        comm.stream().allreduce(1 * GiB)

    def uneven(comm, s):
        s.compute(20 * ms if comm.rank == 2 else 10 * ms)
        s.allreduce(8)

    equal(found(serial), ["exposed communication"])
    equal(found(hidden), [])
    equal(found(hidden, gpu_multiprocessors = 32), ["shared GPU"])
    equal(found(uneven), ["imbalance"])
    equal(found(lambda comm, s: [s.compute(1 * us) for _ in range(100)], launch_overhead = 5 * us), ["many small kernels"])

def a_finding_promises_no_more_than_the_compute_that_is_left_to_hide_behind():
    def buckets(comm, s):
        side = comm.stream()
        for _ in range(4):
            s.compute(1 * ms)
            side.wait(s.record())
            side.allreduce(128 * MiB)

    # An allreduce takes longer than a compute, so only the first compute has none beside it.
    r = on_stream(buckets)
    near(r.findings().filter(finding = "exposed communication")[0].share * r.time, 1 * ms)

def what_if_leaves_out_levers_that_cannot_reach_kernels():
    levers = what_if(lambda comm: comm.stream().allreduce(128 * MiB), machine(NODE, cores_per_node = 16), 8)
    equal(levers.filter(lever = "ranks per node")["change"], ["ranks_per_node = 2"])
    equal([row.change for row in levers if "algorithm" in row.lever or "128 MiB" in row.change], [])

def scaling_shows_the_gpus_compute():
    t = scaling(lambda comm: comm.stream().compute(8 * ms / comm.size), NODE, [1, 4], kind = "strong")
    equal([t["compute"], t["gpu_compute"], t["efficiency"]], [[0, 0], [8 * ms, 2 * ms], [1, 1]])

for exchange in ["messages", "neighbors", "fence", "lock"]:
    case(a_halo_on_the_gpu_needs_no_progress_from_compute, exchange)
for test in [
    findings_name_the_gpus_faults,
    a_finding_promises_no_more_than_the_compute_that_is_left_to_hide_behind,
    what_if_leaves_out_levers_that_cannot_reach_kernels,
    scaling_shows_the_gpus_compute,
    the_gpus_compute_hides_a_message,
    a_run_that_stops_early_counts_its_running_kernels,
    goal_refuses_streams,
    streams_run_in_order_beside_the_host_and_each_other,
    events_order_streams,
    a_ring_reaches_a_slow_link_between_routers,
    flags_take_their_share_of_the_links,
    a_trees_latency_grows_with_the_logarithm_of_the_nodes,
    two_trees_carry_half_each,
    a_chain_fills_chunk_by_chunk,
    switches_halve_the_traffic,
    communicators_share_the_links,
    rails_keep_a_ring_off_the_spine,
    kernels_take_their_share_of_the_gpu,
    the_hosts_compute_hides_a_kernel,
    only_a_long_send_waits_for_its_receive,
    an_alltoall_fills_each_nic,
    the_choice_follows_nccls_model,
    a_tuned_machine_runs_what_was_found,
    device_messages_take_the_gpus_links,
    reductions_are_paid_where_they_run,
    a_put_takes_a_device_buffer,
    halves_are_two_bytes,
    mistakes_are_named,
    deadlocks_are_explained,
    a_killed_rank_leaves_its_peers_kernels_hanging,
    training_follows_the_models_shape,
]:
    case(test)
case(a_short_ring_takes_a_hop_for_each_step, 2, 2, 1 * us + KiB / (100 * GB))
case(a_short_ring_takes_a_hop_for_each_step, 16, 16, 1 * us + KiB / (100 * GB))
case(a_short_ring_takes_a_hop_for_each_step, 4, 1, 2 * us + KiB / (10 * GB))
case(a_short_ring_takes_a_hop_for_each_step, 128, 4, (3 * (1 * us + KiB / (100 * GB)) + 2 * us + KiB / (10 * GB)) / 4)
case(a_ring_reaches_its_slowest_link, 4, 100 * GB, {})
case(a_ring_reaches_its_slowest_link, 16, 40 * GB, {})
case(a_ring_reaches_its_slowest_link, 16, 10 * GB, {"nics": 1})
case(a_ring_reaches_its_slowest_link, 16, 20 * GB, {"gpu_host_bandwidth": 5 * GB})
case(a_ring_reaches_its_slowest_link, 16, 8 * GB, {"gpu_bandwidth": 8 * GB, "nics": 1})
case(a_late_rank_delays_all, "ring")
case(a_late_rank_delays_all, "tree")

def a_killed_rank_hangs_the_kernels_that_need_it(at, response):
    def app(comm):
        main, side = comm.stream(), comm.stream()
        for _ in range(4):
            main.compute(1 * ms)
            side.wait(main.record())
            side.allreduce(128 * MiB)
        side.synchronize()

    m = machine("dgx_a100", launch_overhead = 0, gpu_multiprocessors = None)
    r = run(app, m, 16, faults = [kill_rank(1, at = at * ms)], on_failure = response, on_error = "keep")
    lines = r.error.splitlines()
    equal("needs rank 1, which was killed at %s" % ("500 µs" if at == 0.5 else "%s ms" % at) in lines[-1], True)
    if response == "shrink":
        # The last thing to happen is the end of the survivors' four computes.
        equal([lines[0], lines[2].startswith("  rank 1: killed at")], ["deadlock: 15 of 16 ranks can never finish, as of 4 ms", True])
        near(r.time, 4 * ms)

[case(a_killed_rank_hangs_the_kernels_that_need_it, at, response) for at in [0.5, 1, 1.5] for response in ["shrink", "respawn"]]
