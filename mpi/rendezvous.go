package mpi

import (
	"sync/atomic"

	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
)

// handshake is a message whose sender needs word of the match: a long one,
// under either protocol, or a synchronous short one.
//
//	rendezvous:  header →        ← reply   data →
//	eager:       header, data →  ← reply   (data again, if it was not kept) →
//	synchronous: message →       ← reply
//
// Each end writes only its own fields, or writes before it sends the packet
// after which the other end reads.
type handshake struct {
	message
	pinned   pinTimes
	released atomic.Int32 // by so many of its two requests
	holds    bool         // the posting call until the data has left

	// The sender's.
	send     *Request
	left     stamp
	hasLeft  bool
	answered bool
	replied  stamp
	first    *eagerData // nil under other protocols
	second   requestedData

	// The receiver's.
	recv       *Request
	order      uint32
	recvOrigin sim.Time // as a message's origin
	matched    stamp
	landed     stamp
	hasLanded  bool
	wantsData  bool
	dataEnds   hardware.Ends
}

func newHandshake(send *Request, protocol protocol) (h *handshake) {
	if p := send.process; p.reusesHandshakes(protocol) {
		h = p.shard.handshakes.get()
	} else {
		h = new(handshake)
	}
	if protocol == longEager {
		h.first = &eagerData{payload: payload{h: h}}
	}
	h.send, h.long, h.second.h = send, h, h
	return h
}

// missed reports whether a long eager message reached the node before its receive was posted.
func (m *message) missed(r *Request) bool {
	return m.protocol == longEager && int32(r.order-m.long.order) > 0
}

// begin sends the envelope, and eager data with it.
func (h *handshake) begin(ready sim.Time) {
	p := h.sender()
	route := h.route()
	if h.protocol == longEager {
		ready = max(ready, route.Free())
	}
	h.left = h.sendEnvelope(ready)
	switch {
	case h.protocol == longEager:
		h.first.start(route, stamp{At: p.cpu.Now(), Trail: h.left.Trail}, &h.first.packet, h.first)
	case !h.isLong() || h.protocol == singleCopy:
		h.hasLeft = true
	}
}

// match runs on the receiver. The agent is the one that can answer at once.
func (h *handshake) match(r *Request, a agent, at stamp) {
	p := h.receiver()
	h.recv, h.recvOrigin, h.matched = r, r.origin(r.postedAt), at
	if h.dataEnds = h.gpus; h.protocol == rendezvous {
		h.dataEnds = r.endsWith(&h.message)
	}
	h.wantsData = h.isLong() && (h.protocol != longEager || h.missed(r))
	if h.wantsData && h.protocol == longEager {
		p.observer.SentTwice(&h.message)
	}
	if h.wantsData && a != byHost && p.world.config.answerer(h.traits) == byHost {
		p.leaveForPoll(&h.message, toAnswer, at.Trail)
		return
	}
	h.answerSoon(a, at)
}

// answerSoon is answer, but a host leaves a copy until it has posted all that it is going to.
func (h *handshake) answerSoon(a agent, at stamp) {
	if a == byHost && h.protocol == singleCopy {
		h.receiver().toCopy.push(&h.message)
		return
	}
	h.answer(a, at)
}

// answer sends word of the match, which is also the request for the data if that is wanted.
func (h *handshake) answer(a agent, at stamp) {
	p, r := h.receiver(), h.recv
	if a == byHost {
		at.At = max(at.At, p.cpu.Clock(), h.matched.At)
	}
	if h.isLong() && h.path == hardware.Network {
		at = r.register(a, at)
	} else if h.protocol == singleCopy {
		h.sender().observer.Event(observe.ReqXferBegin, at.At, h.send)
		at = h.copyOut(a, at)
		h.left = at
	}
	h.matched = stamp{At: at.At, Trail: at.Trail.Extend(observe.CauseOverhead, at.At, p.rank, r.Site)}
	h.packet.Receiver, h.packet.Kind, h.packet.Bytes = (*reply)(h), nic.Control, 0
	p.observer.Departed()
	h.routeBack().Send(&h.packet, at.At)
	switch {
	case !h.isLong():
		r.complete(h.matched)
	case !h.wantsData && h.hasLanded:
		h.received()
	}
}

func (h *handshake) received() {
	p, done := h.receiver(), observe.Later(h.matched, h.landed)
	p.observer.Event(observe.ReqXferEnd, done.At, &h.message)
	h.recv.complete(done)
}

// reply is the receiver's word of the match.
type reply handshake

func (r *reply) Arrived(*nic.Packet) {
	h := (*handshake)(r)
	p, c := h.sender(), &h.world.config
	p.observer.Landed()
	h.answered = true
	h.replied = h.takeIn(p, h.send, h.routeBack().Explain(h.matched.Trail, &h.packet, 0, p.cpu.Now(), h.site))
	switch {
	case h.send.orphaned:
	case !h.wantsData:
		h.sent()
	case (c.Put && h.protocol != longEager || h.protocol == doubleCopy) && c.answerer(h.traits) == byHost:
		p.leaveForPoll(&h.message, toPut, h.replied.Trail)
	case h.protocol == doubleCopy:
		h.sendData(c.answerer(h.traits), h.replied)
	default:
		h.sendData(byNIC, h.replied)
	}
}

// takeIn pays for a packet that needs no matching. Under library progress the
// NIC deals with such packets by itself.
func (h *handshake) takeIn(p *Process, r *Request, trail *observe.Trail) stamp {
	c, from := &p.world.config, stamp{At: p.cpu.Now(), Trail: trail}
	if a := c.handler(h.traits); a != byHost {
		return p.work(a, from, c.intake(p, a, h.path), observe.CauseOverhead, r)
	}
	return from
}

// sendData starts the data that the receiver asked for.
func (h *handshake) sendData(a agent, at stamp) {
	p := h.sender()
	if a == byHost {
		p.spend(h.world.config.paths[h.path].packet[a], observe.CauseOverhead, h.send)
		at.At = max(p.cpu.Clock(), h.replied.At)
		at.Trail = at.Trail.Extend(observe.CauseOverhead, at.At, p.rank, h.site)
	}
	if h.hasLeft = false; h.protocol == doubleCopy {
		h.copyIn(a, at)
		return
	}
	route := h.route()
	route.GPUs = h.dataEnds
	h.second.start(route, at, &h.packet, &h.second)
}

// sent completes the send once its data has left and word of the match has come.
func (h *handshake) sent() {
	if !h.hasLeft || !h.answered {
		return
	}
	p, done := h.sender(), observe.Later(h.left, h.replied)
	p.longSends--
	p.observer.Event(observe.ReqXferEnd, h.left.At, h.send)
	h.send.complete(done)
}

// payload is one passage of a long message's data.
type payload struct {
	h        *handshake
	transfer hardware.Transfer
	trail    *observe.Trail
}

func (d *payload) start(route hardware.Route, at stamp, packet *nic.Packet, owner hardware.TransferOwner) {
	p := d.h.sender()
	d.trail = at.Trail
	p.observer.Departed()
	p.observer.Event(observe.ReqXferBegin, max(at.At, route.Free()), d.h.send)
	d.transfer.Start(route, d.h.size, at.At, packet, owner)
}

func (d *payload) leave(at sim.Time) {
	h := d.h
	h.left, h.hasLeft = stamp{At: at, Trail: h.route().ExplainLeaving(d.trail, h.size, at, h.site)}, true
}

// land pays for a fragment, on behalf of r if that is not nil.
func (d *payload) land(r *Request, fragment *nic.Packet, last bool) stamp {
	h := d.h
	p := h.receiver()
	if last {
		p.observer.Landed()
	} else {
		p.observer.Event(observe.ReqXferContinue, p.cpu.Now(), &h.message)
	}
	return h.takeIn(p, r, h.route().Explain(d.trail, fragment, h.size, p.cpu.Now(), h.site))
}

// requestedData is the data that follows the receiver's request.
type requestedData struct{ payload }

func (d *requestedData) Leaving(at sim.Time) {
	d.leave(at)
	d.h.sent()
}

func (d *requestedData) Landed(fragment *nic.Packet, last bool) {
	if at := d.land(d.h.recv, fragment, last); last {
		d.h.landed = at
		d.h.received()
	}
}
