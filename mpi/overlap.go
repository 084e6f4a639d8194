package mpi

import (
	"commlab/coll"
	"commlab/internal/hardware"
	"commlab/internal/sim"
)

// Overlap says how much of a request's time compute could hide.
type Overlap struct {
	// The host's time that it took before the call that completes it.
	Post   sim.Time // in the posting call
	Poll   sim.Time // in other calls
	Stolen sim.Time // out of compute

	Window   sim.Time // compute between its post and the call that completes it
	Transfer sim.Time // on the idle machine with its peer ready; 0 for a collective
	Exposed  sim.Time // in the completing call
}

// Measure describes a request that is being reaped.
func (o *Overlap) Measure(r *Request) {
	p := r.process
	o.Post, o.Poll, o.Stolen, o.Transfer = r.post, r.poll, 0, 0
	if r.optional != nil {
		o.Stolen = r.optional.stolen
	}
	o.Window, o.Exposed = p.cpu.Compute-r.computed, max(r.doneAt-p.call.start, 0)+r.receiveCost()
	switch {
	case r.Kind == AccessRequest:
		o.Transfer = r.OneSided().Idle
	case r.Kind != CollectiveRequest && r.Peer != ProcNull && !r.cancelled && !r.failed:
		o.Transfer = r.idleTime()
	}
}

// IdleExchange is the time of a round of steps on the idle machine, if the
// peers start with this rank, and send it messages like those that it sends.
func (p *Process) IdleExchange(g *Group, steps []coll.Step) (end sim.Time) {
	var posted, receiving sim.Time
	portFree := map[bool]sim.Time{} // of the NIC, and of the way into memory
	for _, step := range steps {
		peer := g.WorldRank(int32(step.Peer))
		if step.Op != coll.Send || peer == ProcNull {
			continue
		}
		m := message{tariff: p.tariffFor(peer, step.Bytes, traits{path: p.world.cluster.Path(p.rank, peer), flags: inCollective}, 2*step.Bytes), from: p.rank, to: peer}
		route, remote := m.route(), m.path == hardware.Network
		posted += m.sending
		receiving += m.receiving
		ready, data := posted, route.Idle(m.size, m.isLong())
		if m.isLong() && m.protocol != longEager {
			ready += 2 * route.Idle(0, false).Latency
		}
		start := max(ready, portFree[remote])
		portFree[remote] = start.Plus(data.Leave)
		end = max(end, start.Plus(data.Wire)+data.Latency)
	}
	return end + receiving
}

// idleTimes is how long a message takes at each end, by RequestKind, with nothing in its way.
type idleTimes struct {
	tariff *tariff
	hops   int32
	isSync bool
	times  [2]sim.Time
}

func (r *Request) idleTime() sim.Time {
	p, m := r.process, r.message
	c := &p.world.config
	if m == nil {
		return p.tariffFor(r.Peer, r.size, traits{path: p.world.cluster.Path(p.rank, r.Peer)}, 2*r.size).sending
	}
	if c.paysToHash || m.long != nil && m.long.pinned != (pinTimes{}) {
		return m.idleTimes()[r.Kind]
	}
	var hops int32
	if m.path == hardware.Network {
		hops = p.world.cluster.Hops(m.from, m.to)
	}
	known := &p.shard.idleTimes[scatter(uint64(m.size), uint64(m.path)|uint64(hops)<<8)]
	if known.tariff != m.tariff || known.hops != hops || known.isSync != (m.long != nil) {
		*known = idleTimes{m.tariff, hops, m.long != nil, m.idleTimes()}
	}
	return known.times[r.Kind]
}

// idleTimes follows the protocol's steps.
func (m *message) idleTimes() (times [2]sim.Time) {
	c := &m.world.config
	a := c.handler(traits{path: m.path})
	route := m.route()
	sent, intake := m.sending, c.paths[m.path].packet[a]
	envelope, search := route.Idle(m.envelopeBytes(), false), c.MatchCost+c.hashCost(m.envelope)
	times[RecvRequest] = sent + envelope.Latency + envelope.Wire + intake + search + m.receiving
	if m.long == nil {
		return times
	}
	h, control := m.long, route.Idle(0, false).Latency
	sent += h.pinned[SendRequest]
	matched := sent + control + intake + search + h.pinned[RecvRequest]
	if a == byHost {
		intake = 0
	}
	if !m.isLong() {
		times[SendRequest] = matched + envelope.Wire + control + intake
		return times
	}
	replied, start, data := matched+control+intake, sent, route.Idle(m.size, true)
	switch m.protocol {
	case singleCopy:
		start, replied = matched, matched.Plus(data.Wire)+data.Latency+control+intake
	case rendezvous, doubleCopy:
		start = replied
	}
	times[SendRequest] = max(start.Plus(data.Leave), replied)
	times[RecvRequest] = max(start.Plus(data.Wire)+data.Latency+intake, matched) + m.receiving
	return times
}

// Blame says when a complete request's peer was ready, and how long it then
// waited for a host to call MPI. For a collective, the peer is the last rank known to have entered.
func (r *Request) Blame() (peerReady, stalled sim.Time) {
	m := r.message
	switch {
	case r.failed || r.Kind == RecoveryRequest:
		return r.doneAt, 0
	case r.whole != nil && !r.isStep:
		return r.whole.owner.blame()
	case m == nil || r.Kind == SendRequest && m.long == nil:
		return 0, 0
	case r.Kind == RecvRequest:
		return m.origin, m.stalled
	}
	return m.long.recvOrigin, m.stalled
}
