package mpi

import (
	"fmt"

	"commlab/internal/sim"
)

// takeUnexpected searches the unexpected queue for a receive, and charges for it.
func (p *Process) takeUnexpected(r *Request, a agent, from stamp) (*message, stamp) {
	length := p.unexpected.Len()
	m, depth := p.unexpected.Take(p.world.config.Match, r.envelope)
	done := p.payForSearch(&search{UnexpectedQueue, trafficOf(r.envelope), depth, length, m == nil || m.spilled}, a, from, r)
	if p.world.job.RecordEvents {
		p.recordRequest(SearchUnexQBegin, from.at, r)
		p.recordRequest(SearchUnexQEnd, done.at, r)
		if m != nil {
			p.recordMessage(ReqMatchUnex, done.at, m)
		}
	}
	if m != nil {
		p.leftUnexpected(m, a, done.at)
	}
	return m, done
}

func (p *Process) leftUnexpected(m *message, a agent, at sim.Time) {
	p.countRemoval(UnexpectedQueue, trafficOf(m.envelope), m.packet.Bytes, at-m.arrived)
	if m.buffered {
		p.node.memory.Buffers -= m.size
	}
	p.freeEntry(UnexpectedQueue, a, m.spilled)
	if p.world.job.RecordEvents {
		p.recordMessage(MsgRemoveFromUnexQ, at, m)
	}
}

// takePosted takes a message in and searches the posted queue for it, and charges for both.
func (p *Process) takePosted(m *message, a agent, from stamp) (*Request, stamp) {
	c := &p.world.config
	length, traffic := p.posted.Len(), trafficOf(m.envelope)
	r, depth := p.posted.Take(c.Match, m.envelope)
	done := from
	if c.freeIntake[a] && p.extra == nil {
		p.countSearch(PostedQueue, traffic, depth, 0)
	} else {
		from = p.work(a, from, c.packetCost(a, m.local), CauseOverhead, r)
		done = p.payForSearch(&search{PostedQueue, traffic, depth, length, r == nil || r.spilled}, a, from, r)
	}
	p.countArrival(traffic, m.isLong(), r == nil || m.missed(r))
	if p.world.job.RecordEvents {
		p.recordMessage(SearchPostedQBegin, from.at, m)
		p.recordMessage(SearchPostedQEnd, done.at, m)
		if r != nil {
			p.recordMessage(MsgMatchPostedReq, done.at, m)
		}
	}
	if r != nil {
		p.leftPosted(r, a, done.at)
	}
	return r, done
}

// search is one walk of a queue.
type search struct {
	queue         Queue
	traffic       TrafficClass
	depth, length int
	pastNIC       bool // it found nothing among the entries that fit on the NIC
}

func (p *Process) payForSearch(s *search, a agent, from stamp, r *Request) stamp {
	c := &p.world.config
	if a != byNIC || p.extra == nil || p.extra.spilled[s.queue] == 0 || !s.pastNIC {
		cost := c.MatchCost.Times(float64(s.depth))
		p.countSearch(s.queue, s.traffic, s.depth, cost)
		return p.work(a, from, cost, CauseMatching, r)
	}
	// Spilled entries are the youngest, so the host takes over where the NIC gives up.
	onNIC := min(s.length-p.extra.spilled[s.queue], s.depth)
	nicCost := c.MatchCost.Times(float64(onNIC))
	hostCost := c.MatchCost.Times(float64(max(s.depth-onNIC, 1)) / c.NICSlowdown)
	p.countSearch(s.queue, s.traffic, s.depth, nicCost+hostCost)
	from = p.work(byNIC, from, nicCost, CauseMatching, r)
	done := p.work(byInterrupt, from, c.InterruptOverhead+hostCost, CauseMatching, r)
	// The NIC matches nothing else meanwhile, or messages could overtake.
	p.node.processor.Hold(done.at)
	return done
}

func (p *Process) addPosted(r *Request, a agent, at sim.Time) {
	p.posted.Add(r.envelope, r)
	p.countPosted(trafficOf(r.envelope))
	r.spilled = p.takeEntry(PostedQueue, a, at)
	r.doneAt = at // until it completes, when it was queued
	if p.world.job.RecordEvents {
		p.recordRequest(ReqInsertInPostedQ, at, r)
	}
}

func (p *Process) leftPosted(r *Request, a agent, at sim.Time) {
	p.countRemoval(PostedQueue, trafficOf(r.envelope), 0, at-r.doneAt)
	p.freeEntry(PostedQueue, a, r.spilled)
	if p.world.job.RecordEvents {
		p.recordRequest(ReqRemoveFromPostedQ, max(at, r.doneAt), r)
	}
}

func (p *Process) addUnexpected(m *message, a agent) {
	c := &p.world.config
	p.unexpected.Add(m.envelope, m)
	held := p.countUnexpected(trafficOf(m.envelope), m.packet.Bytes)
	if held > c.UnexpectedLimit {
		p.failAt(m.arrived, &LimitError{fmt.Sprintf(
			"its unexpected messages need %d bytes, over unexpected_limit = %d; the last came from rank %d",
			held, c.UnexpectedLimit, m.from), "post receives sooner, lower eager_limit, set credits, or raise unexpected_limit"})
	}
	// A message for a collective that the rank has not yet called waits in the NIC, if it fits.
	if memory := &p.node.memory; m.offloaded && a == byNIC && !m.isLong() && memory.Buffers+m.size <= c.NICBuffer {
		m.buffered = true
		memory.Buffers += m.size
	}
	m.spilled = p.takeEntry(UnexpectedQueue, a, m.arrived)
	if p.world.job.RecordEvents {
		p.recordMessage(MsgInsertInUnexQ, m.arrived, m)
	}
}

// takeEntry finds room for a match entry, and reports whether it went to the host.
func (p *Process) takeEntry(q Queue, a agent, at sim.Time) (spilled bool) {
	if a != byNIC {
		return false
	}
	c, memory := &p.world.config, &p.node.memory
	if memory.Entries >= c.NICEntries || p.extra != nil && p.extra.spilled[q] > 0 {
		p.spill(q, at)
		return true
	}
	memory.Entries++
	memory.Mark(c.NICEntryBytes)
	return false
}

func (p *Process) spill(q Queue, at sim.Time) {
	c, memory := &p.world.config, &p.node.memory
	if c.AbortOnOverflow {
		p.failAt(at, &LimitError{fmt.Sprintf(
			"its NIC's match list is full: a new entry in the %s queue would be number %d, over nic_entries = %d",
			QueueNames[q], memory.Entries+1, c.NICEntries), `keep fewer messages and receives outstanding, raise nic_entries, or set on_overflow = "spill"`})
	}
	memory.Spilled++
	memory.Spills++
	p.rare().spilled[q]++
	memory.Mark(c.NICEntryBytes)
}

func (p *Process) freeEntry(q Queue, a agent, spilled bool) {
	switch {
	case spilled:
		p.node.memory.Spilled--
		p.extra.spilled[q]--
	case a == byNIC:
		p.node.memory.Entries--
	}
}

// LimitError says that a rank ran out of one of the machine's resources.
type LimitError struct{ Cause, Remedy string }

func (e *LimitError) Error() string { return e.Cause + "\n" + e.Remedy }
