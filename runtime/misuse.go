package runtime

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"commlab/internal/observe"
	"commlab/internal/sim"
)

// MPI forbids some uses of a buffer that a simulation could carry on from. They get a warning.

// misuse is one kind of mistake at one site.
type misuse struct {
	site observe.Site
	kind misuseKind
}

type misuseKind uint8

const (
	truncated misuseKind = iota
	usedWhilePending
	epochLeftOpen
)

// sighting is the first case of a misuse.
type sighting struct {
	time     sim.Time
	rank     int32
	describe func(*siteTable) string
}

func (s sighting) before(other sighting) bool {
	return cmp.Or(cmp.Compare(s.time, other.time), cmp.Compare(s.rank, other.rank)) < 0
}

type sightings map[misuse]sighting

func (all *sightings) add(m misuse, s sighting) {
	if *all == nil {
		*all = sightings{}
	}
	if first, seen := (*all)[m]; !seen || s.before(first) {
		(*all)[m] = s
	}
}

func (r *rank) noteMisuse(site observe.Site, kind misuseKind, describe func(*siteTable) string) {
	r.shard.misuses.add(misuse{site, kind}, sighting{r.process.CPU().Clock(), r.world.Rank, describe})
}

// misuses words a warning for each, in the order of the source.
func (r *run) misuses() (warnings []string) {
	var all sightings
	for _, l := range r.shards {
		for m, s := range l.misuses {
			all.add(m, s)
		}
	}
	for _, m := range slices.SortedFunc(maps.Keys(all), func(a, b misuse) int {
		return cmp.Or(r.sites.at(a.site).Compare(r.sites.at(b.site)), cmp.Compare(a.kind, b.kind))
	}) {
		warnings = append(warnings, fmt.Sprintf("%s: rank %d %s", r.sites.at(m.site), all[m].rank, all[m].describe(&r.sites)))
	}
	return warnings
}

// checkRoom warns if a buffer is too small for what a call puts in it.
func (r *rank) checkRoom(site observe.Site, id int32, bytes int64) {
	if b := r.buffer(id); b.sized && bytes > b.size {
		size := b.size
		r.noteMisuse(site, truncated, func(*siteTable) string {
			return fmt.Sprintf("receives %s into a buffer of %s; a real MPI truncates it and aborts, so make the buffer larger", showBytes(bytes), showBytes(size))
		})
	}
}

// loan is the buffers that a pending request reads and writes. Either may be 0.
type loan struct{ read, written int32 }

// borrowers counts the pending requests that use a buffer in one way.
type borrowers struct {
	count  int32
	latest observe.Site
}

// checkIdle warns of reading a buffer that a pending request fills, and of writing one that it uses at all.
// Several receives may share a buffer, as they do in most benchmarks.
func (r *rank) checkIdle(op *Op, reads, writes []int32) {
	check := func(verb string, b *bufferUse, pending borrowers) {
		if b.sized && pending.count > 0 {
			r.noteMisuse(op.Site, usedWhilePending, func(sites *siteTable) string {
				return fmt.Sprintf("%s a buffer that the request posted at %s still uses; MPI forbids that until a wait or a test completes it", verb, sites.at(pending.latest))
			})
		}
	}
	for _, id := range reads {
		b := r.buffer(id)
		check("reads", b, b.writers)
	}
	for _, id := range writes {
		b := r.buffer(id)
		if check("writes", b, b.readers); !op.Call.Receives() {
			check("writes", b, b.writers)
		}
	}
}

// lendBuffers checks a call's buffers, and if it posts a request, keeps them for that.
func (r *rank) lendBuffers(op *Op, read, written int32) {
	if r.checkIdle(op, given(read), given(written)); !op.nonblocking() {
		return
	}
	l := loan{read, written}
	r.slots[op.Slot].loan = l
	r.eachBorrowed(l, func(_ *bufferUse, by *borrowers) { by.count, by.latest = by.count+1, op.Site })
}

// returnBuffers ends the loan of the request in a slot. No window reaches back before that.
func (r *rank) returnBuffers(slot int32) {
	if l := r.slots[slot].loan; l != (loan{}) {
		r.slots[slot].loan = loan{}
		r.eachBorrowed(l, func(b *bufferUse, by *borrowers) { by.count, b.touched = by.count-1, r.process.CPU().Compute })
	}
}

func (r *rank) eachBorrowed(l loan, visit func(*bufferUse, *borrowers)) {
	if l.read != 0 {
		b := r.buffer(l.read)
		visit(b, &b.readers)
	}
	if l.written != 0 {
		b := r.buffer(l.written)
		visit(b, &b.writers)
	}
}

// given lists a buffer, unless it is 0.
func given(id int32) []int32 {
	if id == 0 {
		return nil
	}
	return []int32{id}
}
