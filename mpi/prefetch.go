package mpi

import (
	"unsafe"

	"commlab/internal/sim"
)

// Each kind of event asks ahead for the memory that it will need: see sim.Stage.

// Prefetch implements sim.Prefetcher.
func (p *Process) Prefetch(stage sim.Stage) {
	switch {
	case stage == sim.Far:
		sim.Prefetch(p)
		sim.Prefetch(p.cpu.Node())
		p.prefetchCall(sim.Near)
	case stage == sim.Near:
		p.matching.main.posted.Prefetch()
		p.observer.Prefetch()
		p.prefetchCall(sim.Next)
		sim.Prefetch(p.ready.first)
		sim.Prefetch(p.inbox.first)
		sim.Prefetch(p.pools.requests)
		sim.Prefetch(p.pools.messages)
	case p.ready.first != nil:
		sim.Prefetch(p.ready.first.message)
		sim.Prefetch(p.ready.first.next)
	}
}

// prefetchCall asks for the collective that the host is in, or else for its program.
func (p *Process) prefetchCall(stage sim.Stage) {
	switch r := p.call.posting; {
	case !p.call.inCollective || r == nil:
		if app, ok := p.app.(sim.Prefetcher); ok {
			app.Prefetch(stage)
		}
	case stage == sim.Near:
		sim.PrefetchFrom(r, unsafe.Offsetof(r.asCollective().method))
	default:
		sim.Prefetch(r.asCollective().comm)
	}
}

func (m *message) Prefetch(stage sim.Stage) {
	p := m.receiver()
	switch stage {
	case sim.Far:
		sim.Prefetch(p)
	case sim.Near:
		sim.Prefetch(p.cpu.Node())
		p.matching.main.posted.Prefetch()
		p.observer.Prefetch()
		p.prefetchCall(stage)
	default:
		sim.Prefetch(m.long)
		sim.Prefetch(p.matching.main.posted.Guess(m.envelope))
		p.prefetchCall(stage)
	}
}

func (c *completion) Prefetch(stage sim.Stage) {
	if stage == sim.Far {
		sim.PrefetchFrom(c.process, unsafe.Offsetof(c.process.matching))
	} else {
		c.process.prefetchCall(stage)
	}
}

func (i *injection) Prefetch(stage sim.Stage) {
	switch stage {
	case sim.Far:
		sim.PrefetchFrom(i.process, unsafe.Offsetof(i.process.matching))
		sim.Prefetch(i.message)
	case sim.Near:
		sim.Prefetch(i.process.cpu.Node())
		i.process.prefetchCall(stage)
	}
}

func (c *collective) Prefetch(stage sim.Stage) {
	if stage == sim.Far {
		sim.Prefetch(c)
		sim.Prefetch(c.process)
	}
}

func (r *reply) Prefetch(stage sim.Stage) {
	if stage == sim.Far {
		sim.Prefetch(r)
	} else {
		r.sender().prefetchEnd(r.send, stage)
	}
}

func (d *requestedData) Prefetch(stage sim.Stage) {
	if stage == sim.Far {
		sim.Prefetch(d.h)
	} else {
		d.h.receiver().prefetchEnd(d.h.recv, stage)
	}
}

// prefetchEnd asks for what one end of a handshake needs to complete its request.
func (p *Process) prefetchEnd(r *Request, stage sim.Stage) {
	if stage == sim.Near {
		sim.PrefetchFrom(p, unsafe.Offsetof(p.matching))
		sim.Prefetch(r)
	} else {
		p.prefetchCall(sim.Near)
	}
}
