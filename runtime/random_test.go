package runtime

import (
	"math/rand/v2"

	"commlab/coll"
	"commlab/internal/fabric"
	"commlab/internal/hardware"
	"commlab/internal/sim"
	"commlab/mpi"
	"commlab/mpi/rma"
	"commlab/nic"
	"commlab/nic/match"
)

// idealPlatform has a latency of 1 µs, a bandwidth of 1 GB/s and no other cost.
func idealPlatform() Platform {
	return Platform{
		Name: "test",
		Config: hardware.Config{
			NodeShape: hardware.NodeShape{CoresPerNode: 1}, Flops: 1e9, Instructions: 1e9, ComputeCPUs: 1,
			NIC: nic.Config{Wire: nic.Wire{Latency: sim.Constant(1e-6), Bandwidth: sim.Constant(1e9)}},
		},
		MPI: mpi.Config{
			EagerLimit: 64 << 10, NodeEagerLimit: 64 << 10, Decision: coll.Simple(), NICSlowdown: 1, NICFloatSlowdown: 1,
			Credits: mpi.Unlimited, UnexpectedLimit: mpi.Unlimited, NICEntries: mpi.Unlimited, NICBuffer: mpi.Unlimited,
		},
	}
}

type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) flip() bool { return d.IntN(2) == 0 }

func (d dice) cost() sim.Time { return pick(d, 0, 0, 50*sim.Nanosecond, 2*sim.Microsecond) }

func (d dice) costCurve() sim.Curve {
	return pick(d, nil, sim.Constant(d.cost().Seconds()), sim.Curve{{Size: 0, Value: 1e-7}, {Size: 1e5, Value: 2e-5}})
}

func (d dice) platform() Platform {
	p := idealPlatform()
	p.CoresPerNode, p.SpeedSpread = 4, pick(d, 0, 0.3)
	p.Fabric = fabric.Config{
		Topology: pick[fabric.Topology](d, fabric.Flat{}, fabric.Grid{Dims: []int{4, 4}, Wrap: d.flip()}, fabric.FatTree{Radix: 4, Taper: 1, Adaptive: d.flip()},
			fabric.Dragonfly{Groups: 4, Routers: 4, Links: 1, Routing: pick(d, fabric.Valiant, fabric.Adaptive)}),
		Nodes: 16, HopLatency: d.cost(), LinkBandwidth: pick(d, 0, 3e8, 2e9), Contention: d.IntN(4) > 0, Buffer: pick[int64](d, 0, 100, 32<<10),
	}
	c := &p.MPI
	p.NIC.Latency = pick(d, sim.Constant(1e-6), sim.Constant(1e-6), nil, sim.Curve{{Size: 0, Value: 1e-6}, {Size: 1e4, Value: 9e-6}})
	p.NIC.Gap, p.NIC.Fragment, p.NIC.PacketHeader = d.costCurve(), pick[int64](d, 0, 0, 20000), pick[int64](d, 0, 32)
	p.Memory.Paths[hardware.SameNode] = nic.Wire{Latency: d.costCurve(), Bandwidth: pick(d, nil, sim.Constant(4e9))}
	p.Memory.InheritPaths()
	p.Memory.Copies, p.Memory.FullNodeSlowdown = pick(d, 0, 1, 2), pick(d, nil, sim.Constant(2))
	p.NICs, p.StripeSize = pick(d, 1, 1, 3), 0
	p.Memory.Shared, p.Memory.Coherence, p.Memory.CachePerCore = pick(d, 0, 5e9), pick(d, 0, 3e9), pick[int64](d, 0, 20000)
	c.SendOverhead, c.RecvOverhead, c.PollOverhead, c.ScanOverhead = d.costCurve(), d.costCurve(), d.cost(), d.cost()
	c.CopyBandwidth, c.CopyAlways = pick(d, 0, 2e9), d.flip()
	c.EagerLimit, c.NodeEagerLimit = pick[int64](d, 0, 1000, 64<<10), pick[int64](d, 100, 64<<10)
	c.LongEager, c.Put, c.RendezvousInLibrary, c.LongSendHolds = d.flip(), d.flip(), d.flip(), d.flip()
	c.Credits = pick(d, mpi.Unlimited, mpi.Unlimited, 1)
	c.RegisterOverhead, c.RegisterCache = d.cost(), pick[int64](d, 0, 1<<20)
	c.Progress, c.InterruptFirstCPU = mpi.Progress(d.IntN(len(mpi.ProgressNames))), d.IntN(4) == 0
	c.InterruptOverhead, c.HandlerOverhead, c.MatchCost = d.cost(), d.cost(), d.cost()
	c.HashCost, c.WakeOverhead = d.cost(), d.cost()
	c.Match.Matcher = match.Matcher(d.IntN(len(match.MatcherNames)))
	c.NICSlowdown, c.NICEntries, c.NICBuffer = pick(d, 1., 4), pick(d, mpi.Unlimited, 2), pick(d, mpi.Unlimited, 4096)
	c.Collectives, c.OffloadOverhead, c.NonblockingOverhead = mpi.Executor(d.IntN(len(mpi.ExecutorNames))), d.cost(), d.cost()
	c.OneSidedInLibrary, c.AccessOverhead, c.AccessLatency = d.flip(), d.costCurve(), d.cost()
	c.FloatReduceRate, p.Dedicated.TreeLatency, p.Dedicated.BarrierLatency = pick(d, 0, 1e9), d.cost(), d.cost()
	p.Dedicated.Switches = hardware.SwitchConfig{Trees: pick[int64](d, 0, 1, 9), Buffer: pick(d, mpi.Unlimited, 4096), Streaming: d.flip(), Latency: d.cost()}
	if d.IntN(3) == 0 {
		p.Noise = []hardware.Noise{{Period: 40 * sim.Microsecond, Duration: 5 * sim.Microsecond, Random: d.flip(), Coscheduled: d.flip()}}
	}
	return p
}

// action is one step of a randomProgram.
type action struct {
	op     Op
	handle int // of the request that it posts or completes
	want   *sentMessage
}

type sentMessage struct {
	from, to, tag int32
	size          int64
	sent          sim.Time // noted by the sender
}

// randomActions gives each rank its part of one sequence of messages, computes
// and collectives. As all follow the same sequence, the program is correct.
func (d dice) randomActions(ranks int) (byRank [][]action) {
	byRank = make([][]action, ranks)
	open := make([][]int, ranks)
	handles := 0
	add := func(rank int, a action) {
		if a.op.Call.PostsRequest() {
			handles++
			a.handle, open[rank] = handles, append(open[rank], handles)
		}
		byRank[rank] = append(byRank[rank], a)
	}
	complete := func(rank, i int) {
		add(rank, action{op: Op{Call: pick(d, Wait, Wait, Waitany, Test, Waitsome)}, handle: open[rank][i]})
		open[rank] = append(open[rank][:i], open[rank][i+1:]...)
	}
	size := func() int64 { return pick[int64](d, 0, 8, 1000, 1008, 30000, 200000) }
	everyRank := func(op Op) {
		for member := range ranks {
			add(member, action{op: op})
		}
	}
	everyRank(Op{Call: WinCreate})
	for step := range int32(d.IntN(70)) {
		rank := d.IntN(ranks)
		switch roll := d.IntN(26); {
		case roll >= 22:
			d.randomEpoch(ranks, size, func(rank int, op Op) { op.Comm = 1; add(rank, action{op: op}) })
		case roll >= 20:
			call := pick(d, Blocking, Nonblocking, Restart).Neighbor(NeighborAlltoallv)
			for member, n := range d.randomGraph(ranks) {
				sizes := make([]int64, len(n.Destinations))
				for i := range sizes {
					sizes[i] = size()
				}
				add(member, action{op: Op{Call: call, Detail: n.Detail(new(mpi.Group), sizes)}})
			}
		case roll < 10:
			to := d.IntN(ranks)
			m := &sentMessage{from: int32(rank), to: int32(to), tag: int32(d.IntN(2)), size: size()}
			recv := Op{Call: pick(d, Recv, Irecv), Source: m.from, RecvTag: pick(d, m.tag, mpi.AnyTag)}
			if d.IntN(4) == 0 {
				m.tag = 2 + step // unique, so that any source will do
				recv.Source, recv.RecvTag = mpi.AnySource, m.tag
			}
			send := Op{Call: pick(d, Send, Ssend, Bsend, Isend, Isend, Issend), Peer: m.to, Tag: m.tag, Size: m.size, Detail: &Detail{Payload: new(any(m))}}
			if to == rank {
				send.Call = pick(d, Isend, Issend)
			}
			add(rank, action{op: send, want: m})
			if recv.Source != mpi.AnySource && recv.Call == Recv && d.flip() {
				add(to, action{op: Op{Call: Probe, Source: recv.Source, RecvTag: recv.RecvTag}})
			} else if d.IntN(4) == 0 {
				claim := &Detail{Claim: new(mpi.Claim)}
				add(to, action{op: Op{Call: Mprobe, Source: recv.Source, RecvTag: recv.RecvTag, Detail: claim}})
				recv = Op{Call: pick(d, Mrecv, Imrecv), Detail: claim}
			}
			add(to, action{op: recv, want: m})
		case roll < 14:
			add(rank, action{op: Op{Call: Compute, Duration: pick(d, sim.Microsecond, 50*sim.Microsecond, sim.Millisecond)}})
		case roll < 18 && len(open[rank]) > 0:
			complete(rank, d.IntN(len(open[rank])))
		case roll >= 18:
			kind := coll.Kind(d.IntN(int(coll.NumKinds)))
			op := Op{Call: CollectiveCall(kind, d.flip()), Size: size(), Type: coll.Float64, Detail: new(Detail)}
			if kind.Rooted() {
				op.Peer = int32(rank)
			}
			if d.flip() {
				op.Detail.Method.Algorithm = pick(d, coll.Algorithms(kind)...)
			}
			if d.IntN(4) == 0 {
				op.Call = Init.Collective(kind)
				everyRank(op)
				op.Call = Restart.Collective(kind)
			}
			everyRank(op)
		}
	}
	for rank := range ranks {
		for len(open[rank]) > 0 {
			complete(rank, 0)
		}
	}
	return byRank
}

func (d dice) randomGraph(ranks int) []Neighbors {
	all := make([]Neighbors, ranks)
	for range d.IntN(3 * ranks) {
		from, to := d.IntN(ranks), d.IntN(ranks)
		all[from].Destinations, all[to].Sources = append(all[from].Destinations, int32(to)), append(all[to].Sources, int32(from))
	}
	return all
}

// randomEpoch adds one whole epoch on the window, of any kind.
func (d dice) randomEpoch(ranks int, size func() int64, add func(rank int, op Op)) {
	origin, target := d.IntN(ranks), d.IntN(ranks)
	accesses := func(origin, target int, passive bool) {
		for range d.IntN(4) {
			op := Op{Call: pick(d, Put, Get, Accumulate, GetAccumulate, FetchAndOp, CompareAndSwap), Peer: int32(target), Size: size(), Type: coll.Float64}
			if passive && d.flip() {
				op.Call = pick(d, Rput, Rget, Raccumulate, RgetAccumulate)
			}
			if add(origin, op); passive && d.flip() {
				add(origin, Op{Call: pick(d, Flush, FlushAll, FlushLocal, FlushLocalAll), Peer: int32(target)})
			}
		}
	}
	switch d.IntN(4) {
	case 0:
		for rank := range ranks {
			add(rank, Op{Call: Fence})
			accesses(rank, d.IntN(ranks), false)
			add(rank, Op{Call: Fence})
		}
	case 1:
		add(target, Op{Call: WinPost, Slots: []int32{int32(origin)}})
		add(origin, Op{Call: WinStart, Slots: []int32{int32(target)}})
		accesses(origin, target, false)
		add(origin, Op{Call: WinComplete})
		add(target, Op{Call: WinWait})
	case 2:
		for rank := range origin + 1 {
			add(rank, Op{Call: Lock, Peer: int32(target), Tag: int32(pick(d, rma.Exclusive, rma.SharedLock))})
			accesses(rank, target, true)
			add(rank, Op{Call: Unlock, Peer: int32(target)})
		}
	default:
		add(origin, Op{Call: LockAll, Tag: int32(rma.SharedLock)})
		accesses(origin, target, true)
		add(origin, Op{Call: UnlockAll})
	}
}

// randomProgram plays actions, and keeps what a test needs to check them.
type randomProgram struct {
	actions  []action
	window   *rma.Shared
	timed    bool // read the clock around every action
	slots    map[int]int32
	testing  bool // the last operation was a Test
	receipts []receiptCheck
	finish   sim.Time
}

type receiptCheck struct {
	Receipt
	want *sentMessage
	by   sim.Time // when it was first seen complete
}

func (p *randomProgram) Fill(s *Stream) bool {
	for i := range p.receipts {
		if _, done := p.receipts[i].Status(); done && p.receipts[i].by < 0 {
			p.receipts[i].by = s.Now()
		}
	}
	if p.testing && len(s.Completed()) > 0 {
		p.actions = p.actions[1:]
	}
	p.testing = false
	for len(p.actions) > 0 && !s.Full() && !(p.timed && !s.Empty()) {
		a := p.actions[0]
		op := a.op
		op.Site = s.Site(Position{Path: "random", Line: int(op.Call) + 1})
		switch {
		case op.Call == WinCreate:
			s.AddWindow(p.window, int32(s.Rank()), rma.Unbounded)
		case op.Call.PostsRequest():
			op.Slot = s.NewRequest()
			p.slots[a.handle] = op.Slot
		case a.handle != 0:
			op.Slots = []int32{p.slots[a.handle]}
		}
		if receipt := s.Add(&op); op.Call.Receives() {
			p.receipts = append(p.receipts, receiptCheck{receipt, a.want, -1})
		} else if a.want != nil && p.timed {
			a.want.sent = s.Now()
		}
		if p.testing = op.Call == Test; p.testing {
			return true
		}
		p.actions = p.actions[1:]
	}
	p.finish = s.Now()
	return !s.Empty()
}
