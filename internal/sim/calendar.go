package sim

import "math/bits"

const (
	calendarSlots = 1024
	blockEvents   = 170 // which makes a block 8 KiB
)

// block is a piece of one window's events. Blocks are reused, so memory follows
// the events that are pending and not the number of windows.
type block struct {
	used   int
	next   *block
	events [blockEvents]filed
}

// filed is an event in a block. While its window runs, it leads to its node's other events.
type filed struct {
	event
	sibling *filed
}

// calendar holds future events: unordered in a slot for each near window, and
// in a heap for the far ones.
type calendar struct {
	width    Time  // of a window; 0 puts everything in the heap
	first    int64 // the window of the earliest slot
	slots    [calendarSlots]*block
	occupied [calendarSlots / 64]uint64
	far      eventHeap
	spare    *block
}

func (c *calendar) add(e *event) {
	if place := c.place(e.at); place != nil {
		*place = *e
	} else {
		c.far.push(e)
	}
}

// place makes room for an event in its window's slot, or is nil if that is far.
func (c *calendar) place(at Time) *event {
	if c.width == 0 {
		return nil
	}
	window := uint64(at) / uint64(c.width)
	if int64(window)-c.first >= calendarSlots {
		return nil
	}
	slot := window % calendarSlots
	b := c.slots[slot]
	if b == nil || uint(b.used) >= blockEvents {
		c.occupied[slot/64] |= 1 << (slot % 64)
		return c.append(&c.slots[slot])
	}
	b.used++
	return &b.events[b.used-1].event
}

// append makes room for an event in a chain of blocks.
func (c *calendar) append(chain **block) *event {
	b := *chain
	if b == nil || b.used == blockEvents {
		fresh := c.spare
		if fresh == nil {
			fresh = new(block)
		}
		c.spare, fresh.next = fresh.next, b
		b, *chain = fresh, fresh
	}
	b.used++
	return &b.events[b.used-1].event
}

// recycle empties a chain of blocks.
func (c *calendar) recycle(chain **block) {
	for b := *chain; b != nil; b = *chain {
		*chain = b.next
		b.used, b.next, c.spare = 0, c.spare, b
	}
}

// earliest is a moment within the first window that has an event.
func (c *calendar) earliest() moment {
	next := moment{at: Never}
	if len(c.far) > 0 {
		next = moment{c.far[0].at, c.far[0].round}
	}
	for ahead := int64(0); c.width > 0 && ahead < calendarSlots; {
		slot := uint64(c.first+ahead) % calendarSlots
		if word := c.occupied[slot/64] >> (slot % 64); word != 0 {
			window := c.first + ahead + int64(bits.TrailingZeros64(word))
			return next.min(moment{at: Time(window) * c.width})
		}
		ahead += int64(64 - slot%64)
	}
	return next
}

// leastDue is a quick lower bound on the events of the window that has a time.
func (c *calendar) leastDue(at Time) int {
	if c.width == 0 {
		return 0
	}
	switch b := c.slots[uint64(at/c.width)%calendarSlots]; {
	case b == nil:
		return 0
	case b.next != nil:
		return b.used + blockEvents
	default:
		return b.used
	}
}

// take removes the events of the window from start to end, in any order. The caller recycles the chain.
func (c *calendar) take(start Time, end moment) (chain *block) {
	if c.width > 0 {
		c.first = int64(start / c.width)
		slot := uint64(c.first) % calendarSlots
		chain, c.slots[slot] = c.slots[slot], nil
		c.occupied[slot/64] &^= 1 << (slot % 64)
	}
	for len(c.far) > 0 && end.after(c.far[0].at, c.far[0].round) {
		*c.append(&chain) = c.far[0]
		c.far.drop()
	}
	return chain
}

// moment is an instant and a causal round within it.
type moment struct {
	at    Time
	round uint32
}

func (m moment) after(at Time, round uint32) bool {
	return at < m.at || at == m.at && round < m.round
}

func (m moment) min(other moment) moment {
	if m.after(other.at, other.round) {
		return other
	}
	return m
}
