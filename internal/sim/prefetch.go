package sim

import (
	"time"
	"unsafe"
)

// A large run finds nearly all that an event needs out of the cache, and would
// spend most of its time waiting for memory. But a window's events are known
// before they run, so what they need can be asked for a few nodes ahead.
// None of this changes anything but speed.

// Prefetcher is a Handler, or something that one uses, that knows what memory it will need.
type Prefetcher interface{ Prefetch(Stage) }

// Stage says how near a Prefetcher's event is. What it asks for
// at one stage has arrived by the next, so each stage can follow one more pointer.
type Stage uint8

// The stages. By the first, the start of the handler itself has arrived.
const (
	Far Stage = iota
	Near
	Next
)

const cacheLine = 64

// Prefetch asks for a value to be brought into the cache. p may be nil.
func Prefetch[T any](p *T) {
	if p != nil {
		prefetch(unsafe.Pointer(p), unsafe.Sizeof(*p))
	}
}

// PrefetchFrom is Prefetch of so many bytes, which need not all be valid.
func PrefetchFrom[T any](p *T, bytes uintptr) { prefetch(unsafe.Pointer(p), bytes) }

// PrefetchAll is Prefetch of the start of a slice.
func PrefetchAll[T any](s []T, most int) {
	if p := unsafe.SliceData(s); len(s) > 0 {
		prefetch(unsafe.Pointer(p), uintptr(min(len(s), most))*unsafe.Sizeof(*p))
	}
}

// prefetchStride is how many events run between two stages.
const prefetchStride = 6

// prefetchTrials find out by the clock whether prefetching pays. It may save or cost a fifth, by
// how much of the host's cache is free. So now and then a spell of events runs the other way.
type prefetchTrials struct {
	on       bool
	left     int // events of this spell
	spells   int
	began    time.Time
	previous time.Duration // that the spell before took
	votes    int           // for prefetching, less those against
}

func (t *prefetchTrials) nextSpell() {
	const spellEvents, trialEvery, mostVotes = 307, 23, 16 // primes, as programs repeat in powers of two
	now := time.Now()
	took := now.Sub(t.began)
	if t.spells++; t.spells%trialEvery == 0 {
		if t.on == (took < t.previous) {
			t.votes = min(t.votes+1, mostVotes)
		} else {
			t.votes = max(t.votes-1, -mostVotes)
		}
	}
	isTrial := t.spells%trialEvery == trialEvery-1
	t.on, t.left, t.began, t.previous = (t.votes >= 0) != isTrial, spellEvents, now, took
}

// startPrefetching takes the window's first events through the stages that they would miss.
func (s *Shard) startPrefetching() {
	for _, e := range s.ordered[:min(4*prefetchStride, len(s.ordered))] {
		e.prefetchHandler()
	}
	for stage := Far; stage <= Next; stage++ {
		for _, e := range s.ordered[:min(stage.lead(), len(s.ordered))] {
			e.prefetchStage(stage)
		}
	}
}

// lead is how many events before its own a Prefetcher gets to the stage.
func (s Stage) lead() int { return int(3-s) * prefetchStride }

// prefetchAhead takes the events after the one at a place one stage further.
func (s *Shard) prefetchAhead(place int) {
	if s.trials.left--; s.trials.left <= 0 {
		s.trials.nextSpell()
	}
	if !s.trials.on {
		return
	}
	if place == 0 {
		s.startPrefetching()
	}
	ahead := s.ordered[place:]
	if len(ahead) > 5*prefetchStride {
		Prefetch(ahead[5*prefetchStride])
	}
	if len(ahead) > 4*prefetchStride {
		ahead[4*prefetchStride].prefetchHandler()
	}
	for stage := Far; stage <= Next; stage++ {
		if len(ahead) > stage.lead() {
			ahead[stage.lead()].prefetchStage(stage)
		}
	}
}

func (e *event) prefetchHandler() {
	prefetch((*[2]unsafe.Pointer)(unsafe.Pointer(&e.handler))[1], 3*cacheLine) // what the interface points to
}

func (e *event) prefetchStage(stage Stage) {
	if p, ok := e.handler.(Prefetcher); ok {
		p.Prefetch(stage)
	}
}
