package mpi

import (
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
)

// eagerData is a long message's data that leaves with its header. It is kept
// only if its receive was posted before the header reached the node; if not, it
// still uses the wire, and the receiver asks for it again.
type eagerData struct {
	payload
	packet nic.Packet
}

func (d *eagerData) Leaving(at sim.Time) {
	h := d.h
	p := h.sender()
	if h.holds && !h.send.orphaned {
		p.spend(max(at-p.cpu.Clock(), 0), observe.CauseOverhead, h.send)
		p.call.need--
		p.resume(nil)
	}
	// The sender may read wantsData only once the reply has come.
	if h.answered && h.wantsData {
		return
	}
	d.leave(at)
	h.sent()
}

func (d *eagerData) Landed(fragment *nic.Packet, last bool) {
	h := d.h
	kept := h.recv != nil && !h.wantsData
	var r *Request
	if kept {
		r = h.recv
	}
	at := d.land(r, fragment, last)
	if !last || h.wantsData {
		return
	}
	h.landed, h.hasLanded = at, true
	if kept {
		h.received()
	}
}
