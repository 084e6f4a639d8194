package mpi

import (
	"fmt"

	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
)

// protocol is how a message's data gets to its receiver.
type protocol uint8

const (
	short         protocol = iota // with its envelope
	shortOnCredit                 // likewise, into a buffer that the receiver keeps for this sender
	longEager                     // at once, apart from its envelope: see eager.go
	rendezvous                    // when the receiver asks for it: see rendezvous.go
	singleCopy                    // within a node, by the receiver's CPU: see shared_memory.go
	doubleCopy                    // by both CPUs, through a buffer that they share
)

func (p protocol) isLong() bool { return p >= longEager }

// family is the protocol as scripts know it.
func (p protocol) family() observe.Protocol {
	switch {
	case p == longEager:
		return observe.Eager
	case p.isLong():
		return observe.Rendezvous
	}
	return observe.Short
}

// ProtocolFunction is a user's choice of protocols. It is pure.
type ProtocolFunction interface {
	fmt.Stringer
	// NewChooser gives the function for one goroutine of one run.
	NewChooser() ProtocolChooser
}

// ProtocolChooser chooses the protocol of a message.
type ProtocolChooser func(size int64, path hardware.Path, collective bool) (observe.Protocol, error)

// familyFor is the protocol that the machine wants for a message that a process sends.
func (c *Config) familyFor(p *Process, size int64, path hardware.Path, traffic observe.TrafficClass) observe.Protocol {
	switch {
	case c.Protocol != nil:
		family, err := p.shard.chooseProtocol(size, path, traffic == observe.Collectives)
		if err != nil {
			p.Fail(err)
		}
		return family
	case size <= c.paths[path].eagerLimit:
		return observe.Short
	case c.LongEager:
		return observe.Eager
	}
	return observe.Rendezvous
}

// protocolFor chooses a message's protocol. One that goes on credit must still get one.
func (c *Config) protocolFor(p *Process, size int64, t traits) protocol {
	betweenNodes := t.path == hardware.Network
	if t.is(unlisted) && !betweenNodes {
		return short // a stage through shared memory copies whatever its size
	}
	switch family := c.familyFor(p, size, t.path, t.traffic()); {
	case t.is(lacksCredit):
		return rendezvous
	case family == observe.Short && c.Credits != Unlimited && betweenNodes && !t.is(unlisted) && !t.is(offloaded):
		return shortOnCredit
	case family == observe.Short:
		return short
	case family == observe.Eager && betweenNodes:
		return longEager
	case !betweenNodes && !t.is(offloaded) && t.gpus == 0:
		return c.longInNode
	}
	return rendezvous
}

// credits counts, by peer, the buffers that a rank's unmatched short messages take up.
type credits map[int32]int64

// take reserves one of a peer's buffers, and reports whether there was one. If not,
// the message goes by rendezvous: stalling it could deadlock a correct program.
func (c *credits) take(peer int32, limit int64) bool {
	if *c == nil {
		*c = credits{}
	}
	if (*c)[peer] >= limit {
		return false
	}
	(*c)[peer]++
	return true
}

// creditReturn tells a sender that its message has been matched.
type creditReturn struct {
	packet nic.Packet
	sender *Process
	peer   int32
}

func (m *message) returnCredit(at sim.Time) {
	c := &creditReturn{sender: m.sender(), peer: m.to}
	c.packet.Receiver = c
	m.routeBack().Send(&c.packet, at)
}

func (c *creditReturn) Arrived(*nic.Packet) { c.sender.credits[c.peer]-- }

// CreditBuffers is the memory that each node, by its number, keeps for other nodes' short messages.
func (w *World) CreditBuffers() map[int32]observe.Bytes {
	forEach := int64(min(float64(w.config.Credits)*float64(w.config.EagerLimit), float64(Unlimited)))
	byNode := map[int32]observe.Bytes{}
	for i := range w.processes {
		for peer := range w.processes[i].credits {
			node := w.cluster.NodeOf(peer).Number
			total := byNode[node]
			total.Add(forEach)
			byNode[node] = total
		}
	}
	return byNode
}
