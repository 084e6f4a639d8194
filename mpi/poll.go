package mpi

import (
	"cmp"
	"container/heap"
	"slices"

	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic/match"
)

// Await makes the current call wait for a request, and complete it.
func (p *Process) Await(r *Request) {
	r.awaited = true
	p.call.need++
	if r.done {
		p.ready.push(r)
		sim.Prefetch(r.message)
	}
}

// BeginWait begins a call that waits for whatever Await is then given.
func (p *Process) BeginWait(site observe.Site) {
	if p.poll != nil {
		p.poll.list.drop() // some of it may be about to go
	}
	p.begin(site)
	p.pollOnce()
}

// Question is what a call that tests, probes or chooses wants to know.
type Question uint8

// The questions.
const (
	AllDone  Question = iota // complete all of the requests, if all are done
	AnyDone                  // complete the one that was done first
	SomeDone                 // complete all that are done
	probing
)

// pendingPoll is the state of a call that asks a Question.
type pendingPoll struct {
	process  *Process
	question Question
	blocking bool
	answered bool
	list     pollList

	// What a probe looks for, and what it found.
	envelope match.Envelope
	epoch    int32
	peer     int32 // the envelope's source, as a world rank
	traits   traits
	searched bool
	found    *Status
	claim    *Claim // gets the message, in a matched probe

	claimed []*message // by matched probes, and not yet received

	spinning  bool     // the call before was a failed poll too
	spinSince sim.Time // the start of the first of those
	paused    bool     // this call has waited its share of the spin
}

// A pollList is the requests that a call asks about. It outlasts the call and follows which of them
// are done, so that a loop which completes n requests one at a time need not cost n².
type pollList struct {
	requests []*Request // nil for those that have been completed
	left     int        // the others
	done     doneFirst  // of those

	// The requests share the cost of each call, but for the call that completes them.
	share, shareBefore sim.Time     // so far, and before the current call; not yet booked to them
	charges            []pollCharge // booked in the current call
}

type pollCharge struct {
	request *Request
	time    sim.Time
}

// doneFirst is a heap of requests, by when they were done and then by their place in the list.
type doneFirst []*Request

func (h doneFirst) Len() int      { return len(h) }
func (h doneFirst) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h doneFirst) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].doneAt, h[j].doneAt), byPlace(h[i], h[j])) < 0
}
func (h *doneFirst) Push(r any) { *h = append(*h, r.(*Request)) }
func (h *doneFirst) Pop() (r any) {
	*h, r = (*h)[:len(*h)-1], (*h)[len(*h)-1]
	return r
}

func byPlace(a, b *Request) int { return cmp.Compare(a.optional.place, b.optional.place) }

func (l *pollList) set(requests []*Request) {
	l.drop()
	l.requests, l.left = append(l.requests, requests...), len(requests)
	for i, r := range requests {
		if r.optionalState().place = int32(i + 1); r.done {
			l.done = append(l.done, r)
		}
	}
	heap.Init(&l.done)
}

// drop empties the list, and books its requests' shares.
func (l *pollList) drop() {
	for _, r := range l.requests {
		if r != nil {
			r.poll += l.share
			r.optional.place = 0
		}
	}
	*l = pollList{requests: l.requests[:0], done: l.done[:0], charges: l.charges[:0]}
}

// noteDone tells the poll list, if the request is in it.
func (r *Request) noteDone() {
	if r.optional != nil && r.optional.place > 0 {
		heap.Push(&r.process.poll.list.done, r)
	}
}

// chargePoll books the host's time in a call that neither posts the request nor waits for it.
func (r *Request) chargePoll(d sim.Time) {
	if r.poll += d; r.optional != nil && r.optional.place > 0 && r.process.call.asking {
		l := &r.process.poll.list
		l.charges = append(l.charges, pollCharge{r, d})
	}
}

// complete makes the current call complete one of the list's requests.
func (l *pollList) complete(r *Request) {
	l.requests[r.optional.place-1], r.optional.place = nil, 0
	l.left--
	r.poll += l.shareBefore
	r.process.Await(r)
}

// Ask begins a call that asks about requests, which are all different. If it does not block, it may complete none.
func (p *Process) Ask(site observe.Site, question Question, blocking bool, requests []*Request) {
	q := p.beginAsking(site, question, blocking)
	q.list.set(requests)
	q.pay()
}

// AskAgain is Ask for what is left of the last list, however long that is. No wait, probe or call on a
// window may have come between.
func (p *Process) AskAgain(site observe.Site, question Question, blocking bool) {
	q := p.beginAsking(site, question, blocking)
	q.list.shareBefore, q.list.charges = q.list.share, q.list.charges[:0]
	q.pay()
}

// watched is the requests of a question that has not been answered.
func (q *pendingPoll) watched() []*Request {
	if q.answered {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(q.list.requests), func(r *Request) bool { return r == nil })
}

// Probe begins a call that looks for a message without receiving it.
func (p *Process) Probe(site observe.Site, want *Recv, blocking bool) {
	q := p.beginAsking(site, probing, blocking)
	q.list.drop()
	q.envelope = match.Envelope{Context: want.Comm.context, Source: want.Source, Tag: want.Tag}
	q.peer, q.epoch = want.Comm.WorldRank(want.Source), want.Comm.epoch
	q.traits.path = p.farthestPath(want.Comm, q.peer)
	if p.world.config.Bins != nil && want.Source != ProcNull {
		p.matching.findBin(&q.envelope, want.Comm.Group)
	}
	q.pay()
}

// Claim holds the message that a matched probe has taken out of matching, until Imrecv receives it.
type Claim struct {
	comm    *Comm
	message *message // nil if the source was ProcNull, or the probe failed
	failed  bool
}

// Mprobe begins a Probe that keeps the message that it finds for one receive.
func (p *Process) Mprobe(site observe.Site, want *Recv, blocking bool, into *Claim) {
	p.Probe(site, want, blocking)
	*into, p.poll.claim = Claim{comm: want.Comm}, into
}

// Imrecv begins a call that receives a claimed message. It searches no queue.
func (p *Process) Imrecv(site observe.Site, claim *Claim, buffer int32) *Request {
	p.begin(site)
	defer p.pollOnce()
	r, m := p.newRequest(RecvRequest, site, nil), claim.message
	p.call.posting, r.order = r, p.nextOrder()
	envelope := match.Envelope{Context: claim.comm.context, Source: ProcNull}
	if m != nil {
		i := slices.Index(p.poll.claimed, m)
		envelope, p.poll.claimed = m.envelope, slices.Delete(p.poll.claimed, i, i+1)
	}
	if claim.failed || m != nil && p.faults != nil && p.faults.refuses(m) {
		r.buffer = 0
		p.faults.fail(r)
		return r
	}
	if r.activate(claim.comm, envelope, buffer, p.cpu.Stamp()) {
		if m.path == hardware.Network {
			r.markRemote()
		}
		r.matched(m, byHost, p.cpu.Stamp())
	}
	return r
}

// Probed is what the last Probe found, or nil.
func (p *Process) Probed() *Status { return p.poll.found }

func (p *Process) beginAsking(site observe.Site, question Question, blocking bool) *pendingPoll {
	if p.poll == nil {
		p.poll = new(pendingPoll)
	}
	q := p.poll
	*q = pendingPoll{
		process: p, question: question, blocking: blocking, list: q.list,
		spinning: p.call.spin, spinSince: q.spinSince, claimed: q.claimed,
	}
	if !q.spinning {
		q.spinSince = p.cpu.Clock()
	}
	p.begin(site)
	p.call.asking = true
	return q
}

// pay polls, which a test does even where progress is offloaded. The requests share the cost.
func (q *pendingPoll) pay() {
	p := q.process
	before := p.cpu.Overhead
	if !p.pollOnce() && !q.blocking {
		p.spend(p.world.config.PollOverhead, observe.CauseOverhead, nil)
	}
	if q.list.left > 0 {
		q.list.share += (p.cpu.Overhead - before) / sim.Time(q.list.left)
	}
}

// tryToAnswer reports false if the host has to wait.
func (q *pendingPoll) tryToAnswer() bool {
	p := q.process
	c := &p.call
	switch {
	case q.question == probing && q.probe(), q.question != probing && q.choose():
		// A poll that succeeds without changing anything does not end a spin.
		c.asking, c.spin, q.answered = false, q.spinning && c.need == 0, true
	case p.inbox.first != nil && q.blocking:
		c.drain = true
	case p.cpu.Clock() > p.cpu.Now() || c.hold > p.cpu.Clock():
		// The search took time, during which something may have come.
	case q.blocking:
		return false
	case q.spinning && !q.paused:
		// Each failed poll of a spin waits longer, so that a long spin takes few.
		q.paused = true
		const share = 100
		until := c.start + max(sim.Nanosecond, (c.start-q.spinSince)/share)
		if until <= p.cpu.Clock() || p.inbox.first != nil {
			return true
		}
		if until < sim.End {
			p.wakeAt(until)
		}
		return false
	default:
		c.asking, c.spin = false, true
		p.observer.PollFailed()
	}
	return true
}

// choose awaits the requests that answer the question, and reports whether it is answered.
func (q *pendingPoll) choose() bool {
	l := &q.list
	done := len(l.done)
	switch {
	case l.left == 0 && q.question == SomeDone && !q.blocking:
		return false // a failed poll, so that a loop of them is found to be a deadlock
	case done < l.left && (done == 0 || q.question == AllDone):
		return false
	case q.question == AnyDone && done > 0:
		l.complete(heap.Pop(&l.done).(*Request))
	default:
		slices.SortFunc(l.done, byPlace)
		for _, r := range l.done {
			l.complete(r)
		}
		l.done = l.done[:0]
	}
	for _, c := range l.charges {
		if c.request.awaited {
			c.request.poll -= c.time
		}
	}
	return true
}

// probe searches the unexpected queue. A call pays for its first search, and for one that succeeds.
func (q *pendingPoll) probe() bool {
	if q.envelope.Source == ProcNull {
		q.found = &Status{Source: ProcNull, Tag: AnyTag}
		return true
	}
	var s search
	p := q.process
	m := p.matching.peek(q.envelope, q.peer, q.traits, &s)
	if m == nil && p.faults != nil && p.faults.failsReceive(q.peer, q.epoch) {
		q.found = &Status{Source: AnySource, Tag: AnyTag, Failed: true}
		if q.claim != nil {
			q.claim.failed = true
		}
		return true
	}
	if m == nil && q.searched {
		return false
	}
	q.searched = true
	p.observer.Event(observe.SearchUnexQBegin, p.cpu.Clock(), q)
	p.call.hold = p.matching.pay(&s, p.searcher(q.traits, byHost), p.cpu.Stamp(), nil).At
	p.observer.Event(observe.SearchUnexQEnd, p.call.hold, q)
	if m == nil {
		return false
	}
	q.found = new(m.status())
	if p.call.hold = max(p.call.hold, m.arrived); q.claim != nil {
		p.matching.takeUnexpected(m, q.envelope, p.call.hold)
		q.claim.message, q.claimed = m, append(q.claimed, m)
	}
	return true
}

// Describe implements observe.Subject, for a probe.
func (q *pendingPoll) Describe() (observe.Event, bool) {
	return observe.Event{Peer: AnySource, Tag: q.envelope.Tag, Site: q.process.call.site}, true
}
