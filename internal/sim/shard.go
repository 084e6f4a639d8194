package sim

import "math/bits"

// Shard runs the events of a range of nodes, one node at a time in each window.
// Only handlers of its own nodes may call it while a window runs.
type Shard struct {
	engine   *Engine
	index    int
	from, to int32 // its nodes

	now  moment
	end  moment // of the window
	node int32  // whose events are running; -1 between windows

	soon     soonQueue
	calendar calendar
	outbox   [2][]*block // for each other shard; one half fills while the other is read
	sent     moment      // the earliest event in the half that is filling

	due       []*filed // for each of its nodes, the events of this window
	busy      bitset   // the places in due that have some
	busyWords bitset   // those of busy that are not zero
	ordered   []*event // the events of this window, by node and then as they fire
	scratch   []*event // for sorting them
	nextFiled Time     // of the running node's next event among them, or Never
	fired     int      // in the last window
	trials    prefetchTrials

	_ [64]byte // keeps shards off each other's cache lines
}

// Index numbers the shard within its engine.
func (s *Shard) Index() int { return s.index }

// Now is the time of the event that is running.
func (s *Shard) Now() Time { return s.now.at }

// Schedule makes an event for a node. From a handler, an event for another node
// must be at least the engine's lookahead away.
func (s *Shard) Schedule(node int32, at Time, order Order, h Handler) {
	round := uint32(0)
	if at == s.now.at {
		round = s.now.round + 1
	}
	var e *event
	switch {
	case s.end.after(at, round):
		if node != s.node || at < s.now.at {
			panic("sim: an event is scheduled inside the lookahead or in the past")
		}
		s.soon.add(at, round, order, h)
		return
	case s.from <= node && node < s.to:
		if e = s.calendar.place(at); e == nil {
			s.calendar.far.push(&event{at, order, h, round, node})
			return
		}
	default:
		e = s.calendar.append(&s.outbox[s.engine.half][node/s.engine.perShard])
		s.sent = s.sent.min(moment{at, round})
	}
	// The event is filled in where it lies: copying one that has just been made stalls the processor.
	e.at, e.order, e.handler, e.round, e.node = at, order, h, round, node
}

// Skip moves the clock on to a later time if nothing can happen to the running
// node until after it, which saves an event. It reports whether it did.
func (s *Shard) Skip(to Time) bool {
	if to >= s.end.at || s.nextFiled <= to || s.soon.first != nil && s.soon.earliest().at <= to {
		return false
	}
	s.now = moment{at: to}
	return true
}

func (s *Shard) runWindow(start Time, end moment) {
	s.end, s.sent, s.soon.start = end, moment{at: Never}, start
	if len(s.engine.shards) > 1 {
		s.collectMail()
	}
	events := s.calendar.take(start, end)
	s.groupByNode(events)
	s.order()
	prefetching := s.engine.large
	for i, e := range s.ordered {
		if prefetching {
			s.prefetchAhead(i)
		}
		var next *event
		s.node, s.now, s.nextFiled = e.node, moment{e.at, e.round}, Never
		if i+1 < len(s.ordered) && s.ordered[i+1].node == e.node {
			next = s.ordered[i+1]
			s.nextFiled = next.at
		}
		for handler := e.handler; ; {
			if handler.Fire(); s.soon.first == nil {
				break
			}
			first := s.soon.earliest()
			if next != nil && next.before(first) {
				break
			}
			handler, s.now = first.handler, moment{first.at, first.round}
			s.soon.drop(first)
			s.fired++
		}
	}
	s.calendar.recycle(&events)
	s.node, s.now = -1, moment{at: start, round: end.round - min(end.round, 1)}
}

// collectMail files what other shards sent in the last window, and takes back
// the blocks of what this one sent in the window before.
func (s *Shard) collectMail() {
	filling := s.engine.half
	for _, other := range s.engine.shards {
		for b := other.outbox[1-filling][s.index]; b != nil; b = b.next {
			for i := range b.used {
				s.calendar.add(&b.events[i].event)
			}
		}
		s.calendar.recycle(&s.outbox[filling][other.index])
	}
}

type bitset []uint64

func newBitset(size int) bitset { return make(bitset, (size+63)/64) }

func (b bitset) add(n uint) { b[n/64] |= 1 << (n % 64) }

// groupByNode fills due and busy, so that memory is walked in one direction.
func (s *Shard) groupByNode(events *block) {
	due, busy, busyWords, from := s.due, s.busy, s.busyWords, s.from
	for b := events; b != nil; b = b.next {
		// Backwards, so that each node's list is in the order of scheduling, which is often that of firing.
		for i := b.used - 1; i >= 0; i-- {
			e := &b.events[i]
			place := uint(e.node - from)
			e.sibling, due[place] = due[place], e
			busy.add(place)
			busyWords.add(place / 64)
		}
	}
}

// order moves the events from due to ordered.
func (s *Shard) order() {
	ordered := s.ordered[:0]
	for i, words := range s.busyWords {
		for s.busyWords[i] = 0; words != 0; words &= words - 1 {
			word := 64*i + bits.TrailingZeros64(words)
			places := s.busy[word]
			for s.busy[word] = 0; places != 0; places &= places - 1 {
				first, due := len(ordered), &s.due[64*word+bits.TrailingZeros64(places)]
				for e := *due; e != nil; e = e.sibling {
					ordered = append(ordered, &e.event)
				}
				if *due = nil; len(ordered) > first+1 {
					s.scratch = sortEvents(ordered[first:], s.scratch)
				}
			}
		}
	}
	s.ordered, s.fired = ordered, len(ordered)
}
