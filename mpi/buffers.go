package mpi

// What a buffer costs before it can be sent from or received into: registering it, packing it, and reaching it on a GPU.

import (
	"container/list"

	"commlab/coll"
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

const pageSize = 4 << 10

// Region names a piece of a rank's memory.
type Region struct {
	buffer int32
	site   observe.Site
	peer   int32
}

// RegionOf is the memory of a message, which may be a collective's; if not, that is nil. Where
// the program names no buffer, a call site is taken to use the same one for the same peer.
func RegionOf(buffer int32, site observe.Site, peer int32, collective *coll.Call) Region {
	switch {
	case buffer != 0:
		return Region{buffer: buffer}
	case collective != nil && !collective.Kind.Blocked() && !collective.Kind.Pairwise():
		return Region{site: site} // all peers get the same vector
	}
	return Region{site: site, peer: peer}
}

func (r *Request) region() Region {
	if r.isStep {
		return r.whole.owner.region(r)
	}
	return RegionOf(r.buffer, r.Site, r.Peer, nil)
}

// registry is the cache of registered regions. The least recently used go first.
type registry struct {
	regions map[Region]*list.Element
	byAge   list.List // of *registration
	bytes   int64
	sizes   map[Region]int64 // in place of those, in a cache that has no limit
}

type registration struct {
	region Region
	size   int64
}

// use returns how many of a region's first bytes were registered, and keeps size bytes of it if they fit.
func (c *registry) use(r Region, size, capacity int64) (had int64) {
	if capacity == Unlimited {
		if had = c.sizes[r]; had < size {
			c.sizes[r] = size
		}
		return had
	}
	e := c.regions[r]
	if e == nil && size > capacity {
		return 0
	} else if e == nil {
		e = c.byAge.PushBack(&registration{region: r})
		c.regions[r] = e
	}
	c.byAge.MoveToBack(e)
	kept := e.Value.(*registration)
	if had = kept.size; had < size && size <= capacity {
		kept.size, c.bytes = size, c.bytes+size-had
	}
	for c.bytes > capacity {
		oldest := c.byAge.Remove(c.byAge.Front()).(*registration)
		delete(c.regions, oldest.region)
		c.bytes -= oldest.size
	}
	return had
}

func pages(bytes int64) int64 { return (bytes + pageSize - 1) / pageSize }

// register pins a long message's buffer. Only the host's CPUs can, so the NIC or a coprocessor interrupts it.
func (r *Request) register(a agent, from stamp) stamp {
	p := r.process
	cost := p.registrationCost(r, r.message.size)
	if cost == 0 {
		return from
	}
	r.message.long.pinned[r.Kind] = cost
	if a != byHost && a != byThread {
		a = byInterrupt
	}
	done := p.work(a, from, cost, observe.CauseOverhead, r)
	return observe.Later(done, from)
}

// registrationCost is the time to pin what the cache lacks of a request's buffer.
func (p *Process) registrationCost(r *Request, size int64) sim.Time {
	c := &p.world.config
	if c.RegisterOverhead == 0 && c.RegisterPageOverhead == 0 {
		return 0
	}
	if p.registered == nil {
		p.registered = &registry{regions: map[Region]*list.Element{}, sizes: map[Region]int64{}}
	}
	had := p.registered.use(r.region(), size, c.RegisterCache)
	if had > 0 && pages(had) >= pages(size) {
		return 0
	}
	return c.pinTime(pages(size) - pages(had))
}

func (c *Config) pinTime(pages int64) sim.Time {
	return c.RegisterOverhead.Plus(c.RegisterPageOverhead.Times(float64(pages)))
}

// pinTimes is the registration that each end paid, by RequestKind.
type pinTimes [2]sim.Time

// bufferShape is what is special about a buffer.
type bufferShape struct {
	blocks  int32
	isOnGPU bool
}

// Allocate says in how many blocks a buffer lies, as one of a derived datatype does, and whether in the GPU's memory.
func (p *Process) Allocate(buffer, blocks int32, onGPU bool) {
	if blocks < 2 && !onGPU {
		blocks = 0
	}
	shape := bufferShape{blocks, onGPU}
	if shape == p.shapeOf(buffer) {
		return
	}
	if missing := int(buffer) + 1 - len(p.buffers); missing > 0 {
		p.buffers = append(p.buffers, make([]bufferShape, missing)...)
	}
	p.buffers[buffer] = shape
}

func (p *Process) shapeOf(buffer int32) bufferShape {
	if uint(buffer) < uint(len(p.buffers)) {
		return p.buffers[buffer]
	}
	return bufferShape{}
}

// packing is the host's time to pack or unpack so many bytes of a request's buffer.
func (r *Request) packing(bytes int64) sim.Time {
	p := r.process
	if p.buffers == nil {
		return 0
	}
	shape := p.shapeOf(r.buffer)
	if shape.isOnGPU && shape.blocks > 1 {
		return p.world.kernelTime(bytes)
	}
	return p.world.config.packCost(int64(shape.blocks), bytes)
}

// packCost is the time to gather scattered blocks into one message, or to spread one over them.
func (c *Config) packCost(blocks, bytes int64) sim.Time {
	if blocks < 2 {
		return 0
	}
	return c.PackOverhead.Times(float64(blocks)).Plus(sim.AtRate(bytes, c.PackBandwidth))
}

// Packing is the host's time to pack a collective's message before it is sent, or to unpack it after its round.
func (c *Config) Packing(step *coll.Step) sim.Time { return c.packCost(step.Blocks(), step.Bytes) }

// DeviceConfig describes what the library does with buffers on a GPU.
type DeviceConfig struct {
	Overhead, NodeOverhead sim.Curve // device_overhead, node_device_overhead
	Latency                sim.Curve // device_latency
	ReducesOnHost          bool      // device_reductions: "host", or "gpu"
	ReduceBandwidth        float64   // gpu_reduce_bandwidth
	StagingOverhead        sim.Curve // device_staging_overhead
}

// endsOf is those of a message from a buffer. Until a receive says otherwise, its buffer is taken to be of the same kind.
func (p *Process) endsOf(buffer int32) hardware.Ends {
	if p.shapeOf(buffer).isOnGPU {
		return hardware.BothGPUs
	}
	return 0
}

// endsWith is those of a message's data, once its receive is known.
func (r *Request) endsWith(m *message) hardware.Ends {
	if r.buffer <= 0 || !m.world.hasGPUs {
		return m.gpus
	}
	return m.gpus&hardware.FromGPU | r.process.endsOf(r.buffer)&hardware.ToGPU
}

// kernelTime is how long the host waits for the GPU to reduce or to pack so many bytes.
func (w *World) kernelTime(bytes int64) sim.Time {
	gpus := w.cluster.GPUs()
	return (gpus.LaunchOverhead + gpus.CopyLatency).Plus(sim.AtRate(bytes, w.config.Device.ReduceBandwidth))
}

// isStaged reports whether data on a path is short, and so is copied through the hosts by their CPUs.
func (w *World) isStaged(path hardware.Path, isLong bool) bool {
	return path == hardware.Network && !isLong && !w.cluster.GPUs().Direct
}

// deviceSendCost is what sending costs the host more if the data is on its GPU.
func (w *World) deviceSendCost(size int64, path hardware.Path, isLong bool) sim.Time {
	if path != hardware.Network {
		return w.config.Device.NodeOverhead.Time(size)
	}
	cost := w.config.Device.Overhead.Time(size)
	if w.isStaged(path, isLong) {
		cost = cost.Plus(w.cluster.GPUs().HostCopy(size))
	}
	return cost
}

// reachGPU delays a matched message from a device buffer by the library's own latency.
func (m *message) reachGPU(at stamp) stamp {
	if m.path == hardware.Network {
		at.At = at.At.Plus(m.world.config.Device.Latency.Time(m.size))
	}
	return stamp{At: at.At, Trail: at.Trail.Extend(observe.CauseLatency, at.At, m.to, m.site)}
}

// lastCopy is the host's time to move what a request has brought into the kind of memory that its buffer is in.
func (r *Request) lastCopy() sim.Time {
	w, m := r.process.world, r.message
	switch {
	case r.failed:
	case r.Kind == CollectiveRequest && r.asCollective().stagedBytes > 0:
		return w.cluster.GPUs().HostCopy(r.asCollective().stagedBytes)
	case r.Kind == RecvRequest && m != nil && m.protocol != rendezvous: // whose data goes straight to the right one
		landed := m.gpus
		if w.isStaged(m.path, m.isLong()) {
			landed = 0
		}
		if (landed^r.endsWith(m))&hardware.ToGPU != 0 {
			return w.cluster.GPUs().HostCopy(m.size)
		}
	}
	return 0
}

// placeData decides where the data of a collective is while it runs.
func (c *collective) placeData(spec *Collective) {
	p, call := c.process, &c.call
	w, config := p.world, &p.world.config
	switch ends := p.endsOf(spec.Buffer) | p.endsOf(spec.Into); {
	case ends == 0 || spec.Internal:
		return
	case !call.Kind.Reduces() || !config.Device.ReducesOnHost:
		c.traits.gpus = ends
		return
	}
	input := vectorBytes(call)
	if call.Kind != coll.Reduce || call.Rank == call.Root {
		c.stagedBytes = call.BlockSize(call.Rank)
	}
	p.spend(config.Device.StagingOverhead.Time(input), observe.CauseOverhead, &c.Request)
	p.spend(w.cluster.CopyWithHost(p.rank, input, true, p.cpu.Clock())-p.cpu.Clock(), observe.CauseOverhead, &c.Request)
}
