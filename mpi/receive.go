package mpi

import (
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
	"commlab/nic/match"
)

// Recv describes the messages that a receive or a probe accepts.
type Recv struct {
	Comm        *Comm
	Source, Tag int32
	Buffer      int32 // as in Send
	Posting
}

// Irecv begins a call that posts a receive.
func (p *Process) Irecv(site observe.Site, from *Recv) *Request {
	p.begin(site)
	r := p.postAppRecv(from)
	if !from.Batched {
		p.pollOnce()
	}
	return r
}

// Sendrecv begins a call that posts a receive and then a send.
func (p *Process) Sendrecv(site observe.Site, from *Recv, s *Send) (recv, send *Request) {
	p.begin(site)
	recv = p.postAppRecv(from)
	send = p.postAppSend(s)
	p.pollOnce()
	return recv, send
}

func (p *Process) postAppRecv(from *Recv) *Request {
	r := p.newRequest(RecvRequest, p.call.site, nil)
	p.call.posting = r
	r.setCPU(from.CPU)
	p.spend(p.world.config.stepOverhead(from.Role, 0), observe.CauseOverhead, r)
	p.postRecv(r, from, from.Comm.context, traits{}.with(from.Role), byHost, p.cpu.Stamp())
	return r
}

// postRecv searches the unexpected queue for a receive that an agent posts, and queues it on a miss.
func (p *Process) postRecv(r *Request, want *Recv, context uint32, t traits, poster agent, from stamp) {
	r.postedAt, r.order = from.At, p.nextOrder()
	if !r.activate(want.Comm, match.Envelope{Context: context, Source: want.Source, Tag: want.Tag}, want.Buffer, from) {
		return
	}
	if t.path = p.farthestPath(want.Comm, r.Peer); t.path == hardware.Network && r.Peer != AnySource {
		r.markRemote()
	}
	if p.world.config.Bins != nil && !t.is(unlisted) {
		p.matching.findBin(&r.envelope, want.Comm.Group)
	}
	a := p.searcher(t, poster)
	m, from := p.matching.post(r, t, a, from)
	if m == nil {
		if p.faults != nil && !r.isStep && p.faults.failsReceive(r.Peer, r.epoch()) {
			p.faults.fail(r)
		}
		return
	}
	if m.arrived > from.At {
		from = stamp{At: m.arrived, Trail: m.trail}
	}
	// The host is in the library now, so it need not wait for a poll to answer.
	if p.world.config.answerer(m.traits) == byHost {
		a = byHost
	}
	r.matched(m, a, from)
}

// farthestPath is the farthest that a message can come from a peer, which may be AnySource.
func (p *Process) farthestPath(comm *Comm, peer int32) hardware.Path {
	switch {
	case peer == AnySource && comm.onOneNode(p.world):
		return hardware.SameNode
	case peer < 0 || !p.sharesNode && peer != p.rank:
		return hardware.Network
	}
	return p.world.cluster.Path(p.rank, peer)
}

// Arrived takes in a message's envelope.
func (m *message) Arrived(*nic.Packet) {
	p := m.receiver()
	p.observer.Landed()
	if p.faults != nil && p.faults.refuses(m) {
		p.observer.Refused(m, p.cpu.Now())
		return
	}
	m.arrived = p.cpu.Now()
	if m.long != nil {
		m.long.order = p.nextOrder()
	}
	if m.trail != nil {
		m.trail = m.route().Explain(m.trail, &m.packet, m.packet.Bytes, m.arrived, m.site)
	}
	p.observer.Reached(m, m.arrived, m.trail)
	if a := p.matcher(m.traits); a != byHost {
		p.matchArrival(m, a)
	} else {
		p.leaveForPoll(m, toMatch, m.trail)
	}
}

// nextOrder numbers posts and arrivals, which tells which came first even within an instant.
func (p *Process) nextOrder() uint32 {
	p.order++
	return p.order
}

// matchArrival has an agent search the posted queue for a message, and queue it on a miss.
func (p *Process) matchArrival(m *message, a agent) {
	r, from := p.matching.arrive(m, a)
	if r == nil {
		if p.call.asking && !m.is(unlisted) {
			p.resume(m.trail)
		}
		return
	}
	if a == byHost && r.postedAt < p.call.start {
		if stalled := p.stalledSince(m, stamp{At: max(m.arrived, r.postedAt), Trail: m.trail}); m.isLong() && r.postedAt <= m.arrived {
			from.Trail = stalled.Trail.Extend(observe.CauseOverhead, from.At, p.rank, r.Site)
		}
	}
	r.matched(m, a, from)
}

// matched joins a receive and a message. The agent is the one that can answer at once.
func (r *Request) matched(m *message, a agent, at stamp) {
	r.message = m
	r.process.observer.Matched(m, at.At, r.postedAt, r.Site)
	if m.gpus != 0 {
		at = m.reachGPU(at)
	}
	if m.protocol == shortOnCredit {
		m.returnCredit(at.At)
	}
	if m.long != nil {
		m.long.match(r, a, at)
		return
	}
	r.complete(at)
}

// receiveCost is what the host pays for a request in the call that completes it.
func (r *Request) receiveCost() (cost sim.Time) {
	if r.process.world.hasGPUs {
		cost = r.lastCopy()
	}
	if r.Kind != RecvRequest || r.message == nil || r.failed || r.process.cpu.HasSeveral() {
		return cost
	}
	return cost + r.message.receiveCost() + r.packing(r.message.size)
}

// Cancel begins a call that withdraws a receive, unless it has matched. A send
// cannot be withdrawn. Either way the request must still be completed.
func (p *Process) Cancel(site observe.Site, r *Request) {
	p.begin(site)
	if r.Kind == RecvRequest && p.matching.withdraw(r, p.cpu.Clock()) {
		r.cancelled = true
		r.complete(p.cpu.Stamp())
	}
	p.pollOnce()
}
