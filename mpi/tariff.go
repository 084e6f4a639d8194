package mpi

import (
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// tariff is what all messages of one size and kind have in common: their protocol, and what they
// cost. A run has few kinds and many messages, so each shard remembers its latest tariffs. They never change.
type tariff struct {
	messageKind
	world    *World
	protocol protocol
	sending  sim.Time // the host's
	// receiving is the host's time in the call that completes the receive: if that was posted in time, and if not.
	receiving, receivingLate sim.Time
}

// messageKind is all that a tariff depends on.
type messageKind struct {
	size int64
	traits
	hits     hardware.Hits // within a node
	crowding int32         // the ranks on that node
}

// traits say how a message and its receive are to be treated.
type traits struct {
	path  hardware.Path // for a receive, the farthest that its message can come
	gpus  hardware.Ends // see hardware.Route
	flags traitFlags
}

type traitFlags uint8

const (
	offloaded    traitFlags = 1 << iota // part of a collective that does not wait for the host
	unlisted                            // matched apart from the application's queues, at no cost
	uncounted                           // not the application's traffic
	repeated                            // its data is in shared memory already, for an earlier reader
	fresh                               // see hardware.Route
	inCollective                        // for a user's choice of protocol
	lacksCredit                         // it would have been short
)

func (t traits) is(flag traitFlags) bool { return t.flags&flag != 0 }

// remembered is how many tariffs a shard keeps, as a power of two.
const remembered = 9

// scatter picks a place among those remembered.
func scatter(a, b uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (a*goldenRatio + b) * goldenRatio >> (64 - remembered)
}

// tariffFor is that of a message from the process to a world rank.
func (p *Process) tariffFor(to int32, size int64, t traits, workingSet int64) *tariff {
	kind := messageKind{size: size, traits: t}
	if t.path != hardware.Network {
		kind.hits, kind.crowding = p.cpu.Hits(workingSet), p.cpu.Node().Ranks
	}
	known := &p.shard.tariffs[scatter(uint64(size), uint64(t.path)|uint64(t.flags)<<8|uint64(kind.hits)<<16)]
	if *known == nil || (*known).messageKind != kind || p.world.job.Forgetful {
		*known = p.newTariff(to, kind)
	}
	return *known
}

func (p *Process) newTariff(to int32, kind messageKind) *tariff {
	w, c := p.world, &p.world.config
	t := &tariff{messageKind: kind, world: w, protocol: c.protocolFor(p, kind.size, kind.traits)}
	t.sending, t.receiving = c.paths[t.path].send.At(t.size), c.paths[t.path].recv.At(t.size)
	isBounced := c.CopyBandwidth > 0 && !t.isLong() && t.gpus == 0
	switch {
	case t.gpus != 0:
		t.sending = t.sending.Plus(w.deviceSendCost(t.size, t.path, t.isLong()))
	case t.path != hardware.Network && w.loadsCPUs:
		t.addCopies(p, w.cluster.RouteOn(t.path, p.rank, to, 0))
		isBounced = isBounced && w.cluster.CPUCopies() == 0 // or else that copy has just been counted
	}
	if t.receivingLate = t.receiving; isBounced {
		t.receivingLate = t.receiving.Plus(sim.AtRate(t.size, c.CopyBandwidth))
	}
	if c.CopyAlways {
		t.receiving = t.receivingLate
	}
	return t
}

func (t *tariff) isLong() bool { return t.protocol.isLong() }

// isFresh is as for hardware.Route. Most protocols go through a buffer that the sender fills.
func (t *tariff) isFresh() bool {
	return t.is(fresh) || t.path != hardware.Network && t.protocol != singleCopy && t.protocol != rendezvous
}

// envelopeBytes is the data that travels with the envelope.
func (t *tariff) envelopeBytes() int64 {
	if t.isLong() {
		return 0
	}
	return t.size
}

func (t *tariff) sendCost(a agent) sim.Time {
	if a == byNIC {
		return t.world.config.paths[hardware.Network].packet[byNIC]
	}
	return t.sending
}

func (m *message) receiveCost() sim.Time {
	if m.wasUnexpected {
		return m.receivingLate
	}
	return m.receiving
}

// traffic is the class of a message with these traits.
func (t traits) traffic() observe.TrafficClass {
	if t.is(inCollective) {
		return observe.Collectives
	}
	return observe.PointToPoint
}
