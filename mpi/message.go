package mpi

import (
	"commlab/coll"
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
	"commlab/nic/match"
)

// message is an envelope on its way, and then a record of how it went.
type message struct {
	*tariff
	packet nic.Packet // the envelope, and after it the packets of a handshake
	next   *message
	long   *handshake     // nil for a standard short message
	trail  *observe.Trail // up to sentAt, and then up to its arrival

	envelope match.Envelope
	from, to int32 // world ranks
	site     observe.Site
	epoch    int32 // of its communicator
	payload  Payload

	sentAt  sim.Time
	origin  sim.Time // when its send was posted; in a collective, the latest entry known to the sender
	arrived sim.Time
	stalled sim.Time // waiting for either host to call MPI

	stage                   stage
	rail                    uint8      // which of the nodes' NICs it takes
	entry                   entryPlace // in the unexpected queue
	wasUnexpected, buffered bool
}

func (m *message) sender() *Process   { return &m.world.processes[m.from] }
func (m *message) receiver() *Process { return &m.world.processes[m.to] }

// route is the way of the envelope and the data, and routeBack that of replies.
func (m *message) route() hardware.Route {
	route := m.world.cluster.RouteOn(m.path, m.from, m.to, m.rail)
	route.Hits, route.Fresh, route.GPUs = m.hits, m.isFresh(), m.gpus
	return route
}

func (m *message) routeBack() hardware.Route { return m.world.cluster.RouteOn(m.path, m.to, m.from, 0) }

func (m *message) status() Status {
	return Status{Source: m.envelope.Source, Tag: m.envelope.Tag, Size: m.size, Payload: m.payload}
}

// Describe implements observe.Subject.
func (m *message) Describe() (observe.Event, bool) {
	return observe.Event{Size: m.size, Peer: m.from, Tag: m.envelope.Tag, Site: m.site, Traffic: trafficOf(m.envelope)}, !m.is(uncounted)
}

// Dispatch implements observe.Message.
func (m *message) Dispatch() observe.Dispatch {
	return observe.Dispatch{
		Sent: m.sentAt, Size: m.size, From: m.from, To: m.to, Tag: m.envelope.Tag, Site: m.site,
		Traffic: trafficOf(m.envelope), Protocol: m.protocol.family(),
	}
}

func trafficOf(e match.Envelope) observe.TrafficClass { return observe.TrafficClass(e.Context & 1) }

type messageList struct{ first, last *message }

func (l *messageList) push(m *message) {
	if m.next = nil; l.first == nil {
		l.first = m
	} else {
		l.last.next = m
	}
	l.last = m
}

func (l *messageList) pop() *message {
	m := l.first
	l.first = m.next
	sim.Prefetch(m.next)
	return m
}

// Role is a set of things that are true of a collective's message. A graph of
// messages that was saved from a run brings them along, so that it costs the same.
type Role uint8

// The roles.
const (
	StepRole     Role = 1 << iota // the collective's code adds to its cost
	FreshRole                     // its data was received, reduced or packed a moment ago
	SharedRole                    // it is part of a stage through shared memory
	RepeatedRole                  // whose data is there already, for an earlier reader
)

// RoleOf describes a step of a collective.
func RoleOf(kind coll.Kind, step *coll.Step) Role {
	role := StepRole
	if step.Shared {
		role = SharedRole
	}
	if step.Published {
		role |= RepeatedRole
	}
	if !kind.Pairwise() || step.Blocks() > 1 {
		role |= FreshRole
	}
	return role
}

// with adds a role to a message's traits.
func (t traits) with(role Role) traits {
	if role&SharedRole != 0 {
		t.flags |= unlisted
	}
	if role&FreshRole != 0 {
		t.flags |= fresh
	}
	if role&RepeatedRole != 0 {
		t.flags |= repeated
	}
	return t
}

// stepOverhead is what posting a message of some size costs the host for its role.
func (c *Config) stepOverhead(role Role, size int64) sim.Time {
	if role&StepRole == 0 {
		return 0
	}
	return c.step.At(size)
}
