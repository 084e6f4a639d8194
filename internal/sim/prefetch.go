package sim

import "unsafe"

// A large run finds nearly all that an event needs out of the cache, and would
// spend most of its time waiting for memory. But a window's events are known
// before they run, so what they need can be asked for a few nodes ahead.
// None of this changes anything but speed.

// Stage says how near its event is to a handler that is warmed. What it asks for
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
func Prefetch[T any](p *T) { prefetch(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// PrefetchFrom is Prefetch of so many bytes, which need not all be valid.
func PrefetchFrom[T any](p *T, bytes uintptr) { prefetch(unsafe.Pointer(p), bytes) }

// PrefetchAll is Prefetch of the start of a slice.
func PrefetchAll[T any](s []T, most int) {
	if p := unsafe.SliceData(s); len(s) > 0 {
		prefetch(unsafe.Pointer(p), uintptr(min(len(s), most))*unsafe.Sizeof(*p))
	}
}

const (
	warmStride = 8 // events that run between two stages
	warmAhead  = 5*warmStride + 1
)

// planWarming lists the window's events in the order of their nodes, if that is
// worth its cost. Where every node has an event or two, the processor sees the pattern itself.
func (s *Shard) planWarming() {
	s.cold = s.toWarm[:0]
	if !s.engine.large || s.load <= warmAhead || len(s.busy) == len(s.due) && s.load <= 3*len(s.due) {
		return
	}
	for _, place := range s.busy {
		for e := s.due[place]; e != nil; e = e.sibling {
			s.cold = append(s.cold, e)
		}
	}
	s.toWarm = s.cold
}

// warm takes each of the next few events one stage further.
func (s *Shard) warm() {
	ahead := (*[warmAhead]*filed)(s.cold)
	s.cold = s.cold[1:]
	Prefetch(ahead[5*warmStride])
	start := (*[2]unsafe.Pointer)(unsafe.Pointer(&ahead[4*warmStride].handler))[1] // what the interface points to
	prefetch(start, 3*cacheLine)
	// The running node's events may have fired, and their handlers been put to other use.
	for stage := Far; stage <= Next; stage++ {
		if e := ahead[(3-stage)*warmStride]; e.node != s.node {
			e.handler.Warm(stage)
		}
	}
}
