package gpu

import (
	"fmt"
	"slices"

	"commlab/coll/nccl"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// exchange is a communicating kernel that is running.
type exchange struct {
	*Kernel
	cut    nccl.Cut
	stages []stage // two for each flow
	ring   ringPlan

	ready       observe.Stamp // when it could first send
	done        observe.Stamp // the end of all that it has sent and received so far
	pending     int           // stages that have not ended, and parcels that have not left
	latestStart sim.Time      // of any rank, as far as parcels have told this one
	idle        sim.Time      // the longest that one of its parcels would take on the idle machine

	useBefore     observe.GPUUse
	coveredBefore sim.Time
}

func (d *Device) startCommunicating(k *Kernel) {
	m := k.member
	d.holdChannels(int(k.Method.Channels))
	x := &exchange{Kernel: k, cut: nccl.CutOf(m.layout, k.Call, k.Method), latestStart: k.started.At, useBefore: d.use, coveredBefore: d.covered}
	k.exchange, x.ready = x, x.after(k.started, d.world.config.KernelLatency, observe.CauseOverhead)
	x.done, x.ring = x.ready, planRing(m.layout, &x.cut)
	flows := m.flowsOf(k)
	x.stages, x.pending = make([]stage, 2*len(flows)), 2*len(flows)+1
	for i := range x.stages {
		x.stages[i].init(x, flows, i)
	}
	own := x.register()
	early := m.early[own]
	delete(m.early, own)
	for _, p := range early {
		x.take(p)
	}
	if !x.ring.isGated {
		x.begin()
	}
}

// register lets parcels find the exchange, and tells those who must know that it has begun.
func (x *exchange) register() address {
	m := x.member
	if x.Work == Collective {
		own := address{ofCollective, x.numbers[0]}
		m.current, m.started = x, own.number+1
		for i := range x.stages {
			if from := x.stages[i].From; x.Call.Kind.Rooted() && len(from) > 0 {
				x.sendCredit(from[0], own)
			}
		}
		m.tell(note{exchange: x, news: hasStarted, at: x.ready})
		return own
	}
	if x.Dest >= 0 {
		m.pairWith(x.Dest).sending = append(m.pairWith(x.Dest).sending, x)
	}
	own := address{x.Source, x.numbers[1]}
	if x.Source >= 0 {
		m.pairWith(x.Source).receiving[own.number] = x
		x.sendCredit(x.Source, address{m.rank, own.number})
	}
	return own
}

// begin lets the stages send.
func (x *exchange) begin() {
	for i := range x.stages {
		x.stages[i].first = observe.Later(x.stages[i].first, x.ready)
		x.stages[i].isOpen = true
	}
	x.advance()
	x.settle(x.ready)
}

func (x *exchange) advance() {
	for i := range x.stages {
		x.stages[i].advance()
	}
}

// take accepts a parcel, whose arrival may still be to come.
func (x *exchange) take(p *parcel) {
	if x.device == nil || p.stage >= len(x.stages) {
		return // the rank has died, or the ranks disagree, which is about to be found
	}
	if x.Work == PointToPoint && x.Expected >= 0 && x.Expected != p.size && x.device.shard.err == nil {
		x.device.shard.err = &SiteError{x.device.rank, x.Site, fmt.Errorf("it receives %d bytes, but rank %d sends %d; NCCL needs the same size at both ends",
			x.Expected, x.member.group.WorldRank(x.Source), p.size)}
	}
	x.latestStart, x.idle = max(x.latestStart, p.latestStart), max(x.idle, p.idle)
	x.stages[p.stage].take(p)
}

// hasCredit reports whether the connection to a peer has room for the kernel's chunks, or the peer is
// there to take them. Only a chain and a send need ask, as any other kernel waits for all of its peers anyway.
func (x *exchange) hasCredit(peer int32) bool {
	var begun uint32
	switch m := x.member; {
	case x.Work == PointToPoint:
		begun = m.pairWith(peer).peerReceives
	case x.Call.Kind.Rooted():
		begun = m.startedBy[peer]
	default:
		return true
	}
	callsThatFit := nccl.Slots / max(x.cut.Chunks(), 1)
	return int64(x.numbers[0]) < int64(begun)+callsThatFit
}

// credited runs when a peer is known to have begun the kernel that has an address.
func (m *member) credited(peer int32, a address, at observe.Stamp) {
	waiting := []*exchange{m.current}
	if a.source != ofCollective {
		p := m.pairWith(peer)
		p.peerReceives, waiting = max(p.peerReceives, a.number+1), slices.Clone(p.sending)
	} else {
		if m.startedBy == nil {
			m.startedBy = map[int32]uint32{}
		}
		m.startedBy[peer] = max(m.startedBy[peer], a.number+1)
	}
	for _, x := range waiting {
		for i := 0; x != nil && x.device != nil && i < len(x.stages); i++ {
			if s := &x.stages[i]; s.lacksCredit && s.To[0].Peer == peer {
				s.first, x.latestStart = observe.Later(s.first, at), max(x.latestStart, at.At)
				s.advance()
			}
		}
	}
}

// settle counts off one thing that the kernel waits for.
func (x *exchange) settle(at observe.Stamp) {
	x.done = observe.Later(x.done, at)
	switch x.pending--; {
	case x.pending > 0 || x.device == nil:
	case x.ring.isGated:
		x.member.tell(note{exchange: x, news: hasEnded, at: x.done})
	default:
		x.device.cpu.Node().At(max(x.done.At, x.device.cpu.Now()), x)
	}
}

// Fire ends the kernel.
func (x *exchange) Fire() {
	d, m := x.device, x.member
	if d == nil {
		return
	}
	d.holdChannels(-int(x.Method.Channels))
	if x.Work == Collective {
		m.current, m.finished = nil, m.finished+1
	}
	if x.Work == PointToPoint && x.Dest >= 0 {
		m.pairs[x.Dest].sending = slices.DeleteFunc(m.pairs[x.Dest].sending, func(other *exchange) bool { return other == x })
	}
	if x.Work == PointToPoint && x.Source >= 0 {
		delete(m.pairs[x.Source].receiving, x.numbers[1])
	}
	o := Overlap{
		Window: d.covered - x.coveredBefore, Stolen: d.use.Stolen - x.useBefore.Stolen, Exposed: d.use.Exposed - x.useBefore.Exposed,
		Transfer: d.world.config.KernelLatency.Plus(x.idle),
	}
	d.use.Late = min(d.use.Late+min(o.Exposed, x.latestStart-x.started.At), d.use.Exposed)
	d.host.Communicated(x.Kernel, &o)
	d.finish(x.Kernel, x.after(x.done, d.cpu.Now()-x.done.At, observe.CauseLatency))
}

// after is a stamp so much later.
func (x *exchange) after(from observe.Stamp, d sim.Time, cause observe.Cause) observe.Stamp {
	at := from.At.Plus(d)
	return observe.Stamp{At: at, Trail: from.Trail.Extend(cause, at, x.member.device.rank, x.Site)}
}
