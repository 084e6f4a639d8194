package rma

import (
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
	"commlab/nic"
)

// A parcel goes from one rank's window to another's. An answer reuses the parcel that asked for it.
type parcel struct {
	packet   nic.Packet
	errand   errand
	from, to *Window
	// departure, unless nil, wants to know when the parcel has left. It serves for one passage.
	departure *departure
	size      int64
	trail     *observe.Trail
	sentAt    sim.Time
	site      observe.Site
	// World ranks, so that neither end reads the other's memory.
	fromRank, toRank int32
	class            parcelClass
	isAnswer         bool
	ends             hardware.Ends
}

type parcelClass uint8

const (
	signal          parcelClass = iota // has no data, but takes its turn at ports and links
	data                               // counts as a message
	acknowledgement                    // the hardware's own, which passes the queues
)

// An errand is what a parcel is sent for.
type errand interface {
	// served runs on the receiver, after the parcel has waited so long for an MPI call.
	served(p *parcel, at observe.Stamp, stalled sim.Time)
}

// address readies the parcel for its way to a rank of the window.
func (p *parcel) address(e errand, from *Window, to int32, site observe.Site) {
	p.errand, p.site, p.size, p.isAnswer, p.ends = e, site, 0, false, 0
	p.from, p.to, p.fromRank, p.toRank = from, from.shared.windows[to], from.worldRank(), from.comm.WorldRank(to)
}

// turnBack readies it for the way home.
func (p *parcel) turnBack() {
	p.from, p.to, p.fromRank, p.toRank, p.isAnswer = p.to, p.from, p.toRank, p.fromRank, true
}

// route must be asked for by the window that has the parcel.
func (p *parcel) route(w *Window) hardware.Route {
	return w.process.Route(p.fromRank, p.toRank, p.size, p.ends)
}

// post has the host pay for a signal, and send it.
func (p *parcel) post() {
	host := p.from.process
	if p.from == p.to {
		p.send(signal, 0, host.CPU().Stamp())
		return
	}
	p.send(signal, 0, host.PayToAsk(&mpi.Service{Route: p.route(p.from)}))
}

// send starts the parcel at a time not before now.
func (p *parcel) send(class parcelClass, size int64, ready observe.Stamp) {
	sender := p.from.process
	p.class, p.size, p.trail, p.sentAt = class, size, ready.Trail, ready.At
	if sender.Observer().Departed(); class == data {
		sender.Observer().Sent(p.toRank, size)
		sender.Observer().Dispatched(p)
	}
	cpu := sender.CPU()
	switch {
	case p.from == p.to && class != data:
		cpu.Node().At(ready.At, (*ownSignal)(p))
	case ready.At > cpu.Now():
		cpu.Node().At(ready.At, p)
	default:
		p.Fire()
	}
}

// Fire hands the parcel to the hardware.
func (p *parcel) Fire() {
	sender, route := p.from.process, p.route(p.from)
	now, departure := sender.CPU().Now(), p.departure
	if p.departure = nil; sender.IsLong(p.size, route.Path) {
		long := &longParcel{parcel: p, route: route, trail: p.trail, site: p.site}
		if departure != nil {
			long.departure = *departure
		}
		long.transfer.Start(route, p.size, now, &long.first, long)
		return
	}
	p.packet = nic.Packet{Receiver: p, Kind: nic.Short, Bytes: p.size}
	if p.class == acknowledgement {
		p.packet.Kind = nic.Control
	}
	start := route.Send(&p.packet, now)
	p.trail = p.trail.Extend(route.Path.Queueing(), start, p.fromRank, p.site)
	if departure != nil {
		departure.left(observe.Stamp{At: start, Trail: p.trail})
	}
}

// Arrived implements nic.Receiver.
func (p *parcel) Arrived(last *nic.Packet) {
	trail := p.trail
	if trail != nil {
		trail = p.route(p.to).Explain(trail, last, p.size, p.to.process.CPU().Now(), p.site)
	}
	p.deliver(trail)
}

func (p *parcel) deliver(trail *observe.Trail) {
	receiver := p.to.process
	now, observer := receiver.CPU().Now(), receiver.Observer()
	if observer.Landed(); p.class == data {
		observer.Accessed(p, now, trail)
	}
	switch {
	case p.isAnswer: // its origin looks for it only inside a call anyway
		p.errand.served(p, observe.Stamp{At: now, Trail: trail}, 0)
	case !receiver.Admit(p, trail) && p.class == data:
		observer.Lost()
	}
}

// Serve implements mpi.Visitor.
func (p *parcel) Serve(at observe.Stamp, stalled sim.Time) { p.errand.served(p, at, stalled) }

// Describe implements observe.Subject.
func (p *parcel) Describe() (observe.Event, bool) {
	return observe.Event{Size: p.size, Peer: p.fromRank, Site: p.site}, true
}

// Dispatch implements observe.Message.
func (p *parcel) Dispatch() observe.Dispatch {
	return observe.Dispatch{Sent: p.sentAt, Size: p.size, From: p.fromRank, To: p.toRank, Site: p.site, Protocol: observe.OneSided}
}

// ownSignal is the event of a signal from a rank to itself, which crosses nothing.
type ownSignal parcel

func (s *ownSignal) Fire() { (*parcel)(s).deliver(s.trail) }

// longParcel is a parcel whose data goes as a long message's does, in fragments that take turns.
type longParcel struct {
	transfer hardware.Transfer
	parcel   *parcel
	first    nic.Packet

	// The sender's own copies: where links push back, it may hear that the data has left only after the parcel has turned back.
	departure departure
	route     hardware.Route
	trail     *observe.Trail
	site      observe.Site
}

func (l *longParcel) Leaving(at sim.Time) {
	if l.departure.origin != nil {
		l.departure.left(observe.Stamp{At: at, Trail: l.route.ExplainLeaving(l.trail, l.transfer.Size(), at, l.site)})
	}
}

func (l *longParcel) Landed(fragment *nic.Packet, last bool) {
	if last {
		l.parcel.Arrived(fragment)
	}
}
