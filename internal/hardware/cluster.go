// Package hardware is a cluster with a job's ranks on it. It knows no MPI library.
//
// A [Cluster] owns the engine, the [Node]s, the network and the faults that strike them.
// It gives each rank a [CPU], and answers with a [Route] which path, costs and shared
// resources join two ranks. Only package commlab is a supported Go API.
package hardware

import (
	"cmp"
	"slices"

	"commlab/internal/fabric"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
)

// Allocation is the part of a machine that a job gets, and what befalls it there.
type Allocation struct {
	NodeOf []int32 // each rank's node, by the machine's numbers
	CoreOf []int32 // each rank's first core within its node; nil means consecutive cores
	Faults []Fault
	Seed   uint64

	Cores int // that the simulator may use; 0 means 1
	// MinShardRanks is the fewest ranks that are worth a core, and half of those that are worth prefetching; 0 means a tested default.
	MinShardRanks int
}

// Cluster is the hardware under one job.
type Cluster struct {
	config    Config
	seed      uint64
	lookahead sim.Time
	engine    *sim.Engine
	fabric    *fabric.Network
	network   *nic.Network
	linksWake sim.Time

	// Only the nodes in use exist, in the machine's order. Their places here are what the engine and the network know them by.
	nodes     []Node
	nodeOf    []int32 // by rank, a place in nodes
	seats     []seat  // by rank; nil if each has a node to itself, and so loneSeat
	loneSeat  seat
	copiers   []copier
	gpus      []gpuLinks // by rank; nil on a machine without any
	dedicated dedicatedState
	injector  *injector // nil without faults
}

// Node is one of the machine's nodes.
type Node struct {
	nic.NIC
	Number      int32 // in the machine
	Ranks       int32
	FirstRank   int32
	Coprocessor nic.Processor
	memory      *nodeMemory // nil until a message goes through it
}

// New builds the part of a machine that a job uses.
func New(config Config, a Allocation) (*Cluster, error) {
	minShardRanks := cmp.Or(a.MinShardRanks, 256)
	numbers := slices.Compact(slices.Sorted(slices.Values(a.NodeOf)))
	cores := max(1, min(a.Cores, len(numbers), len(a.NodeOf)/minShardRanks))
	c := &Cluster{
		config: config, seed: a.Seed, lookahead: config.NIC.Lookahead(), linksWake: sim.Never,
		fabric: fabric.New(config.Fabric, numbers, a.Seed),
		nodes:  sim.Large[Node](len(numbers)), nodeOf: make([]int32, len(a.NodeOf)), copiers: make([]copier, len(a.NodeOf)),
	}
	if c.engine = sim.NewEngine(len(numbers), cores, c.lookahead); len(a.NodeOf) > 2*minShardRanks {
		c.engine.OutgrowsCache()
	}
	c.network = nic.NewNetwork(config.NIC, c.engine, c.fabric)
	for i, number := range numbers {
		c.nodes[i].Number = number
		c.network.Attach(&c.nodes[i].NIC, int32(i))
	}
	for rank, number := range a.NodeOf {
		place, _ := slices.BinarySearch(numbers, number)
		c.nodeOf[rank] = int32(place)
		n := &c.nodes[place]
		if n.Ranks++; n.Ranks == 1 {
			n.FirstRank = int32(rank)
		}
	}
	c.seatRanks(a.CoreOf)
	c.seatOnGPUs()
	return c, c.planFaults(a.Faults)
}

// Ranks is how many ranks the job has.
func (c *Cluster) Ranks() int { return len(c.nodeOf) }

// Nodes is how many nodes it uses.
func (c *Cluster) Nodes() int { return len(c.nodes) }

// NodeOf is a rank's node.
func (c *Cluster) NodeOf(rank int32) *Node { return &c.nodes[c.nodeOf[rank]] }

// Lookahead is the least time in which one node can affect another.
func (c *Cluster) Lookahead() sim.Time { return c.lookahead }

// Shards is how many shards run the nodes. Ranks of one shard never run at once.
func (c *Cluster) Shards() int { return c.engine.Shards() }

// EachShard does some work for every shard, at once. It runs between windows.
func (c *Cluster) EachShard(work func(shard int)) { c.engine.EachShard(work) }

// Step runs one window and moves its packets through the links. It reports whether there was anything left to run.
func (c *Cluster) Step() bool {
	if !c.engine.Step(c.linksWake) {
		return false
	}
	if c.injector != nil && len(c.injector.unplaced) > 0 {
		c.injector.slowLinks()
	}
	c.linksWake = c.network.Settle()
	return true
}

// Horizon is the time before which everything has happened.
func (c *Cluster) Horizon() sim.Time { return c.engine.Horizon() }

// NextWindow is when the next window starts, or sim.Never.
func (c *Cluster) NextWindow() sim.Time {
	next := min(c.engine.Next(), c.linksWake)
	if next == sim.Never || c.lookahead == 0 {
		return next
	}
	return next - next%c.lookahead
}

// Overran reports whether something was due past the clock's end.
func (c *Cluster) Overran() bool { return c.engine.Overran() || c.linksWake != sim.Never }

// Close ends the Cluster's goroutines. Its statistics stay readable.
func (c *Cluster) Close() { c.engine.Close() }

// Links is what each link has carried.
func (c *Cluster) Links() []observe.LinkUse { return c.network.Usage() }

// NICs is the use of each node's NIC, in the machine's order.
func (c *Cluster) NICs() []observe.NICUse {
	all := make([]observe.NICUse, len(c.nodes))
	for i := range c.nodes {
		all[i] = c.nodes[i].Use()
		all[i].Node, all[i].Ranks = c.nodes[i].Number, c.nodes[i].Ranks
	}
	return all
}
