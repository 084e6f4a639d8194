package sim

import (
	"math/bits"
	"slices"
)

// Class orders the events of one instant and round at a node: what comes from
// other nodes, then the node's own hardware, then its programs. So a program
// sees everything that has arrived by the time it looks.
type Class uint64

// The classes of event.
const (
	FromNetwork Class = iota << 62
	FromHardware
	FromProgram
)

// MaxNodes is the most nodes that an Order can tell apart.
const MaxNodes = 1 << 24

// Order breaks ties: by class, then source, then the source's sequence number.
type Order uint64

// NewOrder packs a tie-breaker. The source must be below MaxNodes.
func NewOrder(class Class, source int32, sequence uint64) Order {
	return Order(uint64(class) | uint64(source)<<sequenceBits | sequence&(1<<sequenceBits-1))
}

const sequenceBits = 38

// Handler is what an event happens to.
type Handler interface {
	// Fire runs at the event's time, on the shard that owns its node.
	Fire()
}

// Action makes a function a Handler.
type Action func()

// Fire implements Handler.
func (a Action) Fire() { a() }

type event struct {
	at      Time
	order   Order
	handler Handler
	round   uint32 // how many causes at the same instant led to it
	node    int32
}

// before is the one rule of order: by time, then round, then Order. It does not depend on how events are stored.
func (e *event) before(other *event) bool { return e.precedes(other) != 0 }

// precedes is before as 1 or 0. It subtracts the keys as one long number, since a branch on each would mostly be mispredicted.
func (e *event) precedes(other *event) int {
	_, borrow := bits.Sub64(uint64(e.order), uint64(other.order), 0)
	_, borrow = bits.Sub64(uint64(e.round), uint64(other.round), borrow)
	_, borrow = bits.Sub64(uint64(e.at), uint64(other.at), borrow)
	return int(borrow)
}

// eventHeap is a 4-ary min-heap.
type eventHeap []event

func (h *eventHeap) push(e *event) {
	if len(*h) == cap(*h) {
		*h = slices.Grow(*h, len(*h)+1) // append's small steps would leave five times as much garbage
	}
	*h = append(*h, event{})
	s, i := *h, len(*h)-1
	for ; i > 0 && e.before(&s[(i-1)/4]); i = (i - 1) / 4 {
		s[i] = s[(i-1)/4]
	}
	s[i] = *e
}

// drop removes the first event.
func (h *eventHeap) drop() {
	s := *h
	n := len(s) - 1
	*h = s[:n]
	if n == 0 {
		return
	}
	last := &s[n]
	i := 0
	for first := 1; first < n; first = 4*i + 1 {
		least := first
		if first+4 <= n {
			four := (*[4]event)(s[first:])
			left, right := four[1].precedes(&four[0]), 2+four[3].precedes(&four[2])
			least += left + (right-left)&-four[right&3].precedes(&four[left&3])
		} else {
			for c := first + 1; c < n; c++ {
				least += (c - least) & -s[c].precedes(&s[least])
			}
		}
		if !s[least].before(last) {
			break
		}
		s[i] = s[least]
		i = least
	}
	s[i] = *last
}

// sortEvents is a merge sort, which needs no branch on a comparison. It returns its scratch space for the next call.
func sortEvents(events, scratch []*event) []*event {
	const few = 6
	if len(events) <= few {
		for i := 1; i < len(events); i++ {
			for j := i; j > 0 && events[j].before(events[j-1]); j-- {
				events[j], events[j-1] = events[j-1], events[j]
			}
		}
		return scratch
	}
	half := len(events) / 2
	scratch = sortEvents(events[half:], sortEvents(events[:half], scratch))
	if events[half-1].before(events[half]) {
		return scratch
	}
	scratch = append(scratch[:0], events...)
	left, right, out := 0, half, 0
	for ; left < half && right < len(scratch); out++ {
		fromRight := scratch[right].precedes(scratch[left])
		events[out] = scratch[left+(right-left)&-fromRight]
		left, right = left+1-fromRight, right+fromRight
	}
	copy(events[out:], scratch[left:half]) // what is left of the right half is in its place
	return scratch
}
