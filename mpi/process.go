package mpi

import (
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// App is a rank's program, as the library sees it. It may also be a sim.Prefetcher,
// of itself at sim.Near and of what its next steps need at sim.Next.
type App interface {
	// Step begins the next call on the Process; the one before has returned.
	Step()
	// Reaped tells of a request that the current call completes. The request
	// is valid only until Reaped returns.
	Reaped(*Request)
	// Killed tells that a fault has stopped the process. If it respawns, Respawned follows when it starts again.
	Killed(respawns bool)
	Respawned()
}

// Process is one rank's part of the library. It runs one MPI call at a time on the rank's CPU.
type Process struct {
	// What every event needs comes first.
	world  *World
	shard  *shardState
	app    App
	faults *faultState // nil in a job without any
	rank   int32

	blocked, stopped, sharesNode bool
	hasSpareCore                 bool // for its progress thread
	suspended                    bool // it waits outside MPI: see World.Suspend

	wake        sim.Time // of the one wake event that counts
	call        currentCall
	outstanding int32       // requests posted and not complete
	remote      int32       // those of them whose peer is on another node
	ready       requestList // complete, and waiting for the host
	inbox       messageList // arrived, and waiting for a poll
	toCopy      messageList // matched within the node, and waiting for a call that does more than post
	cpu         hardware.CPU

	matching   matching
	observer   observe.Observer
	longSends  int32
	order      uint32      // of the last post or arrival
	collective *collective // spare
	pools      pools

	// Most processes of most runs never need these.
	poll       *pendingPoll
	credits    credits
	registered *registry
	buffers    []bufferShape // by number, up to the last that is scattered or on the GPU
}

// currentCall is the state of the MPI call that the host is in.
type currentCall struct {
	start   sim.Time
	hold    sim.Time // it cannot return before
	posting *Request // which it posts
	site    observe.Site
	need    int32 // requests that it must still reap
	active  bool
	drain   bool // a poll has been paid for, and the inbox is to be read
	asking  bool // it tests, probes or chooses: see pendingPoll
	spin    bool // the last call was a failed poll

	inCollective bool // it waits for the collective that it posts
}

// Start gives the process its program, which begins at time 0.
func (p *Process) Start(app App) {
	p.app = app
	p.wakeAt(0)
}

// CPU is the rank's CPU. Its clock is the rank's time.
func (p *Process) CPU() *hardware.CPU { return &p.cpu }

// Observer takes the reports about the rank.
func (p *Process) Observer() *observe.Observer { return &p.observer }

// Compute keeps the host busy outside MPI. Interrupts and noise lengthen it.
func (p *Process) Compute(site observe.Site, d sim.Time) {
	if d > 0 {
		p.call.site, p.call.spin = site, false
		p.cpu.Work(d, observe.CauseCompute, site)
	}
}

// DoIO keeps the host busy with a file. It is in no call that makes progress.
func (p *Process) DoIO(site observe.Site, d sim.Time) {
	p.call.site, p.call.spin = site, false
	p.cpu.Work(d, observe.CauseIO, site)
}

// Icompute starts a computation on one of the rank's several CPUs.
func (p *Process) Icompute(site observe.Site, cpu uint8, d sim.Time) *Request {
	r := p.newRequest(ComputeRequest, site, nil)
	p.outstanding-- // a poll does not scan it
	r.Peer, r.buffer = ProcNull, 0
	r.setCPU(cpu)
	r.complete(r.workOnOwnCPU(p.cpu.Stamp(), d, observe.CauseCompute))
	return r
}

// Finalize enters the call that never returns. The library goes on answering
// in it, as other ranks may still need that.
func (p *Process) Finalize() {
	p.begin(p.call.site)
	p.call.need, p.call.drain = 1, true
	p.shard.finished++
	if p.faults != nil {
		p.faults.finalized = true
	}
}

// Fail stops the process, and the run with it.
func (p *Process) Fail(err error) { p.failAt(p.cpu.Clock(), err) }

// Halt stops the process, as another has failed.
func (p *Process) Halt() { p.stopped = true }

func (p *Process) failAt(t sim.Time, err error) {
	p.stopped = true
	if f := (&Failure{t, p.rank, err}); f.before(p.shard.failure) {
		p.shard.failure = f
	}
}

func (p *Process) begin(site observe.Site) {
	p.call = currentCall{active: true, site: site, start: p.cpu.Clock()}
}

func (p *Process) wakeAt(t sim.Time) {
	if t < p.wake {
		p.wake = t
		p.cpu.Wake(t, p)
	}
}

// Fire runs the host until it has to wait for the clock or for another rank.
func (p *Process) Fire() {
	cpu := &p.cpu
	if cpu.Now() != p.wake {
		return
	}
	p.wake = sim.Never
	p.unblock(nil)
	for !p.stopped && !p.suspended {
		if cpu.Clock() > cpu.Now() {
			// If the call can only wait, no event is needed to find that out.
			if p.call.need > 0 && p.ready.first == nil && p.inbox.first == nil && p.toCopy.first == nil {
				p.blocked = true
				return
			}
			if !cpu.SkipAhead() {
				p.wakeAt(cpu.Clock())
				return
			}
		}
		if !p.call.active {
			p.app.Step()
		} else if !p.continueCall() {
			p.blocked = true
			return
		}
	}
}

// continueCall does the next piece of the current call, and reports false if it has to wait.
func (p *Process) continueCall() bool {
	c := &p.call
	drain := c.drain && p.inbox.first != nil
	switch c.drain = false; {
	case drain:
		p.readInbox()
	case p.ready.first != nil:
		p.serve(p.ready.pop())
	case p.toCopy.first != nil && (c.need > 0 || c.posting == nil):
		m := p.toCopy.pop()
		m.long.answer(byHost, p.stalledSince(m, m.long.matched))
	case c.hold > p.cpu.Clock():
		p.wakeAt(c.hold)
		return false
	case c.asking:
		return p.poll.tryToAnswer()
	case c.need == 0:
		c.active, c.posting = false, nil
	default:
		c.drain = p.inbox.first != nil
		return c.drain
	}
	return true
}

// resume makes a blocked host look again, because of what the trail leads up to.
func (p *Process) resume(cause *observe.Trail) {
	if p.blocked {
		p.unblock(cause)
		p.wakeAt(p.cpu.Clock())
	}
}

func (p *Process) unblock(cause *observe.Trail) {
	if !p.blocked {
		return
	}
	p.blocked = false
	if p.cpu.CatchUp(cause, p.call.site) && p.inbox.first != nil {
		p.pollOnce()
	}
	p.call.drain = p.inbox.first != nil
}

// toHost queues a request for the host, which serves it inside an MPI call.
func (p *Process) toHost(r *Request) {
	p.ready.push(r)
	p.resume(r.trail())
}

func (p *Process) serve(r *Request) {
	switch {
	case r.isStep:
		r.whole.owner.reapStep(r)
	case !r.done:
		r.whole.owner.advance(p.cpu.Stamp())
	default:
		p.reap(r)
	}
}

// reap completes a request for the application.
func (p *Process) reap(r *Request) {
	p.spend(r.receiveCost(), observe.CauseOverhead, r)
	p.call.need--
	p.observer.Event(observe.ReqNotify, p.cpu.Clock(), r)
	p.app.Reaped(r)
	r.release()
}
