package mpi

import (
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// Where node_copies is set, the ranks' own CPUs move messages within a node.
//
//	short:        sender copies in →  receiver copies out
//	single copy:  header →  receiver copies from the sender's buffer  ← reply
//	double copy:  header →  ← reply   sender copies in, and the receiver copies out behind it
//
// Both ranks are on one node, so either may touch all of a handshake.

// addCopies turns the library's overheads into all that the two CPUs spend on a message within their node.
func (t *tariff) addCopies(sender *Process, route hardware.Route) {
	long, copies := t.isLong(), t.world.cluster.CPUCopies() > 0
	if t.is(unlisted) {
		// A stage through shared memory copies any size as it would a short message, but as fast as a long one.
		long = t.world.config.familyFor(sender, t.size, t.path, observe.Collectives) != observe.Short
	}
	cost := route.CopyCost(t.size, long)
	t.sending, t.receiving = t.sending.Times(cost.Slowdown), t.receiving.Times(cost.Slowdown)
	switch {
	case t.isLong() || !copies:
	case t.is(unlisted) && !t.is(uncounted): // such a stage sets and reads flags, and needs none of the library's queues
		t.sending, t.receiving = cost.Copy, cost.Copy
	default:
		t.sending, t.receiving = t.sending.Plus(cost.Copy), t.receiving.Plus(cost.Copy)
	}
	if t.is(repeated) && copies {
		t.sending = 0
	}
}

// copyOut has an agent of the receiver copy a long message, and returns when that is done.
func (h *handshake) copyOut(a agent, from stamp) stamp {
	p, route := h.receiver(), h.route()
	cost := *route.CopyCost(h.size, true)
	var earliestEnd sim.Time
	if h.protocol == singleCopy {
		from = p.work(a, from, cost.Latency, observe.CauseLatency, h.recv)
		earliestEnd = route.ReadFromSender(h.size, cost.Copy)
	} else {
		earliestEnd = route.Share(h.size)
	}
	done := p.work(a, from, cost.Copy, observe.CauseBandwidth, h.recv)
	h.landed = p.work(a, done, max(earliestEnd-done.At, 0), observe.CauseMemory, h.recv)
	h.wantsData, h.hasLanded = false, true
	return h.landed
}

// copyIn has an agent of the sender fill the shared buffer.
func (h *handshake) copyIn(a agent, from stamp) {
	p := h.sender()
	cost := *h.route().CopyCost(h.size, true)
	p.observer.Event(observe.ReqXferBegin, from.At, h.send)
	p.observer.Departed()
	h.second.trail = from.Trail.Extend(observe.CauseLatency, from.At.Plus(cost.Latency), h.from, h.site)
	p.cpu.Node().At(from.At.Plus(cost.Latency), (*firstPiece)(h))
	h.left, h.hasLeft = p.work(a, from, cost.Copy, observe.CauseBandwidth, h.send), true
	h.sent()
}

// firstPiece is the event at which the receiver of a double copy can begin.
type firstPiece handshake

func (f *firstPiece) Fire() {
	h := (*handshake)(f)
	p := h.receiver()
	p.observer.Landed()
	a := h.world.config.answerer(h.traits)
	if a == byHost {
		p.leaveForPoll(&h.message, toCopy, h.second.trail)
		return
	}
	h.copyOut(a, stamp{At: p.cpu.Now(), Trail: h.second.trail})
	h.received()
}
