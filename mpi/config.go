package mpi

import (
	"commlab/coll"
	"commlab/internal/hardware"
	"commlab/internal/sim"
	"commlab/nic/match"
)

// Progress says who matches and answers messages.
type Progress uint8

// The values of Progress, in the order of ProgressNames.
const (
	ProgressNIC         Progress = iota // the NIC's processor
	ProgressLibrary                     // the host, only inside MPI calls
	ProgressInterrupt                   // the host at once, taking time from the application
	ProgressCoprocessor                 // a second CPU, shared by the node's ranks
	ProgressThread                      // a thread for each rank, on a spare core or else on the rank's own
)

// ProgressNames are the names that scripts use.
var ProgressNames = []string{"nic", "library", "interrupt", "coprocessor", "thread"}

// Executor says who runs the schedules of collectives.
type Executor uint8

// The values of Executor, in the order of ExecutorNames.
const (
	OnHost    Executor = iota // the host, only inside MPI calls
	OnBypass                  // the host, without waiting for the application
	OnNIC                     // the NIC's processor
	OnNetwork                 // dedicated networks, where they can; else the host
	OnSwitch                  // the network's switches, where they can; else the host
	Undecided                 // in a Choice: it is not yet known, and a Decider will be told
)

// ExecutorNames are the names that scripts use.
var ExecutorNames = []string{"host", "bypass", "nic", "network", "switch"}

// Overflow says what happens when a NIC's match list is full.
type Overflow uint8

// The values of Overflow, in the order of OverflowNames.
const (
	SpillToHost     Overflow = iota // the host is interrupted to search what did not fit
	AbortRun                        // the run fails
	MatchInSoftware                 // from then on the rank's library matches, inside MPI calls
)

// OverflowNames are the names that scripts use.
var OverflowNames = []string{"spill", "abort", "software"}

// Unlimited is the value of a limit that is never reached.
const Unlimited int64 = 1 << 62

// Config describes the MPI library. Comments begin
// with the parameter's name in scripts. Zero costs and rates mean no cost; a
// limit that does not apply must be Unlimited.
type Config struct {
	// Host CPU.
	SendOverhead, RecvOverhead         sim.Curve // send_overhead, recv_overhead
	NodeSendOverhead, NodeRecvOverhead sim.Curve // node_send_overhead, node_recv_overhead: within a node; empty means the same as between nodes
	ByteOverhead                       float64   // byte_overhead: seconds for each byte sent or received
	PollOverhead                       sim.Time  // poll_overhead
	ScanOverhead                       sim.Time  // scan_overhead: for each outstanding request in each poll, where the library makes progress
	CopyBandwidth                      float64   // copy_bandwidth: out of a short message's bounce buffer
	PackOverhead                       sim.Time  // pack_overhead: for each block of scattered data
	PackBandwidth                      float64   // pack_bandwidth
	CopyAlways                         bool      // copy: "always", or "unexpected"

	// Protocols.
	EagerLimit, NodeEagerLimit int64 // eager_limit, node_eager_limit (None in scripts: the same as eager_limit)
	LongEager                  bool  // long_protocol: "eager", or "rendezvous"; within a node it is always rendezvous
	Put                        bool  // rendezvous: "put", or "get"
	RendezvousInLibrary        bool  // rendezvous_progress: "library", or "independent" (as progress says)
	LongSendHolds              bool  // long_send_holds: posting a long eager send holds the application until its data has left
	Credits                    int64 // credits: unmatched short messages for each peer; further ones go by rendezvous
	UnexpectedLimit            int64 // unexpected_limit: bytes for each rank

	Protocol ProtocolFunction // protocol: unless nil, it chooses in place of the eager limits and LongEager

	// Memory registration, for long messages between nodes.
	RegisterOverhead     sim.Time // register_overhead: for each buffer
	RegisterPageOverhead sim.Time // register_page_overhead: for each 4 KiB page
	RegisterCache        int64    // register_cache: bytes that stay registered for each rank; 0 means no cache

	// Progress and matching.
	Progress          Progress     // progress
	InterruptOverhead sim.Time     // interrupt_overhead: for each packet, under "interrupt" and collectives="bypass"
	InterruptFirstCPU bool         // interrupt_cpu: "first" (the node's first rank takes all interrupts), or "own"
	HandlerOverhead   sim.Time     // handler_overhead: for each packet, at the host's speed, on whoever handles it
	Match             match.Config // matcher, hash_bins
	MatchCost         sim.Time     // match_cost: for each entry examined, on whoever matches, not scaled by nic_slowdown
	HashCost          sim.Time     // hash_cost: for each search that hashes its key, likewise
	Bins              BinFunction  // matcher, where that is match.Scripted
	WakeOverhead      sim.Time     // wake_overhead: for each packet that wakes a progress thread on its rank's core

	// One-sided communication.
	OneSidedInLibrary bool      // one_sided: the target's "library" serves accesses, or its "nic"
	AccessOverhead    sim.Curve // access_overhead: between nodes; empty means SendOverhead
	AccessLatency     sim.Time  // access_latency: at the target, between nodes

	// The NIC's processor and memory.
	NICSlowdown      float64  // nic_slowdown: times longer than the host for handlers and integer arithmetic; at least 1
	NICEntries       int64    // nic_entries: posted and unexpected entries for each NIC, of all its ranks together
	NICEntryBytes    int64    // nic_entry_size: memory for each entry
	NICBinBytes      int64    // nic_bin_size: memory for each bin of a matcher
	AssociativeBytes int64    // associative_entry_size: further memory for each entry of the associative matcher
	OnOverflow       Overflow // on_overflow

	// Collectives.
	Decision            coll.Decision // decision
	Collectives         Executor      // collectives
	StepOverhead        sim.Curve     // collective_overhead: for each send and each receive that the host posts
	IntReduceRate       float64       // reduce_int_rate: elements a second on the host
	FloatReduceRate     float64       // reduce_float_rate: likewise; a complex element counts twice
	NonblockingOverhead sim.Time      // nonblocking_overhead: host CPU for the extra call of a non-blocking collective
	OffloadOverhead     sim.Time      // offload_overhead: host CPU to hand a schedule to the NIC or a network
	NICFloatSlowdown    float64       // nic_float_slowdown: times longer than the host for floating point; at least 1
	NICBuffer           int64         // nic_buffer: bytes for offloaded collectives; one that does not fit runs on the host

	Device DeviceConfig

	paths         [hardware.NumPaths]pathCosts // see prepare
	longInNode    protocol
	paysToHash    bool // some searches may
	onlyHostSends bool // no other agent runs a collective's steps
	step          sim.Cost
	freeIntake    [numAgents]bool // taking in and matching a message is no work
}

// pathCosts is what the library pays for a message on one path.
type pathCosts struct {
	eagerLimit int64
	send, recv sim.Cost
	packet     [numAgents]sim.Time // to take one in
}

// prepare works out the costs for each path, on nodes whose CPUs copy a long message so many times.
func (c *Config) prepare(copies int) {
	c.step = sim.NewCost(c.StepOverhead, 0)
	c.longInNode = [...]protocol{rendezvous, singleCopy, doubleCopy}[copies]
	cost := func(curves ...sim.Curve) sim.Cost {
		if len(curves[0]) == 0 {
			return sim.NewCost(curves[len(curves)-1], c.ByteOverhead)
		}
		return sim.NewCost(curves[0], c.ByteOverhead)
	}
	handler := c.HandlerOverhead
	c.paths[hardware.Network] = pathCosts{c.EagerLimit, cost(c.SendOverhead), cost(c.RecvOverhead),
		[...]sim.Time{byHost: handler, byInterrupt: handler + c.InterruptOverhead, byCoprocessor: handler, byThread: handler, byNIC: handler.Times(c.NICSlowdown)}}
	for path := hardware.SameNode; path < hardware.NumPaths; path++ {
		c.paths[path] = pathCosts{c.NodeEagerLimit, cost(c.NodeSendOverhead, c.SendOverhead), cost(c.NodeRecvOverhead, c.RecvOverhead),
			[numAgents]sim.Time{byInterrupt: c.InterruptOverhead}}
	}
	c.paysToHash = c.HashCost > 0 && (c.Match.Matcher == match.Hash || c.Match.Matcher == match.Scripted)
	for a := byInterrupt; a < numAgents; a++ {
		c.freeIntake[a] = c.paths[hardware.Network].packet[a] == 0 && c.MatchCost == 0 && !c.paysToHash && (a != byThread || c.WakeOverhead == 0)
	}
	c.onlyHostSends = c.Collectives == OnHost && c.Progress != ProgressThread
	if c.Progress == ProgressThread {
		c.RendezvousInLibrary = false // the thread is always in the library
	}
}
