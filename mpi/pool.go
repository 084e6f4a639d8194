package mpi

import (
	"unsafe"

	"commlab/internal/sim"
)

// Requests and messages are reused, as they were left. Each kind has its own
// pool, since a generic one would cost a call for every link that it follows.
//
// A process keeps some of those that its program used. A window visits nodes in
// order, and then walks their memory in order too, which a shard's one pool would
// soon have shuffled. The steps of a collective are over too soon for that to matter.

// mostKept bounds what a process keeps of each kind. It covers a halo exchange with
// 26 neighbours, and keeps one burst from tying up memory for the rest of the run.
const mostKept = 32

// pools is what one process keeps, and its way to its shard's.
type pools struct {
	shared       *shardState
	requests     *Request
	messages     *message
	requestCount int32
	messageRoom  int32 // grows with its sends, as a rank that only receives has no use for messages
}

type requestPool struct {
	free  *Request
	fresh sim.Arena[Request]
}

func (p *pools) getRequest(forStep bool) *Request {
	pool := &p.shared.requests
	if r := p.requests; r != nil && (!forStep || pool.free == nil) {
		p.requests = r.next
		p.requestCount--
		sim.Prefetch(r.next)
		return r
	}
	r := pool.free
	if r == nil {
		return &pool.fresh.Make(1)[0]
	}
	pool.free = r.next
	sim.Prefetch(r.next)
	return r
}

func (p *pools) putRequest(r *Request) {
	list := &p.shared.requests.free
	if !r.isStep && p.requestCount < mostKept {
		list = &p.requests
		p.requestCount++
	}
	r.next, *list = *list, r
}

// messagePool is bounded, since one-way traffic frees on one shard what it takes from another.
type messagePool struct {
	free  *message
	room  int
	fresh sim.Arena[message]
}

func (p *pools) getMessage(forStep bool) *message {
	pool := &p.shared.messages
	if !forStep {
		p.messageRoom = min(p.messageRoom+1, mostKept)
	}
	if m := p.messages; m != nil && (!forStep || pool.free == nil) {
		p.messages = m.next
		sim.Prefetch(m.next)
		if forStep {
			p.messageRoom++
			pool.room++
		}
		return m
	}
	m := pool.free
	if m == nil {
		pool.room += 2
		return &pool.fresh.Make(1)[0]
	}
	pool.free = m.next
	sim.Prefetch(m.next)
	pool.room++
	return m
}

func (p *pools) putMessage(m *message, ofStep bool) {
	switch pool := &p.shared.messages; {
	case !ofStep && p.messageRoom > 0:
		m.next, p.messages = p.messages, m
		p.messageRoom--
	case pool.room > 0:
		m.next, pool.free = pool.free, m
		pool.room--
	}
}

// reusesHandshakes reports whether nothing refers to a handshake once both of its requests have been
// released. Eager data that was not kept may still be on its way then, and so may anything after a fault.
func (p *Process) reusesHandshakes(protocol protocol) bool {
	return protocol.isLong() && protocol != longEager && p.faults == nil
}

// handshakePool is bounded as messagePool is.
type handshakePool struct {
	free  *message
	room  int
	fresh sim.Arena[handshake]
}

func (p *handshakePool) get() *handshake {
	p.room++
	if p.free == nil {
		p.room++
		return &p.fresh.Make(1)[0]
	}
	h := p.free.long
	p.free = h.next
	*h = handshake{}
	sim.PrefetchFrom(p.free, unsafe.Sizeof(*h))
	return h
}

func (p *handshakePool) put(h *handshake) {
	if p.room > 0 {
		h.next, p.free = p.free, &h.message
		p.room--
	}
}
