package mpi

import (
	"cmp"
	"fmt"

	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
	"commlab/nic/match"
)

// Send describes a message to send.
type Send struct {
	Comm        *Comm
	Dest, Tag   int32
	Size        int64
	Payload     Payload
	Buffer      int32 // names the memory, for the registration cache; 0 if unknown
	Synchronous bool
	Posting
}

// Posting is how a graph's message is posted. A program's has the zero value.
type Posting struct {
	CPU uint8 // that pays its overhead, if the rank has several
	NIC uint8 // that it takes at both ends; the sender chooses
	// Batched means that the next post or wait is part of the same MPI call, and polls for both.
	Batched bool
	Role    Role
	// WorkingSet is the bytes that the rank goes through in the operation; 0 means twice the message.
	WorkingSet int64
}

// Isend begins a call that posts a send.
func (p *Process) Isend(site observe.Site, s *Send) *Request {
	p.begin(site)
	r := p.postAppSend(s)
	if !s.Batched {
		p.pollOnce()
	}
	return r
}

// Bsend begins a call that copies a message into the library's buffer, and posts its send from there.
func (p *Process) Bsend(site observe.Site, s *Send) *Request {
	p.begin(site)
	if s.Comm.WorldRank(s.Dest) != ProcNull {
		p.spend(sim.AtRate(s.Size, p.world.config.CopyBandwidth), observe.CauseOverhead, nil)
	}
	r := p.postAppSend(s)
	p.pollOnce()
	return r
}

func (p *Process) postAppSend(s *Send) *Request {
	r := p.newRequest(SendRequest, p.call.site, nil)
	p.call.posting = r
	r.setCPU(s.CPU)
	p.spend(p.world.config.stepOverhead(s.Role, s.Size), observe.CauseOverhead, r)
	p.postSend(r, s, s.Comm.context, traits{gpus: p.endsOf(s.Buffer)}.with(s.Role), byHost, p.cpu.Stamp())
	return r
}

// postSend has an agent start a send, and returns when the agent is free again.
func (p *Process) postSend(r *Request, s *Send, context uint32, t traits, a agent, from stamp) stamp {
	r.size = s.Size
	if !r.activate(s.Comm, match.Envelope{Context: context, Source: s.Dest, Tag: s.Tag}, s.Buffer, from) ||
		p.faults != nil && p.faults.failsSend(r) {
		return from
	}
	if t.path = p.world.cluster.Path(p.rank, r.Peer); t.path == hardware.Network {
		if r.markRemote(); s.Size > p.world.largestMessage {
			p.Fail(p.world.tooLong(s.Size))
			return from
		}
	}
	m := p.newMessage(r, s, t, from.At)
	ready := p.payForSend(r, a, from)
	m.trail = ready.Trail
	// Where nothing else can use the NIC first, its time is booked now, which saves an event.
	alone := !p.sharesNode && !p.cpu.HasSeveral() && p.longSends == 0 && t.path == hardware.Network && p.world.config.onlyHostSends
	if alone || ready.At <= p.cpu.Now() {
		r.inject(ready.At)
	} else {
		p.cpu.Node().At(ready.At, (*injection)(r))
	}
	return ready
}

func (w *World) tooLong(size int64) error {
	return &LimitError{fmt.Sprintf("a message of %d bytes is too long to follow through the links, which take at most %d", size, w.largestMessage),
		"check its size, or raise link_quantum"}
}

// newMessage makes the message of a send that is posted at a time, under the protocol that it gets.
func (p *Process) newMessage(r *Request, s *Send, t traits, at sim.Time) (m *message) {
	tariff := p.tariffFor(r.Peer, s.Size, t, cmp.Or(s.WorkingSet, 2*s.Size))
	if tariff.protocol == shortOnCredit && !p.credits.take(r.Peer, p.world.config.Credits) {
		t.flags |= lacksCredit
		tariff = p.tariffFor(r.Peer, s.Size, t, 0)
	}
	if tariff.isLong() || s.Synchronous {
		m = &newHandshake(r, tariff.protocol).message
		p.longSends++
	} else {
		m = p.pools.getMessage(r.isStep)
	}
	m.tariff, m.rail = tariff, s.NIC
	m.envelope = match.Envelope{Context: r.envelope.Context, Source: s.Comm.Rank, Tag: s.Tag}
	if p.world.config.Bins != nil && !t.is(unlisted) {
		p.matching.findBin(&m.envelope, s.Comm.Group)
	}
	m.from, m.to, m.site, m.payload, m.epoch = p.rank, r.Peer, r.Site, s.Payload, s.Comm.epoch
	m.sentAt, m.origin, m.stalled, m.wasUnexpected, m.buffered = at, r.origin(at), 0, false, false
	m.packet.Receiver, m.packet.Kind, m.packet.Bytes = m, nic.Short, s.Size
	if tariff.isLong() {
		m.packet.Kind, m.packet.Bytes = nic.Header, 0
	}
	if p.observer.Departed(); !t.is(uncounted) {
		p.observer.Sent(m.to, m.size)
		p.observer.Dispatched(m)
	}
	if t := p.world.job.Tracker; t != nil {
		m.arrived = sim.Never
		t.Sent(p.rank, m)
	}
	r.message = m
	return m
}

// payForSend has an agent do its work for a send, and returns when the message is ready to leave.
func (p *Process) payForSend(r *Request, a agent, from stamp) stamp {
	c, m := &p.world.config, r.message
	if m.isLong() && m.path == hardware.Network {
		from = r.register(a, from)
	}
	if m.protocol == longEager && c.LongSendHolds && !r.isStep {
		m.long.holds = true
		p.call.need++
	}
	cost := m.sendCost(a) + r.packing(m.size)
	if p.cpu.HasSeveral() {
		return r.workOnOwnCPU(p.cpu.Stamp(), cost, observe.CauseOverhead)
	}
	return p.work(a, from, cost, observe.CauseOverhead, r)
}

// injection is the event of a send that is ready to leave.
type injection Request

func (i *injection) Fire() { (*Request)(i).inject(i.process.cpu.Now()) }

// inject hands a send's envelope to the hardware.
func (r *Request) inject(ready sim.Time) {
	m, observer := r.message, &r.process.observer
	if m.long != nil {
		m.long.begin(ready)
		return
	}
	r.message = nil
	accepted := m.sendEnvelope(ready)
	observer.Event(observe.ReqXferBegin, accepted.At, r)
	observer.Event(observe.ReqXferEnd, accepted.At, r)
	r.complete(accepted)
}

// sendEnvelope returns when its first byte leaves.
func (m *message) sendEnvelope(ready sim.Time) stamp {
	start := m.route().Send(&m.packet, ready)
	if m.trail != nil {
		m.trail = m.trail.Extend(m.path.Queueing(), start, m.from, m.site)
	}
	return stamp{At: start, Trail: m.trail}
}
