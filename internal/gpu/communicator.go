package gpu

import (
	"errors"
	"sync"

	"commlab/coll"
	"commlab/coll/nccl"
	"commlab/internal/hardware"
	"commlab/internal/sim"
	"commlab/mpi"
)

// communicator is what the GPUs of one MPI communicator share.
type communicator struct {
	once    sync.Once
	group   *mpi.Group
	user    uint32 // of the GPUs' links
	layout  *nccl.Layout
	members []member

	// Only its node touches these, or if it has several, nobody but World.Settle.
	instances map[uint32]*instance
	trees     map[int]*hardware.SwitchTree // by rail

	lastBegan map[uint32]sim.Time // see peersBegan
}

// member is one rank's side of a communicator. Only its own node touches it.
type member struct {
	*communicator
	device *Device
	rank   int32

	launched, started, finished uint32 // collectives
	current                     *exchange
	pairs                       map[int32]*pair
	early                       map[address][]*parcel // that came before their kernel began
	startedBy                   map[int32]uint32      // how many collectives the next ranks of its chains are known to have begun
	flows                       map[flowsKey][]nccl.Flow
}

// pair is a member's sends to one peer, and its receives from it. They match in order.
type pair struct {
	sends, receives uint32 // launched
	peerReceives    uint32 // that the peer is known to have begun
	sending         []*exchange
	receiving       map[uint32]*exchange
}

// address names the kernel that a parcel is for: a collective, or a receive from a rank.
type address struct {
	source int32
	number uint32
}

// ofCollective is the source of a collective's address.
const ofCollective = -1

type flowsKey struct {
	kind   coll.Kind
	root   int32
	method nccl.Method
}

func (d *Device) memberOf(comm *mpi.Comm) (*member, error) {
	if m := d.members[comm.Group]; m != nil {
		return m, nil
	}
	if comm.Living() < comm.Size {
		return nil, errors.New("a stream cannot use a communicator that has lost ranks; split it first")
	}
	shared, _ := d.world.communicators.LoadOrStore(comm.Group, &communicator{group: comm.Group})
	c := shared.(*communicator)
	c.once.Do(func() { c.connect(d.world) })
	if d.members == nil {
		d.members = map[*mpi.Group]*member{}
	}
	d.members[comm.Group] = &c.members[comm.Rank]
	return &c.members[comm.Rank], nil
}

func (c *communicator) connect(w *World) {
	c.user, c.members, c.instances = w.users.Add(1), make([]member, c.group.Size), map[uint32]*instance{}
	nodes, nics := make([]int32, c.group.Size), make([]uint8, c.group.Size)
	for rank := range c.group.Size {
		world := c.group.WorldRank(rank)
		nodes[rank], nics[rank] = w.cluster.NodeOf(world).Number, w.cluster.NICOf(world)
		c.members[rank] = member{communicator: c, device: w.Device(world), rank: rank}
	}
	c.layout = nccl.NewLayout(nodes, nics)
}

// A pair's channels depend only on whether its two GPUs share a node.
var pairInNode, pairOfNodes = nccl.BlockLayout(2, 2, 1), nccl.BlockLayout(2, 1, 1)

// prepare numbers a communicating kernel, and chooses its method.
func (d *Device) prepare(k *Kernel) (err error) {
	if k.member, err = d.memberOf(k.Comm); err != nil {
		return err
	}
	m, layout, call := k.member, k.member.layout, k.Call
	if k.Work == Collective {
		k.numbers[0] = m.launched
		m.launched++
	} else {
		if k.Source >= 0 {
			k.numbers[1] = m.pairWith(k.Source).receives
			m.pairWith(k.Source).receives++
		}
		peer := k.Source
		if k.Dest >= 0 {
			peer, k.numbers[0] = k.Dest, m.pairWith(k.Dest).sends
			m.pairWith(k.Dest).sends++
		} else {
			call.Size = max(k.Expected, 0)
		}
		if layout = pairInNode; peer >= 0 && m.members[peer].device.cpu.Node() != d.cpu.Node() {
			layout = pairOfNodes
		}
	}
	k.Method, err = d.world.config.Tuner.Choose(layout, call, k.Wish)
	return err
}

func (m *member) pairWith(peer int32) *pair {
	if m.pairs == nil {
		m.pairs = map[int32]*pair{}
	}
	if m.pairs[peer] == nil {
		m.pairs[peer] = &pair{receiving: map[uint32]*exchange{}}
	}
	return m.pairs[peer]
}

// isNext reports whether a collective's turn has come. Those of one communicator run in the order launched, whatever their streams.
func (m *member) isNext(k *Kernel) bool { return m.finished == k.numbers[0] }

// flowsOf gives a kernel's connections. Programs repeat a few calls, so they are kept.
func (m *member) flowsOf(k *Kernel) []nccl.Flow {
	const mostKept = 16
	switch {
	case k.Work == PointToPoint:
		return nccl.Pair(m.rank, k.Dest, k.Source, k.Method)
	case len(m.members) == 1:
		return nil
	}
	key := flowsKey{k.Call.Kind, k.Call.Root, k.Method}
	if m.flows[key] == nil {
		if m.flows == nil || len(m.flows) == mostKept {
			m.flows = map[flowsKey][]nccl.Flow{}
		}
		m.flows[key] = nccl.Flows(m.layout, key.kind, key.root, key.method, m.rank)
	}
	return m.flows[key]
}

// exchangeAt is the running kernel that has an address, or nil.
func (m *member) exchangeAt(a address) *exchange {
	if a.source != ofCollective {
		return m.pairWith(a.source).receiving[a.number]
	}
	if x := m.current; x != nil && x.numbers[0] == a.number {
		return x
	}
	return nil
}

// deliver runs on the member's node.
func (m *member) deliver(p *parcel) {
	if x := m.exchangeAt(p.address); x != nil {
		x.take(p)
		return
	}
	if m.early == nil {
		m.early = map[address][]*parcel{}
	}
	m.early[p.address] = append(m.early[p.address], p)
}
