package runtime

import (
	"commlab/internal/coll"
	"commlab/internal/sim"
)

// Windows run on a rank's compute clock: the compute time that it has spent so far.

// span is the stretch from the start of a first use to the end of a last one.
type span struct {
	used       bool
	start, end sim.Time
}

func (s *span) extend(start, end sim.Time) {
	if !s.used {
		s.used, s.start = true, start
	}
	s.end = end
}

// bufferUse is what a rank has done to a buffer lately.
type bufferUse struct {
	touched sim.Time // the end of the last touch
	writes  span     // since the last collective on it
	open    *window  // the collective whose result it holds
}

// window follows one call of a blocking collective.
type window struct {
	sums      *windowSums
	called    sim.Time
	before    sim.Time
	hasResult bool // on this rank
	reads     span
}

func (r *rank) buffer(id int32) *bufferUse {
	x := r.rare()
	if x.buffers == nil {
		x.buffers = map[int32]*bufferUse{}
	}
	return entryOf(x.buffers, id)
}

// touchAll notes a compute that started at a time on the compute clock, and has just ended.
func (r *rank) touchAll(reads, writes []int32, start sim.Time) {
	end := r.process.Times.Compute
	for _, id := range reads {
		b := r.buffer(id)
		if b.touched = end; b.open != nil {
			b.open.reads.extend(start, end)
		}
	}
	for _, id := range writes {
		b := r.buffer(id)
		r.closeWindow(b, start, true)
		b.touched = end
		b.writes.extend(start, end)
	}
}

// touchByCall notes an MPI call that reads one buffer and writes another. Either may be 0.
func (r *rank) touchByCall(read, written int32) {
	now := r.process.Times.Compute
	if read != 0 {
		r.touchAll([]int32{read}, nil, now)
	}
	if written != 0 {
		r.touchAll(nil, []int32{written}, now)
	}
}

// resultOf is the buffer in which a collective leaves its result.
func resultOf(op *Op) int32 {
	if op.Into != 0 {
		return op.Into
	}
	return op.Buffer
}

// givesResult reports whether a rank gets anything from a collective.
func givesResult(kind coll.Kind, rank, root int32) bool {
	switch kind {
	case coll.Reduce, coll.Gather, coll.Gatherv:
		return rank == root
	case coll.Bcast:
		return rank != root
	case coll.Exscan:
		return rank > 0
	}
	return true
}

// givesInput reports whether a collective reads a rank's buffer.
func givesInput(kind coll.Kind, rank, root int32) bool {
	return rank == root || kind != coll.Bcast && kind != coll.Scatter && kind != coll.Scatterv
}

// noteCollective opens a window for a collective, and closes those that it ends.
func (r *rank) noteCollective(op *Op, kind coll.Kind, rank int32) {
	result := resultOf(op)
	if result == 0 {
		if op.Call.isBlockingCollective() && kind != coll.Barrier {
			r.lane.at(op.Site, op.Call).skipped = true
		}
		return
	}
	now := r.process.Times.Compute
	input := r.buffer(result)
	if op.Buffer != 0 {
		input = r.buffer(op.Buffer)
	}
	before, writes := now-input.touched, input.writes
	if op.Buffer != 0 && givesInput(kind, rank, op.Peer) {
		r.touchByCall(op.Buffer, 0)
	}
	r.touchByCall(0, result)
	output := r.buffer(result)
	input.writes, output.writes = span{}, span{}
	if !op.Call.isBlockingCollective() || op.split {
		return
	}
	stats := r.lane.at(op.Site, op.Call)
	if stats.windows == nil {
		stats.windows = newWindowSums()
	}
	sums := stats.windows
	sums.before.add(before)
	if writes.used {
		sums.produceWindow.add(writes.end - writes.start)
		sums.produceTotal.add(now - writes.start)
	}
	output.open = &window{sums: sums, called: now, before: before, hasResult: givesResult(kind, rank, op.Peer)}
}

// closeWindow ends a buffer's open window, because it is overwritten at a time or the rank is done.
func (r *rank) closeWindow(b *bufferUse, at sim.Time, overwritten bool) {
	w := b.open
	if w == nil {
		return
	}
	b.open = nil
	sums, after := w.sums, sim.Time(0)
	if w.hasResult {
		sums.results++
	}
	switch {
	case w.reads.used:
		after = w.reads.start - w.called
		sums.after.add(after)
		sums.consumeWindow.add(w.reads.end - w.reads.start)
		sums.consumeTotal.add(w.reads.end - w.called)
	case overwritten && !w.hasResult:
		after = at - w.called
		sums.after.add(after)
	}
	whole := w.before + after
	sums.whole.add(whole)
	sums.least, sums.most = min(sums.least, whole), max(sums.most, whole)
	sums.rounded[threeDigits(whole)]++
	for i, instructions := range thresholds {
		if whole > r.lane.run.job.Platform.InstructionsTime(instructions) {
			sums.over[i]++
		}
	}
}

func (r *rank) closeWindows() {
	for _, b := range r.extra.buffers {
		r.closeWindow(b, 0, false)
	}
	r.extra.buffers = nil
}
