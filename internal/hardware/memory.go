package hardware

import (
	"cmp"
	"math"
	"slices"

	"commlab/internal/sim"
	"commlab/nic"
)

// MemoryConfig describes the ways between two ranks of one node.
type MemoryConfig struct {
	// Paths has node_latency, node_bandwidth and their like, for one pair of ranks. That of Network is not used.
	Paths            [NumPaths]nic.Wire
	FullNodeSlowdown sim.Curve // full_node_slowdown; empty means 1
	Copies           int       // node_copies; 0 means that copying occupies no CPU

	Shared       float64 // memory_bandwidth: of the node, divided evenly among its NUMA domains
	Coherence    float64 // coherence_bandwidth: likewise
	SocketLink   float64 // socket_link_bandwidth: into each socket from the others
	CachePerCore int64   // cache_per_core; 0 means that every copy goes to memory
}

// InheritPaths gives each path the costs of the next wider one, where it has none of its own.
func (c *MemoryConfig) InheritPaths() {
	inherit := func(short, long *sim.Curve, widerShort, widerLong sim.Curve) {
		if len(*short) > 0 {
			return
		}
		if *short = widerShort; len(*long) == 0 {
			*long = widerLong
		}
	}
	for p := SameSocket; p < NumPaths; p++ {
		own, wider := &c.Paths[p], &c.Paths[p-1]
		inherit(&own.Latency, &own.LongLatency, wider.Latency, wider.LongLatency)
		inherit(&own.Bandwidth, &own.LongBandwidth, wider.Bandwidth, wider.LongBandwidth)
	}
}

// Hits is the share of a copy that stays in the caches, from 0 to allHits.
type Hits uint8

const allHits = math.MaxUint8

// Hits is for a rank that works through so many bytes. All are hits if they fit in
// its share of the cache, and none from twice that: each is evicted before its next use.
func (c *CPU) Hits(workingSet int64) Hits {
	share := float64(c.cacheShare)
	if share == 0 {
		return 0
	}
	return Hits(allHits * min(max(2-float64(workingSet)/share, 0), 1))
}

// CPUCopies is how many times CPUs copy a long message within a node, or 0 if they copy nothing.
func (c *Cluster) CPUCopies() int { return c.config.Memory.Copies }

// LoadsCPUs reports whether a message within a node costs its CPUs more than the library's overheads.
func (c *Cluster) LoadsCPUs() bool {
	return c.config.Memory.Copies > 0 || len(c.config.Memory.FullNodeSlowdown) > 0
}

// The things that copies within a node share.
const (
	sharedMemory = iota
	sharedCoherence
	sharedLink
	numShared
)

// nodeMemory is what the copies within one node share.
type nodeMemory struct {
	free [numShared][]sim.Time // by the receiver's NUMA domain, or for the link its socket
	// Messages of one size come in runs, so the last costs are kept: by path, for short data, long data and none.
	last [NumPaths][3]CopyCost
}

// CopyCost is what moving a message through memory takes, on a node as full as this job's.
type CopyCost struct {
	size          int64
	rate          float64
	Slowdown      float64 // against a node with two ranks
	Latency, Copy sim.Time
}

func (r Route) memory() *nodeMemory {
	node := r.cluster.NodeOf(r.from)
	if node.memory == nil {
		shape := r.cluster.Shape()
		node.memory = new(nodeMemory)
		for i := range node.memory.free {
			node.memory.free[i] = make([]sim.Time, cmp.Or(shape.NUMADomains, shape.Sockets, 1))
		}
	}
	return node.memory
}

// CopyCost is for a short message or a long one's data within a node. It is valid until the next call.
func (r Route) CopyCost(size int64, long bool) *CopyCost {
	last := &r.memory().last[r.Path]
	cost := &last[0]
	if long {
		cost = &last[1]
	} else if size == 0 {
		cost = &last[2]
	}
	if cost.size == size && cost.Slowdown != 0 {
		return cost
	}
	config, slowdown := &r.cluster.config, 1.0
	if ranks, full := int(r.cluster.NodeOf(r.from).Ranks), config.Memory.FullNodeSlowdown; ranks > 2 && len(full) > 0 {
		slowdown += (full.At(size) - 1) * float64(ranks-2) / float64(max(config.CoresPerNode, ranks)-2)
	}
	wire := &config.Memory.Paths[r.Path]
	rate := wire.BandwidthOf(size, long) / slowdown
	*cost = CopyCost{size, rate, slowdown, wire.LatencyOf(size, long).Times(slowdown), sim.AtRate(size, rate)}
	return cost
}

// sharedTimes is for how long so many bytes use each of the things that copies share.
func (r Route) sharedTimes(bytes int64) (times [numShared]sim.Time) {
	config := &r.cluster.config.Memory
	domains := float64(cmp.Or(r.cluster.config.NUMADomains, r.cluster.config.Sockets, 1))
	if r.Hits < allHits && config.Shared > 0 {
		times[sharedMemory] = sim.AtRate(bytes, config.Shared/domains*(allHits/float64(allHits-r.Hits)))
	}
	if r.Fresh && r.Path != SameCache && config.Coherence > 0 {
		times[sharedCoherence] = sim.AtRate(bytes, config.Coherence/domains)
	}
	if r.Path == SameNode {
		times[sharedLink] = sim.AtRate(bytes, config.SocketLink)
	}
	return times
}

// Share queues a copy at what it shares with others, and returns the earliest that those let it end.
func (r Route) Share(bytes int64) (end sim.Time) {
	m, to, now := r.memory(), r.cluster.seatOf(r.to), r.cluster.NodeOf(r.from).Now()
	for i, time := range r.sharedTimes(bytes) {
		if time > 0 {
			free := &m.free[i][to.numa]
			if i == sharedLink {
				free = &m.free[i][to.socket]
			}
			*free = max(*free, now).Plus(time)
			end = max(end, *free)
		}
	}
	return end
}

// ReadFromSender is Share for a copy out of the sender's own memory. The kernel pins
// the sender's pages under one lock, so those who read from one rank take turns.
func (r Route) ReadFromSender(bytes int64, copying sim.Time) sim.Time {
	sender := &r.cluster.copiers[r.from]
	sender.free = max(sender.free, r.cluster.NodeOf(r.from).Now()).Plus(copying)
	return max(sender.free, r.Share(bytes))
}

// copier is one rank's way into its node's memory.
type copier struct {
	free        sim.Time
	lastOrdered sim.Time
}

// copy moves a packet through memory. Its bytes follow so many others of a message of some size.
func (r Route) copy(p *nic.Packet, ready sim.Time, offset, size int64) (start, left sim.Time) {
	own, cost := &r.cluster.copiers[r.from], r.CopyCost(size, p.Kind == nic.Data)
	start, left = ready, ready
	switch {
	case p.Kind == nic.Short && r.cluster.CPUCopies() > 0:
		// The sender has copied it in. The receiver's copy may overlap the wait for memory.
		left = max(ready, r.Share(p.Bytes)-cost.Copy)
	case p.Kind >= nic.Short:
		// Differences of totals keep rounding from adding up.
		alone := cost.Copy
		if p.Bytes < size {
			alone = sim.AtRate(offset+p.Bytes, cost.rate) - sim.AtRate(offset, cost.rate)
		}
		start = max(ready, own.free)
		left = max(start.Plus(alone), r.Share(p.Bytes))
		own.free = left
	}
	arrival := left.Plus(cost.Latency)
	if p.Kind.Ordered() {
		arrival = max(arrival, own.lastOrdered)
		own.lastOrdered = arrival
	}
	r.cluster.NodeOf(r.from).At(arrival, (*copied)(p))
	return start, left
}

// piece is how much of a long message is copied at a time, so that copies take turns at the shared bandwidth.
func (c *MemoryConfig) piece(size int64) int64 {
	const leastPiece, mostPieces = 32 << 10, 256
	if c.Shared == 0 && c.Coherence == 0 && c.SocketLink == 0 {
		return size
	}
	return max(leastPiece, size/mostPieces)
}

func (r Route) idleInMemory(size int64, long bool) nic.Idle {
	cost := r.CopyCost(size, long)
	if !long && r.cluster.CPUCopies() > 0 {
		return nic.Idle{Latency: cost.Latency}
	}
	shared := r.sharedTimes(size)
	copying := max(cost.Copy, slices.Max(shared[:]))
	return nic.Idle{Latency: cost.Latency, Leave: copying, Wire: copying}
}

// copied is the event of a packet's arrival through memory.
type copied nic.Packet

func (c *copied) Fire()                    { c.Receiver.Arrived((*nic.Packet)(c)) }
func (c *copied) Prefetch(stage sim.Stage) { (*nic.Packet)(c).Prefetch(stage) }
