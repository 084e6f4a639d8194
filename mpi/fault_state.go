package mpi

import (
	"slices"

	"commlab/internal/sim"
)

// faultState is what a process knows of failures, and its response to them. It exists only in a job with faults.
//
// A request that fails is complete at once. Its packets travel on and find it
// done, so in such a job no request or message is ever reused.
type faultState struct {
	process *Process
	live    []*Request // perhaps not yet done
	deaths  []*death   // that it has learnt of
	valid   int32      // the communicators of earlier epochs are revoked

	killedBy    *death
	finalized   bool
	recovering  *Request
	recovered   *Comm
	unannounced bool // a death has not yet failed a wildcard receive
}

func (s *faultState) track(r *Request) {
	if len(s.live) == cap(s.live) {
		s.live = slices.DeleteFunc(s.live, (*Request).Done)
		s.live = slices.Grow(s.live, len(s.live))
	}
	s.live = append(s.live, r)
}

// deathOf is the known death that took a world rank out of the communicators of an epoch, or nil.
func (s *faultState) deathOf(rank, epoch int32) *death {
	if len(s.deaths) == 0 {
		return nil
	}
	for _, i := range slices.Backward(s.process.world.deaths.byRank[rank]) {
		if i < len(s.deaths) && s.deaths[i].epoch >= epoch {
			return s.deaths[i]
		}
	}
	return nil
}

// Dead lists the group's ranks whose death the process knows of.
func (p *Process) Dead(g *Group) (ranks []int32) {
	if p.faults == nil {
		return nil
	}
	for _, d := range slices.Backward(p.faults.deaths) {
		if d.epoch < g.epoch {
			break
		}
		for _, world := range d.killed {
			if rank := g.rankOf(world); rank >= 0 {
				ranks = append(ranks, rank)
			}
		}
	}
	slices.Sort(ranks)
	return slices.Compact(ranks)
}

// Broken reports whether the process knows that a group has lost a member, or has been revoked.
func (p *Process) Broken(g *Group) bool {
	if p.faults == nil {
		return false
	}
	for _, d := range slices.Backward(p.faults.deaths) {
		if d.epoch < g.epoch {
			break
		}
		if slices.ContainsFunc(d.killed, func(world int32) bool { return g.rankOf(world) >= 0 }) {
			return true
		}
	}
	return g.epoch < p.faults.valid
}

// unreachable reports whether a peer, as a world rank, is known to be out of reach in an epoch.
func (s *faultState) unreachable(peer, epoch int32) bool {
	return epoch < s.valid || peer >= 0 && s.deathOf(peer, epoch) != nil
}

// failsSend fails a program's new send if its peer is out of reach, and reports whether it did.
func (s *faultState) failsSend(r *Request) bool {
	if r.isStep || !s.unreachable(r.Peer, r.epoch()) {
		return false
	}
	s.fail(r)
	return true
}

// failsReceive reports whether a receive or a probe that has found no message should fail rather than wait.
// Each death fails the wildcards that wait, or else the next one, so that a master hears of it.
func (s *faultState) failsReceive(peer, epoch int32) bool {
	if peer == AnySource && s.unannounced {
		s.unannounced = false
		return true
	}
	return s.unreachable(peer, epoch)
}

// learn takes the news of deaths.
func (s *faultState) learn(deaths []*death) {
	s.deaths, s.unannounced = deaths, true
	s.failDoomed()
}

// revoke ends the communicators of all epochs up to one.
func (s *faultState) revoke(epoch int32) {
	s.valid = max(s.valid, epoch+1)
	s.failDoomed()
}

// failDoomed fails what can no longer succeed, and drops the messages that are no longer wanted.
func (s *faultState) failDoomed() {
	if s.killedBy != nil {
		return
	}
	s.dropRefused()
	wildcardsFail := s.unannounced
	for _, r := range slices.Clone(s.live) {
		peer := r.Peer
		if r.Kind == RecvRequest && r.message != nil {
			peer = r.message.from
		}
		switch {
		case r.done || r == s.recovering || r.isStep:
		case r.whole != nil:
			if r.whole.owner.broken() {
				s.fail(r)
			}
		case r.Kind == RecvRequest && r.message != nil && !r.message.isLong():
			// It has its message, and only waits for its time.
		case peer == AnySource && wildcardsFail:
			s.unannounced = false
			s.fail(r)
		case s.unreachable(peer, r.epoch()):
			s.fail(r)
		}
	}
	if s.process.call.asking {
		s.process.resume(nil)
	}
}

func (s *faultState) dropRefused() {
	p := s.process
	inbox := p.inbox
	p.inbox = messageList{}
	for inbox.first != nil {
		switch m := inbox.pop(); {
		case m.stage != toMatch:
			p.inbox.push(m)
		case !s.refuses(m):
			// The news interrupts the host, so that a message that is here completes its receive.
			m.arrived = p.cpu.Now()
			p.matchArrival(m, byInterrupt)
		}
	}
	for _, m := range p.matching.unexpectedMessages() {
		if s.refuses(m) {
			p.matching.drop(m, p.cpu.Now())
		}
	}
}

// refuses reports whether a message is to be dropped, and counts it if so.
func (s *faultState) refuses(m *message) bool {
	cause := s.deathOf(m.from, m.epoch)
	deliverable := cause == nil || !m.isLong() && !m.envelope.Collective() && !s.process.world.deaths.CancelInFlight
	if s.killedBy == nil && m.epoch >= s.valid && deliverable {
		return false
	}
	s.countLost(m, cause)
	return true
}

// countLost books a cancelled message to its sender's death, or else to the receiver's, or else to the latest.
func (s *faultState) countLost(m *message, cause *death) {
	if cause == nil {
		cause = s.killedBy
	}
	if announced := s.process.world.deaths.announced; cause == nil && len(announced) > 0 {
		cause = announced[len(announced)-1]
	}
	if !m.is(uncounted) {
		s.process.observer.Lost()
		if cause != nil {
			cause.cancelled.Add(1)
		}
	}
}

// noteReceived keeps the time at which a message was received, as its sender may have died by then.
func (s *faultState) noteReceived(r *Request) {
	if m, shard := r.message, s.process.shard; !m.is(uncounted) && !r.failed {
		shard.received = append(shard.received, delivery{m.from, m.sentAt, r.doneAt})
	}
}

// delivery is a message that a receive got.
type delivery struct {
	from           int32
	sent, received sim.Time
}

// fail completes a request as failed, with all of its steps.
func (s *faultState) fail(r *Request) {
	p := s.process
	if s.withdraw(r); r.Kind == CollectiveRequest {
		for _, step := range s.live {
			if step.whole == r.whole && step != r && !step.done {
				s.withdraw(step)
				step.markDone()
			}
		}
		ready := p.ready
		for p.ready = (requestList{}); ready.first != nil; {
			if other := ready.pop(); other.whole != r.whole {
				p.ready.push(other)
			}
		}
		r.whole.owner.abort()
	}
	r.doneAt = max(p.cpu.Now(), r.postedAt)
	r.setTrail(nil)
	r.finish()
}

// withdraw takes a request out of matching, and marks it as failed.
func (s *faultState) withdraw(r *Request) {
	r.failed = true
	switch {
	case r.Kind != RecvRequest:
	case r.message != nil:
		s.countLost(r.message, s.deathOf(r.message.from, r.epoch()))
	default:
		s.process.matching.withdraw(r, s.process.cpu.Now())
	}
}

// kill stops the process where it is.
func (s *faultState) kill(d *death) {
	p := s.process
	d.struck = true
	if s.killedBy != nil || s.finalized {
		return
	}
	d.killed, s.killedBy = append(d.killed, p.rank), d
	p.cpu.CatchUp(nil, p.call.site)
	p.cpu.Stop(p.call.active)
	p.stopped, p.blocked, p.suspended, p.call, p.ready = true, false, false, currentCall{site: p.call.site}, requestList{}
	for _, r := range slices.Clone(s.live) {
		if r.awaited, r.orphaned = false, true; !r.done && !r.isStep {
			s.fail(r)
		}
	}
	s.dropRefused()
	p.inbox, p.toCopy, s.recovering = messageList{}, messageList{}, nil
	respawns := p.world.deaths.Response == Respawn
	if !respawns {
		p.shard.finished++
	}
	p.app.Killed(respawns)
}

// respawn starts the program again. The communicators that it knew are gone.
func (s *faultState) respawn(epoch int32) {
	p := s.process
	s.killedBy, s.valid = nil, max(s.valid, epoch+1)
	p.stopped, p.wake = false, sim.Never
	p.cpu.CatchUp(nil, p.call.site)
	p.app.Respawned()
	p.wakeAt(p.cpu.Clock())
}
