package mpi

import (
	"commlab/coll"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// Here is what the App and the diagnosis of a failed run may read.

// Status describes a received message.
type Status struct {
	Source, Tag int32
	Size        int64
	Payload     Payload
	Cancelled   bool
	Failed      bool // because of a dead rank or a revoked communicator
}

// Payload is a value that travels with a message. The library never looks at it.
type Payload = *any

// Status describes what a complete request received, or sent.
func (r *Request) Status() Status {
	switch {
	case r.failed:
		return Status{Source: AnySource, Tag: AnyTag, Failed: true}
	case r.Kind == RecvRequest && r.message != nil:
		return r.message.status()
	case r.Peer == ProcNull:
		return Status{Source: ProcNull, Tag: AnyTag}
	case r.Kind == SendRequest:
		return Status{Source: AnySource, Tag: r.envelope.Tag, Size: r.size}
	}
	return Status{Source: AnySource, Tag: AnyTag, Cancelled: r.cancelled}
}

// Done reports whether the operation is over, though perhaps not yet reaped.
func (r *Request) Done() bool { return r.done }

// Awaited reports whether the current call waits for the request.
func (r *Request) Awaited() bool { return r.awaited }

// Tag is the tag that the request was posted with.
func (r *Request) Tag() int32 { return r.envelope.Tag }

// Failed reports whether a fault ended the request.
func (r *Request) Failed() bool { return r.failed }

// Matched reports whether a receive has found its message.
func (r *Request) Matched() bool { return r.message != nil }

// Size is a send's size.
func (r *Request) Size() int64 { return r.size }

// Long reports whether a send waits for its receive because of its size or for want of credits.
func (r *Request) Long() bool { return r.message != nil && r.message.isLong() }

// On reports whether the request was posted on the group's communicator.
func (r *Request) On(g *Group) bool { return r.envelope.Context&^1 == g.context }

func (r *Request) asCollective() *collective { return r.whole.owner.(*collective) }

// Instance identifies a collective request's call among those of its communicator.
func (r *Request) Instance() (*Group, uint32) {
	c := r.asCollective()
	return c.comm.Group, uint32(c.tag)
}

// Collective is a collective request's call, and the method that the program asked for.
func (r *Request) Collective() (*coll.Call, coll.Method) {
	c := r.asCollective()
	return &c.call, c.method
}

// OnGPU reports whether a collective request's buffer is on the GPU.
func (r *Request) OnGPU() bool {
	return r.asCollective().traits.gpus != 0 || r.asCollective().stagedBytes > 0
}

// Schedule is the schedule of a collective request that runs an algorithm.
func (r *Request) Schedule() *coll.Schedule { return &r.asCollective().schedule }

// Buffer is the buffer that the request was posted with.
func (r *Request) Buffer() int32 { return r.buffer }

// PostedAt is when the request was posted.
func (r *Request) PostedAt() sim.Time { return r.postedAt }

// DoneAt is when a request that is done became so.
func (r *Request) DoneAt() sim.Time { return r.doneAt }

// Pending is a message that no receive has matched.
type Pending struct {
	From, To int32 // world ranks
	Tag      int32
	Size     int64
	Site     observe.Site // of its send
	Traffic  observe.TrafficClass
	Arrived  sim.Time // sim.Never while it is on its way
	Origin   sim.Time // what Blame will give its receive
	// The requests of a message whose sender awaits the match. Recv is nil until then.
	Send, Recv *Request
	context    uint32
}

// Tracker is told of each new request and message, on their rank's shard. Their memory is reused.
type Tracker interface {
	Opened(rank int32, r *Request)
	Sent(rank int32, m Message)
}

// Message is one that has been sent. It may be read only between windows.
type Message interface{ Pending() Pending }

func (m *message) Pending() Pending {
	p := Pending{m.from, m.to, m.envelope.Tag, m.size, m.site, trafficOf(m.envelope), m.arrived, m.origin, nil, nil, m.envelope.Context}
	if m.long != nil {
		p.Send, p.Recv = m.long.send, m.long.recv
	}
	return p
}

// Fits reports whether a receive could match the message.
func (m Pending) Fits(r *Request) bool {
	return m.context == r.envelope.Context && (r.Peer == AnySource || r.Peer == m.From) && (r.Tag() == AnyTag || r.Tag() == m.Tag)
}

// Inbox yields what lies at the rank until it calls MPI, and since when. A one-sided packet has only From and To, and a Size of -1.
func (p *Process) Inbox(yield func(Pending, sim.Time) bool) {
	for m := p.inbox.first; m != nil; m = m.next {
		var pending Pending
		since := m.arrived
		if m.stage == toServe {
			pending = Pending{From: m.packet.Receiver.(observe.Message).Dispatch().From, To: p.rank, Size: -1}
		} else if pending = m.Pending(); m.stage != toMatch {
			since = max(m.long.matched.At, m.long.replied.At)
		}
		if !yield(pending, since) {
			return
		}
	}
}

// On reports whether the message was sent on the group's communicator.
func (m Pending) On(g *Group) bool { return m.context&^1 == g.context }

// Unreceived lists the messages that have reached the rank and matched nothing.
func (p *Process) Unreceived() (all []Pending) {
	messages := p.matching.unexpectedMessages()
	for m := p.inbox.first; m != nil; m = m.next {
		if m.stage == toMatch {
			messages = append(messages, m)
		}
	}
	if p.poll != nil {
		messages = append(messages, p.poll.claimed...)
	}
	for _, m := range messages {
		all = append(all, m.Pending())
	}
	return all
}

// Activity is what a rank is doing.
type Activity struct {
	Site     observe.Site // of its latest call or compute
	InCall   bool
	Blocked  bool // it waits for something that has not happened
	Spinning bool // it does nothing but poll
	// What its current call, or a failed poll before it, asks about.
	Watched    []*Request
	ProbedPeer int32 // a world rank, or AnySource
}

// Activity says what the rank is doing.
func (p *Process) Activity() Activity {
	a := Activity{Site: p.call.site, InCall: p.call.active || p.suspended, Blocked: p.blocked, ProbedPeer: AnySource}
	if q := p.poll; q != nil {
		if a.Spinning = p.call.asking && q.spinning; p.call.asking || !p.call.active {
			a.Watched = q.watched()
		}
		if q.question == probing {
			a.ProbedPeer = q.peer
		}
	}
	return a
}
