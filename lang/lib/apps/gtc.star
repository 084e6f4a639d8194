load("../_arguments.star", "amount", "fraction", "whole")
load("../_skeleton.star", "largest_divisor")

_SURFACES = 91  # radial grid surfaces
_PARTICLE_SIZE = 12 * 8
_DIAGNOSE_EVERY = 4

# Assumed shares of a stage's operations.
_CHARGE, _PUSH, _SHIFT, _FIELD = 0.4, 0.45, 0.05, 0.1

def gtc(*, planes = 64, grid_points = 32449, moving = 17600, flops = 1.5e9, output_every = None, output_time = 1, steps = 4, imbalance = 0.05):
    """Gives GTC, the particle-in-cell fusion code, scaled weakly.

    The torus is cut into up to `planes` domains in a ring, and further ranks share a domain's
    particles. Each step has two stages, which pass planes of `grid_points` doubles and `moving`
    particles round the ring, and sum the charge within each domain. `flops` is a rank's for a step.
    With `output_every`, each rank writes a file every so many steps, for a random time that is
    exponential with mean `output_time` seconds.

    From SST/macro's GTC skeleton: the decomposition, the order of calls, the planes and the moving
    particles. From Keller and Graham: that charge and push dominate. Assumed: the grid points, a
    particle's size, all work, the output's time, and which work touches the collectives' buffers.

    Example:
        print(run(apps.gtc(steps = 1), machine("xt5"), 32, ranks_per_node = 4).time)
    """
    planes, steps = whole("planes", planes), whole("steps", steps)
    plane, moving = 8 * whole("grid_points", grid_points), whole("moving", moving, 0)
    stage_flops = amount("flops", flops) / 2
    amount("output_time", output_time)
    fraction("imbalance", imbalance)
    if output_every != None:
        whole("output_every", output_every)
    stretches = _stretches(steps, output_every)

    def app(comm):
        domains = largest_divisor(comm.size, planes)
        sharers = comm.size // domains
        domain, ring = comm.split(comm.rank // sharers, comm.rank), comm.split(comm.rank % sharers, comm.rank)
        left, right = (ring.rank - 1) % domains, (ring.rank + 1) % domains
        density = comm.buffer(plane * (planes // domains + 1))
        profile, diagnostics = comm.buffer(8 * _SURFACES), comm.buffer(8 * 21)

        def pass_right(size):
            ring.sendrecv(right, size, source = left)

        def pass_left(size):
            ring.sendrecv(left, size, source = right)

        def smooth():
            comm.compute(flops = _FIELD * stage_flops / 4, jitter = imbalance)
            pass_right(plane)
            pass_left(plane)
            pass_right(plane)

        def field(diagnose):
            comm.phase("field")
            smooth()
            if diagnose:
                for root in range(domains):
                    ring.gather(plane // domains, root = root)
            comm.compute(flops = _FIELD * stage_flops / 4, jitter = imbalance)
            pass_right(plane)
            pass_left(plane)
            pass_right(3 * plane)

        def push(diagnose):
            comm.phase("push")
            comm.compute(flops = _PUSH * stage_flops, writes = [profile, diagnostics], jitter = imbalance)
            if diagnose:
                comm.allreduce(profile)
                comm.compute(flops = _SURFACES, reads = profile)
                ring.reduce(24)

        def shift():
            comm.phase("shift")
            comm.compute(flops = _SHIFT * stage_flops, jitter = imbalance)
            for direction in (pass_right, pass_left):
                direction(8)
                direction(_PARTICLE_SIZE * (moving // 2))
            comm.allreduce(4)  # no particle has further to go

        def charge():
            comm.phase("charge")
            comm.compute(flops = _CHARGE * stage_flops, writes = density, jitter = imbalance)
            domain.allreduce(density)
            pass_left(plane)
            comm.compute(flops = plane / 8, reads = density, writes = profile)
            ring.allreduce(profile)
            smooth()
            comm.compute(flops = _FIELD * stage_flops / 4, reads = profile, jitter = imbalance)

        def stage(diagnose):
            field(diagnose)
            push(diagnose)
            shift()
            charge()

        for count, diagnose, writes in stretches:
            for _ in range(2 * count - 1):
                stage(False)
            stage(diagnose)
            if diagnose:
                comm.phase("diagnose")
                comm.reduce(diagnostics)
                comm.compute(flops = 21, reads = diagnostics)
            if writes:
                comm.phase("output")
                comm.compute(-output_time * math.log(1 - comm.random()))

    return app

def _stretches(steps, output_every):
    """Lists runs of steps whose stages are alike but for the last, so that their loops fold: how many, and whether the last diagnoses and writes."""
    stretches, done = [], 0
    for step in range(1, steps + 1):
        diagnose, writes = step % _DIAGNOSE_EVERY == 0 or step == steps, output_every != None and step % output_every == 0
        if diagnose or writes:
            stretches.append((step - done, diagnose, writes))
            done = step
    return stretches
