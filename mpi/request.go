package mpi

import (
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic/match"
)

// RequestKind says what a request is for.
type RequestKind uint8

// The kinds of request.
const (
	SendRequest RequestKind = iota
	RecvRequest
	CollectiveRequest
	RecoveryRequest
	ComputeRequest // on one of a rank's several CPUs

	// Those of a OneSided.
	AccessRequest   // a put, a get or an atomic
	LockRequest     // for a lock
	ExposureRequest // for the posts of an epoch's targets
	EpochEndRequest // for the completes of an epoch's origins
)

// IsOneSided reports whether requests of the kind belong to a OneSided.
func (k RequestKind) IsOneSided() bool { return k >= AccessRequest }

// Request is an operation under way.
type Request struct {
	next    *Request
	process *Process
	whole   *compound // that it is a step of, or that it stands for
	message *message  // a receive's once matched; a send's if it has a handshake

	envelope match.Envelope // a send's has its destination as Source
	Peer     int32          // world rank, AnySource or ProcNull
	Site     observe.Site
	Slot     int32 // the App's own
	buffer   int32
	order    uint32 // a receive's, among posts and arrivals

	Kind                     RequestKind
	entry                    entryPlace // a posted receive's
	done, awaited, cancelled bool
	isStep, unattended       bool // of its owner; of one that does not wait for the host
	inBothLists              bool // see matching.listsFor
	remote                   bool // its peer is on another node
	failed, orphaned         bool // by a fault; by the death of its own process

	postedAt, doneAt sim.Time
	computed         sim.Time // by the host, when it was posted
	size             int64    // a send's
	post, poll       sim.Time // the host's: in the posting call, and in others
	optional         *optionalRequestState
}

// compound is the request of an operation that is made of other requests, its steps, as a collective is.
type compound struct {
	Request
	owner owner
}

// owner is the operation behind a compound.
type owner interface {
	// advance posts the next steps, or completes the operation.
	advance(from stamp)
	// stepDone runs when a step completes. The owner must get round to reapStep, perhaps through Process.toHost.
	stepDone(step *Request)
	reapStep(step *Request)
	// blame is as for Request.Blame.
	blame() (peersReady, stalled sim.Time)
	// region is the memory that a step uses.
	region(step *Request) Region
	// counted reports whether the steps are the application's traffic.
	counted() bool
	// broken reports whether a fault has doomed the operation, and abort frees what it holds.
	broken() bool
	abort()
}

// optionalRequestState is what few requests need. It is apart to keep the others small.
type optionalRequestState struct {
	trail  *observe.Trail // up to doneAt
	stolen sim.Time
	epoch  int32
	place  int32 // in its process's pollList, from 1; else 0
	cpu    uint8
}

func (r *Request) optionalState() *optionalRequestState {
	if r.optional == nil {
		r.optional = new(optionalRequestState)
	}
	return r.optional
}

func (r *Request) trail() *observe.Trail {
	if r.optional == nil {
		return nil
	}
	return r.optional.trail
}

func (r *Request) setTrail(trail *observe.Trail) {
	if trail != nil || r.optional != nil {
		r.optionalState().trail = trail
	}
}

// epoch is that of the request's communicator.
func (r *Request) epoch() int32 {
	if r.optional == nil {
		return 0
	}
	return r.optional.epoch
}

func (r *Request) setCPU(cpu uint8) {
	if r.process.cpu.HasSeveral() {
		r.optionalState().cpu = cpu
	}
}

// workOnOwnCPU is for a rank with several CPUs. It returns when the work is done.
func (r *Request) workOnOwnCPU(from stamp, d sim.Time, cause observe.Cause) stamp {
	p := r.process
	p.cpu.CatchUp(from.Trail, p.call.site) // the time so far must not count as this work's
	return p.cpu.WorkOn(r.optional.cpu, from, d, cause, r.Site)
}

// newRequest makes a step of an operation, or with no whole a request of the program's.
func (p *Process) newRequest(kind RequestKind, site observe.Site, whole *compound) *Request {
	r := p.pools.getRequest(whole != nil)
	// Only what posting leaves alone needs clearing. In a job with faults nothing is reused.
	r.whole, r.message, r.size, r.post, r.poll = whole, nil, 0, 0, 0
	if r.optional != nil {
		*r.optional = optionalRequestState{}
	}
	r.done, r.awaited, r.cancelled, r.isStep, r.unattended, r.remote = false, false, false, whole != nil, false, false
	r.init(p, kind, site)
	return r
}

func (r *Request) init(p *Process, kind RequestKind, site observe.Site) {
	r.process, r.Kind, r.Site = p, kind, site
	r.postedAt, r.computed = p.cpu.Clock(), p.cpu.Compute
	p.outstanding++
	if t := p.world.job.Tracker; t != nil {
		t.Opened(p.rank, r)
	}
	if p.faults != nil {
		p.faults.track(r)
	}
}

// activate addresses a send or a receive. It reports false if there is no peer, and so nothing more to do.
func (r *Request) activate(comm *Comm, e match.Envelope, buffer int32, at stamp) bool {
	r.envelope, r.Peer, r.buffer = e, comm.WorldRank(e.Source), buffer
	if comm.epoch != 0 {
		r.optionalState().epoch = comm.epoch
	}
	r.process.observer.Event(observe.ReqActivate, at.At, r)
	if r.Peer == ProcNull {
		r.complete(at)
		return false
	}
	return true
}

func (r *Request) markRemote() {
	r.remote = true
	r.process.remote++
}

// origin is the time from which a peer's waiting is no longer this side's doing, for a request posted at a time.
func (r *Request) origin(posted sim.Time) sim.Time {
	if r.whole != nil {
		posted, _ = r.whole.owner.blame()
	}
	return posted
}

// charge books the host's time in a call, or outside any. What the completing call spends counts as exposed instead.
func (r *Request) charge(call *currentCall, d sim.Time) {
	if r.isStep {
		r = &r.whole.Request
	}
	switch {
	case !call.active:
		r.optionalState().stolen += d
	case r.awaited:
	case r == call.posting:
		r.post += d
	default:
		r.chargePoll(d)
	}
}

// complete ends a request at a time that may be in the future.
func (r *Request) complete(done stamp) {
	if r.failed {
		return
	}
	p := r.process
	if p.cpu.HasSeveral() && r.Kind == RecvRequest && r.message != nil {
		done = r.workOnOwnCPU(done, r.message.receiveCost(), observe.CauseOverhead)
	}
	r.doneAt = done.At
	r.setTrail(done.Trail)
	// A busy host cannot look before its clock, so it needs no event for what is over by then.
	if done.At <= p.cpu.Now() || done.At <= p.cpu.Clock() && !r.unattended {
		r.finish()
		return
	}
	p.cpu.Node().At(done.At, (*completion)(r))
}

// completion is the event of a request's end.
type completion Request

func (c *completion) Fire() {
	if !c.failed {
		(*Request)(c).finish()
	}
}

func (r *Request) markDone() {
	if r.done = true; r.Kind == ComputeRequest {
		return
	}
	if r.process.outstanding--; r.remote {
		r.process.remote--
	}
}

// finish tells whoever waits for a request that it is done.
func (r *Request) finish() {
	p := r.process
	r.markDone()
	r.noteDone()
	p.observer.Event(observe.ReqComplete, r.doneAt, r)
	if m := r.message; m != nil && r.Kind == RecvRequest {
		if p.observer.Received(m, r.doneAt, r.trail()); p.faults != nil {
			p.faults.noteReceived(r)
		}
	}
	switch {
	case r.isStep:
		r.whole.owner.stepDone(r)
	case r.awaited:
		p.toHost(r)
	case p.call.asking:
		p.resume(r.trail())
	}
}

// release gives up a request that has been reaped.
func (r *Request) release() {
	p := r.process
	if r == p.call.posting {
		p.call.posting = nil
	}
	switch {
	case p.faults != nil:
	case r.Kind == CollectiveRequest:
		p.collective = r.asCollective()
	case r.Kind.IsOneSided():
		if recycler := r.OneSided().Recycler; recycler != nil {
			recycler.Recycle()
		}
	default:
		if m := r.message; m != nil && m.long == nil {
			p.pools.putMessage(m, r.isStep)
		} else if m != nil && p.reusesHandshakes(m.protocol) && m.long.released.Add(1) == 2 {
			p.shard.handshakes.put(m.long)
		}
		p.pools.putRequest(r)
	}
}

// Describe implements observe.Subject.
func (r *Request) Describe() (observe.Event, bool) {
	e := observe.Event{Size: r.size, Peer: r.Peer, Tag: r.envelope.Tag, Site: r.Site, Traffic: trafficOf(r.envelope)}
	if m := r.message; m != nil && r.Kind == RecvRequest {
		e.Size, e.Peer, e.Tag = m.size, m.from, m.envelope.Tag
	}
	return e, r.Kind != ComputeRequest && (r.whole == nil || r.whole.owner.counted())
}

type requestList struct{ first, last *Request }

func (l *requestList) push(r *Request) {
	if r.next = nil; l.first == nil {
		l.first = r
	} else {
		l.last.next = r
	}
	l.last = r
}

func (l *requestList) pop() *Request {
	r := l.first
	l.first = r.next
	sim.Prefetch(r.next)
	return r
}
