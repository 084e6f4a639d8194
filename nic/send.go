package nic

import "commlab/internal/sim"

// Route is the way from one NIC to another.
type Route struct {
	From, To *NIC
	ToID     int32 // To's number, which saves reading another core's memory
	Rails
}

// Rails says which of each node's NICs a Route takes.
type Rails struct{ Rail, ToRail uint8 }

// Free is the earliest that a packet with a payload could start on the route.
func (r Route) Free() sim.Time { return r.From.rail(r.Rail).out.free }

// Send queues a packet that is ready at a time not before now. It returns when
// the packet's first byte leaves.
func (r Route) Send(p *Packet, ready sim.Time) sim.Time {
	switch w := r.From.network; {
	case p.Kind != Short:
		p.wire = 0
	case w.plainRate > 0:
		p.wire = sim.AtRate(p.Bytes, w.plainRate)
	default:
		p.wire = w.config.wireTime(p.Bytes, p.Bytes, false)
	}
	start, _ := r.queue(p, ready)
	return start
}

// SendData queues the fragment of a long message that follows so many of its bytes.
// It returns when the fragment's last byte leaves.
func (r Route) SendData(p *Packet, offset, size int64) sim.Time {
	// Differences of totals keep rounding from adding up.
	config := &r.From.network.config
	if p.wire = config.wireTime(offset+p.Bytes, size, true); offset > 0 {
		p.wire -= config.wireTime(offset, size, true)
	}
	_, left := r.queue(p, r.From.shard.Now())
	return left
}

// queue takes a packet whose wire time is set.
func (r Route) queue(p *Packet, ready sim.Time) (start, left sim.Time) {
	n := r.From
	p.to, p.rail, p.inLinks = r.To, r.ToRail, 0
	out := &n.rail(r.Rail).out
	if p.Kind.Ordered() {
		n.sending.Waited = n.sending.Waited.Plus(max(out.lastOrdered-ready, 0))
		ready = max(ready, out.lastOrdered)
	}
	if start, left = ready, ready; p.Kind >= Short {
		start, left = n.occupy(out, &n.sending, p, ready)
	}
	if p.Kind.Ordered() {
		out.lastOrdered = start
	}
	n.network.carry(n, r.Rail, r.ToID, p, start, left)
	return start, left
}

// Idle is what a message takes on a route that nothing else uses.
type Idle struct {
	Latency sim.Time // of any one of its bytes
	Leave   sim.Time // from its first byte leaving to its last
	Wire    sim.Time // from its first byte arriving to its last
}

// Idle times a short message or a long one's data, from one of the job's nodes to another.
func (w *Network) Idle(from, to int32, size int64, long bool) Idle {
	leave := w.config.wireTime(size, size, long)
	if fragment := w.config.Fragment; long && 0 < fragment && fragment < size {
		leave = leave.Plus(w.gap.At(fragment).Times(float64((size - 1) / fragment)))
	}
	idle := Idle{w.config.LatencyOf(size, long), leave, leave}
	if w.links != nil && w.fabric.Hops(from, to) > 0 {
		idle.Latency = idle.Latency.Plus(w.fabric.Delay(from, to))
		idle.Wire = max(leave, sim.AtRate(w.config.wireBytes(size, long), w.fabric.LinkBandwidth()))
	}
	return idle
}
