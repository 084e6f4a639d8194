package mpi

import (
	"fmt"

	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic/match"
)

// matching holds one rank's posted receives and unexpected messages, and charges for searching them.
//
//	post:    receive → search unexpected → match, or join posted
//	arrive:  message → search posted     → match, or join unexpected
type matching struct {
	process  *Process
	main     matchLists
	onHost   *matchLists // see listsFor
	unlisted *matchLists // the library's own traffic

	inSoftware      bool // since the NIC was full, under MatchInSoftware
	unexpectedCount int32
	spilled         [observe.NumQueues]int32 // entries that did not fit the NIC
	unexpectedBytes int64
}

// matchLists are a posted and an unexpected queue.
type matchLists struct {
	posted     match.Queue[Request]
	unexpected match.Queue[message]
}

func orNew(lists **matchLists) *matchLists {
	if *lists == nil {
		*lists = new(matchLists)
	}
	return *lists
}

// listsFor gives the lists in which a kind of traffic is matched. Where the NIC
// matches, the host has lists of its own for the messages within its node.
// A receive from any source is then in both.
func (q *matching) listsFor(t traits) *matchLists {
	if c := &q.process.world.config; t.path == hardware.Network || c.Progress != ProgressNIC || c.handler(t) == byNIC {
		return &q.main
	}
	return orNew(&q.onHost)
}

// inBothLists reports whether a receive or a probe can match on the NIC and on the host.
func (q *matching) inBothLists(peer int32, t traits) bool {
	return peer == AnySource && t.path == hardware.Network && q.process.world.config.Progress == ProgressNIC
}

// post has an agent find a new receive's message, or else queue the receive. It returns when that is done.
func (q *matching) post(r *Request, t traits, a agent, from stamp) (m *message, done stamp) {
	p := q.process
	if t.is(unlisted) {
		lists := orNew(&q.unlisted)
		if m, _ = lists.unexpected.Take(match.Config{}, r.envelope); m == nil {
			lists.posted.Add(r.envelope, r)
		}
		return m, from
	}
	p.observer.Event(observe.SearchUnexQBegin, from.At, r)
	if q.unexpectedCount > 0 || p.world.config.paysToHash {
		var s search
		m = q.peek(r.envelope, r.Peer, t, &s)
		done = q.pay(&s, a, from, r)
	} else {
		p.observer.Searched(observe.UnexpectedQueue, trafficOf(r.envelope), 0, 0)
		if done = from; a == byHost {
			done = p.cpu.Stamp()
		}
	}
	p.observer.Event(observe.SearchUnexQEnd, done.At, r)
	if m == nil {
		q.addPosted(r, t, a, done.At)
		return nil, done
	}
	q.takeUnexpected(m, r.envelope, done.At)
	return m, done
}

// takeUnexpected removes the message that peek has found for an envelope.
func (q *matching) takeUnexpected(m *message, want match.Envelope, at sim.Time) {
	p := q.process
	p.observer.Event(observe.ReqMatchUnex, at, m)
	q.listsFor(m.traits).unexpected.Take(p.world.config.Match, want)
	q.leftUnexpected(m, at)
}

// peek finds the unexpected message that a receive or a probe would match, and describes the search.
// If both the NIC and the host have one, the one sent first wins, so that neither kind starves.
func (q *matching) peek(want match.Envelope, peer int32, t traits, s *search) *message {
	list, matcher := &q.listsFor(t).unexpected, q.process.world.config.Match
	m, depth := list.Peek(matcher, want)
	*s = search{queue: observe.UnexpectedQueue, key: want, depth: depth, length: list.Len(), pastNIC: m == nil || m.entry == spilled}
	if q.onHost != nil && q.inBothLists(peer, t) {
		var local *message
		if local, s.hostDepth = q.onHost.unexpected.Peek(matcher, want); local != nil && (m == nil || local.sentAt <= m.sentAt) {
			m = local
		}
	}
	return m
}

// arrive has an agent take in a message and find its receive, or else queue the message. It returns when that is done.
func (q *matching) arrive(m *message, a agent) (r *Request, done stamp) {
	p, from := q.process, stamp{At: m.arrived, Trail: m.trail}
	if m.is(unlisted) {
		r, _ = orNew(&q.unlisted).posted.Take(match.Config{}, m.envelope)
		done = p.work(a, from, p.world.config.intake(p, a, m.path), observe.CauseOverhead, r)
	} else {
		r, done = q.takePosted(m, a, from)
	}
	if r != nil {
		return r, done
	}
	if m.wasUnexpected, m.arrived, m.trail = true, done.At, done.Trail; m.is(unlisted) {
		q.unlisted.unexpected.Add(m.envelope, m)
	} else {
		q.addUnexpected(m, a)
	}
	return nil, done
}

func (q *matching) takePosted(m *message, a agent, from stamp) (*Request, stamp) {
	p, lists := q.process, q.listsFor(m.traits)
	c, length, traffic := &p.world.config, lists.posted.Len(), trafficOf(m.envelope)
	r, depth := lists.posted.Take(c.Match, m.envelope)
	if r != nil && r.inBothLists {
		other := q.onHost
		if lists == other {
			other = &q.main
		}
		other.posted.Take(c.Match, m.envelope) // it is the oldest there that matches, too
	}
	done := from
	if c.freeIntake[a] && q.spilled[observe.PostedQueue] == 0 {
		p.observer.Searched(observe.PostedQueue, traffic, depth, 0)
	} else {
		from = p.work(a, from, c.intake(p, a, m.path), observe.CauseOverhead, r)
		done = q.pay(&search{queue: observe.PostedQueue, key: m.envelope, depth: depth, length: length, pastNIC: r == nil || r.entry == spilled}, a, from, r)
	}
	p.observer.Arrived(traffic, m.isLong(), r == nil || m.missed(r))
	p.observer.Event(observe.SearchPostedQBegin, from.At, m)
	p.observer.Event(observe.SearchPostedQEnd, done.At, m)
	if r != nil {
		p.observer.Event(observe.MsgMatchPostedReq, done.At, m)
		q.leftPosted(r, done.At)
	}
	return r, done
}

// search is one walk of a queue.
type search struct {
	queue         observe.Queue
	key           match.Envelope
	depth, length int
	hostDepth     int  // of the host's own list, which a search for any source walks first
	pastNIC       bool // it found nothing among the entries that fit on the NIC
}

// pay has an agent spend a search's time, on behalf of r unless that is nil.
func (q *matching) pay(s *search, a agent, from stamp, r *Request) stamp {
	p := q.process
	c, depth, first := &p.world.config, s.depth+s.hostDepth, sim.Time(0)
	if s.hostDepth > 0 {
		first = c.MatchCost.Times(float64(s.hostDepth))
		from = p.work(byHost, from, first, observe.CauseMatching, r)
	}
	if a != byNIC || q.spilled[s.queue] == 0 || !s.pastNIC {
		cost := c.MatchCost.Times(float64(s.depth)) + c.hashCost(s.key)
		p.observer.Searched(s.queue, trafficOf(s.key), depth, first+cost)
		return p.work(a, from, cost, observe.CauseMatching, r)
	}
	// Spilled entries are the youngest, so the host takes over where the NIC gives up.
	onNIC := min(s.length-int(q.spilled[s.queue]), s.depth)
	nicCost := c.MatchCost.Times(float64(onNIC)) + c.hashCost(s.key)
	hostCost := c.MatchCost.Times(float64(max(s.depth-onNIC, 1)) / c.NICSlowdown)
	p.observer.Searched(s.queue, trafficOf(s.key), depth, first+nicCost+hostCost)
	from = p.work(byNIC, from, nicCost, observe.CauseMatching, r)
	done := p.work(byInterrupt, from, c.InterruptOverhead+hostCost, observe.CauseMatching, r)
	// The NIC matches nothing else meanwhile, or messages could overtake.
	p.cpu.NICProcessor().Hold(done.At)
	return done
}

func (c *Config) hashCost(key match.Envelope) sim.Time {
	if c.paysToHash && c.Match.Hashes(key) {
		return c.HashCost
	}
	return 0
}

func (q *matching) addPosted(r *Request, t traits, a agent, at sim.Time) {
	q.listsFor(t).posted.Add(r.envelope, r)
	if r.inBothLists = q.inBothLists(r.Peer, t); r.inBothLists {
		orNew(&q.onHost).posted.Add(r.envelope, r)
	}
	r.entry = q.takeEntry(observe.PostedQueue, a, at)
	r.doneAt = at // until it completes, when it was queued
	observer := &q.process.observer
	observer.Queued(observe.PostedQueue, trafficOf(r.envelope), 0)
	observer.Event(observe.ReqInsertInPostedQ, at, r)
}

// withdraw takes a receive out of matching, and reports whether it was still there.
func (q *matching) withdraw(r *Request, at sim.Time) bool {
	found := q.main.posted.Remove(r)
	if (!found || r.inBothLists) && q.onHost != nil {
		found = q.onHost.posted.Remove(r)
	}
	if found {
		q.leftPosted(r, at)
	}
	return found || q.unlisted != nil && q.unlisted.posted.Remove(r)
}

func (q *matching) leftPosted(r *Request, at sim.Time) {
	q.freeEntry(observe.PostedQueue, r.entry)
	observer := &q.process.observer
	observer.Dequeued(observe.PostedQueue, trafficOf(r.envelope), 0, at-r.doneAt)
	observer.Event(observe.ReqRemoveFromPostedQ, max(at, r.doneAt), r)
}

func (q *matching) addUnexpected(m *message, a agent) {
	p := q.process
	c := &p.world.config
	q.listsFor(m.traits).unexpected.Add(m.envelope, m)
	q.unexpectedCount++
	if q.unexpectedBytes += m.envelopeBytes(); q.unexpectedBytes > c.UnexpectedLimit {
		p.failAt(m.arrived, &LimitError{fmt.Sprintf(
			"its unexpected messages need %d bytes, over unexpected_limit = %d; the last came from rank %d",
			q.unexpectedBytes, c.UnexpectedLimit, m.from), "post receives sooner, lower eager_limit, set credits, or raise unexpected_limit"})
	}
	// A message for a collective that the rank has not yet called waits in the NIC, if it fits.
	if memory := &p.cpu.Node().Memory; m.is(offloaded) && a == byNIC && !m.isLong() && memory.Buffers+m.size <= c.NICBuffer {
		m.buffered = true
		memory.Buffers += m.size
	}
	m.entry = q.takeEntry(observe.UnexpectedQueue, a, m.arrived)
	p.observer.Queued(observe.UnexpectedQueue, trafficOf(m.envelope), m.envelopeBytes())
	p.observer.Event(observe.MsgInsertInUnexQ, m.arrived, m)
}

// unexpectedMessages lists the application's.
func (q *matching) unexpectedMessages() []*message {
	if q.onHost == nil {
		return q.main.unexpected.Items()
	}
	return append(q.main.unexpected.Items(), q.onHost.unexpected.Items()...)
}

// drop takes an unexpected message out of matching.
func (q *matching) drop(m *message, at sim.Time) {
	q.listsFor(m.traits).unexpected.Remove(m)
	q.leftUnexpected(m, at)
}

func (q *matching) leftUnexpected(m *message, at sim.Time) {
	p := q.process
	q.unexpectedCount--
	if q.unexpectedBytes -= m.envelopeBytes(); m.buffered {
		p.cpu.Node().Memory.Buffers -= m.size
	}
	q.freeEntry(observe.UnexpectedQueue, m.entry)
	p.observer.Dequeued(observe.UnexpectedQueue, trafficOf(m.envelope), m.envelopeBytes(), at-m.arrived)
	p.observer.Event(observe.MsgRemoveFromUnexQ, at, m)
}

// entryPlace says whose memory holds an entry of a match list.
type entryPlace uint8

const (
	inHostMemory entryPlace = iota
	inNICMemory
	spilled // to the host, as the NIC was full
)

// takeEntry finds room for an entry that an agent adds.
func (q *matching) takeEntry(queue observe.Queue, a agent, at sim.Time) entryPlace {
	if a != byNIC {
		return inHostMemory
	}
	p := q.process
	c, memory := &p.world.config, &p.cpu.Node().Memory
	if memory.Entries/p.world.nics < c.NICEntries && q.spilled[queue] == 0 {
		memory.AddEntry(c.NICEntryBytes)
		return inNICMemory
	}
	if c.OnOverflow == MatchInSoftware {
		q.inSoftware = true
		memory.Spill(c.NICEntryBytes)
		memory.Spilled--
		return inHostMemory
	}
	if c.OnOverflow == AbortRun {
		p.failAt(at, &LimitError{fmt.Sprintf(
			"its NIC's match list is full: a new entry in the %s queue would be number %d, over nic_entries = %d",
			observe.QueueNames[queue], memory.Entries+1, c.NICEntries), `keep fewer messages and receives outstanding, raise nic_entries, or set on_overflow = "spill" or "software"`})
	}
	memory.Spill(c.NICEntryBytes)
	q.spilled[queue]++
	return spilled
}

func (q *matching) freeEntry(queue observe.Queue, place entryPlace) {
	switch place {
	case spilled:
		q.process.cpu.Node().Memory.Spilled--
		q.spilled[queue]--
	case inNICMemory:
		q.process.cpu.Node().Memory.Entries--
	}
}

// BinFunction is a user's matcher. It is pure.
type BinFunction interface {
	fmt.Stringer
	// NewBinner gives the function for one goroutine of one run.
	NewBinner() Binner
}

// Binner gives the bin of an envelope, whose source and tag may be wildcards. See Group.number for comm.
type Binner func(source, tag, comm int32) (match.Bin, error)

// binsInUse is what a user's matcher has needed so far.
type binsInUse struct {
	table int64 // its length
	keyed bool  // some bins are outside the table
}

// findBin asks the user's matcher about an envelope on a group's communicator.
func (q *matching) findBin(e *match.Envelope, g *Group) {
	shard := q.process.shard
	bin, err := shard.binner(e.Source, e.Tag, g.number+int32(trafficOf(*e)))
	switch e.Bin = bin; {
	case err != nil:
		q.process.Fail(err)
	case bin&match.Keyed != 0:
		shard.bins.keyed = true
	default:
		shard.bins.table = max(shard.bins.table, bin.Number()+1)
	}
}

// MatcherMemory is what the matcher takes of a NIC's memory besides its entries, at most so many for so many ranks.
func (w *World) MatcherMemory(ranks int, entries int64) int64 {
	c, bins := &w.config, binsInUse{}
	if c.Progress != ProgressNIC {
		return 0
	}
	switch c.Match.Matcher {
	case match.Associative:
		return entries * c.AssociativeBytes
	case match.PerSource:
		bins.table = int64(len(w.processes))
	case match.Hash:
		bins = binsInUse{table: int64(c.Match.Bins), keyed: c.Match.Bins == 0}
	case match.Scripted:
		for _, shard := range w.shards {
			bins = binsInUse{max(bins.table, shard.bins.table), bins.keyed || shard.bins.keyed}
		}
	}
	// Each rank has a table for each queue. A lone list needs none.
	var count float64
	if bins.table > 1 {
		count = float64(bins.table) * float64(ranks) * float64(observe.NumQueues)
	}
	if bins.keyed {
		count += float64(entries)
	}
	return int64(min(count*float64(c.NICBinBytes), float64(Unlimited)))
}
