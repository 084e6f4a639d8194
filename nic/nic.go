// Package nic is a node's network interface: its ports, its processor and its memory.
// Its match lists are in nic/match.
//
// A [Packet] is one unit on the wire. A [Network] joins the [NIC]s of a job through the
// fabric. Only package commlab is a supported Go API.
package nic

import (
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// Kind says how a packet queues.
type Kind uint8

// The kinds of packet. Headers and short messages are "ordered": between two
// ranks they arrive in the order sent, which keeps messages from overtaking.
const (
	Control Kind = iota // passes every queue
	Header              // has no payload; passes data, but not ordered packets
	Short               // an envelope with its payload
	Data                // a fragment of a long message, whose Receiver is a LongMessage
)

// Ordered reports whether packets of the kind must not overtake each other.
func (k Kind) Ordered() bool { return k == Header || k == Short }

// Receiver is told when the whole of its packet has arrived.
type Receiver interface {
	Arrived(*Packet)
}

// LongMessage is the Receiver of Data.
type LongMessage interface {
	Receiver
	Size() int64
}

// Packet is one unit on the wire. It must not change until it has arrived.
type Packet struct {
	Receiver Receiver
	Bytes    int64
	Kind     Kind
	// Bulk marks a GPU kernel's packet. It has the wire's least latency, and crosses links in a few large turns.
	Bulk bool

	queued  bool // at the receiving NIC, behind a packet whose tail is still in the fabric
	partial bool // its head has arrived, and its tail's time is not known
	brief   bool // on the wire
	rail    uint8
	to      *NIC
	wire    sim.Time // for its bytes, at the NIC's rate
	tail    sim.Time // the earliest that it can be whole
	inLinks sim.Time
}

// Contention is how long shared links held up a packet that has arrived.
func (p *Packet) Contention() sim.Time { return p.inLinks }

// NIC is one node's interface, of one or more rails. Each serves packets in order in each direction.
type NIC struct {
	network  *Network
	shard    *sim.Shard
	id       int32
	pending  int32 // ordered packets whose delivery is scheduled
	sequence uint64

	first   rail
	others  []rail    // as far as packets have named them
	stalled []*Packet // ordered packets, of which the first waits for its tail

	sending, receiving observe.PortUse
	Memory             Memory
}

// A rail is one of a node's NICs: a port in each direction, and a processor.
type rail struct {
	out, in   port
	processor Processor
}

// ProcessorOf is the processor of one of the node's NICs.
func (n *NIC) ProcessorOf(rail uint8) *Processor { return &n.rail(rail).processor }

func (n *NIC) rail(number uint8) *rail {
	if number == 0 {
		return &n.first
	}
	for len(n.others) < int(number) {
		n.others = append(n.others, rail{})
	}
	return &n.others[number-1]
}

// port is one direction of a NIC.
type port struct {
	free        sim.Time
	lastOrdered sim.Time
}

// Use is what the NIC has done so far.
func (n *NIC) Use() observe.NICUse {
	use := observe.NICUse{MemoryMarks: n.Memory.MemoryMarks, Busy: n.first.processor.Busy, Sending: n.sending, Receiving: n.receiving}
	for i := range n.others {
		use.Busy += n.others[i].processor.Busy
	}
	return use
}

// occupy gives a packet its turn at a port, and returns when its first and last bytes pass.
func (n *NIC) occupy(port *port, use *observe.PortUse, p *Packet, ready sim.Time) (start, end sim.Time) {
	start = max(ready, port.free)
	if end = start.Plus(p.wire); n.network.slowNICs != nil {
		end = n.network.slowNICs.Finish(n.id, start, p.wire)
	}
	port.free = end.Plus(n.network.gap.At(p.Bytes))
	use.Busy += port.free - start
	use.Waited = use.Waited.Plus(start - ready)
	return start, end
}

// Now is the time of the event that is running.
func (n *NIC) Now() sim.Time { return n.shard.Now() }

// At schedules an event of this node's hardware.
func (n *NIC) At(t sim.Time, h sim.Handler) {
	n.sequence++
	n.shard.Schedule(n.id, t, sim.NewOrder(sim.FromHardware, n.id, n.sequence), h)
}

// arrivalOrder breaks the tie between packets that reach a node at one instant:
// that of the next node up comes first, and so on round the job. If every node
// favoured node 0, the senders of an exchange would all serve one receiver at a time.
func arrivalOrder(from, to int32, sequence uint64) sim.Order {
	return sim.NewOrder(sim.FromNetwork, (from-to)&(sim.MaxNodes-1), sequence)
}
