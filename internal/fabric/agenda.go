package fabric

import (
	"math/bits"
	"slices"

	"commlab/internal/sim"
)

// turn is when a flow's next quantum enters the network.
type turn struct {
	time    sim.Time
	order   uint64
	flow    int32
	edition uint16 // see flow
}

func (t turn) before(other turn) bool {
	return t.time < other.time || t.time == other.time && t.order < other.order
}

func compareTurns(a, b turn) int {
	if a.before(b) {
		return -1
	}
	return 1
}

// agenda is a radix heap of turns. A turn waits in the bucket of the highest
// digit in which its time differs from now, and moves to a lower one when now
// catches up. Unlike a binary heap's, those moves run through memory in order.
type agenda struct {
	now      sim.Time
	due      []turn // at or before now
	taken    int    // of due
	unsorted bool   // due
	levels   uint   // that have a bucket with turns, as bits
	occupied [levels]uint64
	buckets  [levels][1 << digitBits]bucket
	spare    *turnBlock

	// comingUp, unless nil, is shown most turns once, a little before they are taken.
	comingUp func([]turn)
	shown    sim.Time
}

type bucket struct {
	head, tail  *turnBlock
	first, last sim.Time
}

// A turnBlock is a piece of a bucket. Blocks are reused, so a burst of turns leaves no garbage.
type turnBlock struct {
	next  *turnBlock
	used  int
	turns [blockTurns]turn
}

const (
	digitBits = 6
	levels    = (63 + digitBits - 1) / digitBits
	// fewTurns are sorted faster than they are dealt out again.
	fewTurns = 8
	// blockTurns take long enough to serve for their memory to arrive.
	blockTurns = 63
)

func (a *agenda) add(t turn) {
	if t.time <= a.now {
		a.addDue(t)
		return
	}
	level := uint(bits.Len64(uint64(t.time^a.now))-1) / digitBits
	digit := uint64(t.time) >> (level * digitBits) % (1 << digitBits)
	b := &a.buckets[level][digit]
	if a.occupied[level]>>digit&1 == 0 {
		a.occupied[level] |= 1 << digit
		a.levels |= 1 << level
		block := a.newBlock()
		b.head, b.tail, b.first, b.last = block, block, t.time, t.time
	} else if b.tail.used == blockTurns {
		b.tail.next = a.newBlock()
		b.tail = b.tail.next
	}
	b.tail.turns[b.tail.used], b.first, b.last = t, min(b.first, t.time), max(b.last, t.time)
	b.tail.used++
}

func (a *agenda) newBlock() *turnBlock {
	block := a.spare
	if block == nil {
		return new(turnBlock)
	}
	a.spare, block.next, block.used = block.next, nil, 0
	return block
}

func (a *agenda) addDue(t turn) {
	i := len(a.due)
	a.due = append(a.due, t)
	for least := max(a.taken, i-fewTurns); i > a.taken && t.before(a.due[i-1]); i-- {
		if i == least {
			a.unsorted = true
			return
		}
		a.due[i], a.due[i-1] = a.due[i-1], t
	}
}

// earliest is the first bucket that holds turns, and its level. There must be one.
func (a *agenda) earliest() (*bucket, int) {
	level := bits.TrailingZeros(a.levels)
	return &a.buckets[level][bits.TrailingZeros64(a.occupied[level])%(1<<digitBits)], level
}

// hasBefore reports whether the earliest turn is before a time, and if so readies it to be taken.
func (a *agenda) hasBefore(until sim.Time) bool {
	for a.taken == len(a.due) {
		if a.levels == 0 {
			return false
		}
		b, level := a.earliest()
		if b.first >= until {
			return false
		}
		a.due, a.taken = a.due[:0], 0
		a.open(b, level, until)
	}
	if a.unsorted {
		slices.SortFunc(a.due[a.taken:], compareTurns)
		a.unsorted = false
	}
	return a.due[a.taken].time < until
}

func (a *agenda) take() turn {
	a.taken++
	return a.due[a.taken-1]
}

func (a *agenda) next() sim.Time {
	switch {
	case a.taken < len(a.due):
		return slices.MinFunc(a.due[a.taken:], compareTurns).time
	case a.levels == 0:
		return sim.Never
	}
	b, _ := a.earliest()
	return b.first
}

// open moves now on to the earliest bucket, and deals out its turns.
func (a *agenda) open(b *bucket, level int, until sim.Time) {
	if a.occupied[level] &= a.occupied[level] - 1; a.occupied[level] == 0 {
		a.levels &^= 1 << level
	}
	block := b.head
	if block.next == nil && block.used > 1 && b.first > a.shown && a.comingUp != nil {
		a.comingUp(block.turns[:block.used])
		a.shown = b.last
	}
	if a.now = b.first; block.used <= fewTurns && b.last < until {
		a.now = b.last
	}
	for block != nil {
		for _, t := range block.turns[:block.used] {
			a.add(t)
		}
		block, block.next, a.spare = block.next, a.spare, block
	}
}
