package runtime

import (
	"slices"

	"commlab/coll"
	"commlab/internal/sim"
	"commlab/mpi"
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
	sized            bool // the Program has said how large it is
	size             int64
	readers, writers borrowers

	feeds   []*window // the collectives that take it as input, and leave their result elsewhere
	touched sim.Time  // the end of the last touch
	writes  span      // since the last collective on it
	open    *window   // the collective whose result it holds
}

// window follows one call of a blocking collective.
type window struct {
	sums      *WindowSums
	called    sim.Time
	before    sim.Time
	longest   sim.Time // that it may be after the call: until its input is overwritten
	closed    bool
	hasResult bool // on this rank
	reads     span
}

const mostFirstBuffers = 64

func (r *rank) buffer(id int32) *bufferUse {
	x := r.extras()
	if x.firstBuffers == nil {
		x.firstBuffers = make([]bufferUse, min(x.bufferCount, mostFirstBuffers))
	}
	if 0 < id && int(id) <= len(x.firstBuffers) {
		return &x.firstBuffers[id-1]
	}
	if x.buffers == nil {
		x.buffers = map[int32]*bufferUse{}
	}
	return entryOf(x.buffers, id)
}

// touchAll notes a compute that started at a time on the compute clock, and has just ended.
func (r *rank) touchAll(reads, writes []int32, start sim.Time) {
	end := r.process.CPU().Compute
	for _, id := range reads {
		b := r.buffer(id)
		if b.touched = end; b.open != nil {
			b.open.reads.extend(start, end)
		}
	}
	for _, id := range writes {
		b := r.buffer(id)
		r.closeWindow(b, start, true)
		for _, w := range b.feeds {
			w.longest = start - w.called
		}
		b.feeds = b.feeds[:0]
		b.touched = end
		b.writes.extend(start, end)
	}
}

// touchByCall notes an MPI call that reads one buffer and writes another. Either may be 0.
func (r *rank) touchByCall(read, written int32) {
	now := r.process.CPU().Compute
	r.touchAll(given(read), given(written), now)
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

// collectiveBuffers gives the buffers that a collective reads and writes on a rank. Either may be 0.
func collectiveBuffers(op *Op, kind coll.Kind, rank int32) (read, written int32) {
	if givesInput(kind, rank, op.Peer) {
		read = op.Buffer
	}
	if givesResult(kind, rank, op.Peer) {
		written = resultOf(op)
	}
	return read, written
}

// noteCollective opens a window for a collective, and closes those that it ends.
func (r *rank) noteCollective(op *Op, spec *mpi.Collective) {
	kind, rank, result := spec.Call.Kind, spec.Comm.Rank, resultOf(op)
	if result == 0 {
		if op.Call.isBlockingCollective() && kind != coll.Barrier {
			r.shard.at(op.Site, op.Call).Unbuffered = true
		}
		return
	}
	now := r.process.CPU().Compute
	input := r.buffer(result)
	if op.Buffer != 0 {
		input = r.buffer(op.Buffer)
	}
	output := r.buffer(result)
	before, writes := now-max(input.touched, output.touched), input.writes
	read, written := collectiveBuffers(op, kind, rank)
	r.lendBuffers(op, read, written)
	if written != 0 && op.Into != 0 && kind != coll.Alltoallv && kind != coll.Alltoallw {
		// Where a call's size is one block's, so may be a buffer's.
		r.checkRoom(op.Site, op.Into, spec.Call.BlockSize(int(rank)))
	}
	r.touchByCall(read, result)
	input.writes, output.writes = span{}, span{}
	if !op.Call.isBlockingCollective() || op.split {
		return
	}
	sums := r.shard.at(op.Site, op.Call).windowSums()
	sums.Before.Add(before)
	if writes.used {
		sums.ProduceWindow.Add(writes.end - writes.start)
		sums.ProduceTotal.Add(now - writes.start)
	}
	output.open = &window{sums: sums, called: now, before: before, longest: sim.Never, hasResult: written != 0}
	if read != 0 && read != result {
		input.feeds = append(slices.DeleteFunc(input.feeds, func(w *window) bool { return w.closed }), output.open)
	}
}

// closeWindow ends a buffer's open window, because it is overwritten at a time or the rank is done.
func (r *rank) closeWindow(b *bufferUse, at sim.Time, overwritten bool) {
	w := b.open
	if w == nil {
		return
	}
	b.open, w.closed = nil, true
	sums, after := w.sums, sim.Time(0)
	if w.hasResult {
		sums.Results++
	}
	switch {
	case w.reads.used:
		after = min(w.reads.start-w.called, w.longest)
		sums.After.Add(after)
		sums.ConsumeWindow.Add(w.reads.end - w.reads.start)
		sums.ConsumeTotal.Add(w.reads.end - w.called)
	case overwritten && !w.hasResult:
		after = min(at-w.called, w.longest)
		sums.After.Add(after)
	}
	whole := w.before + after
	sums.Whole.Add(whole)
	sums.Least, sums.Most = min(sums.Least, whole), max(sums.Most, whole)
	sums.Rounded[threeDigits(whole)]++
	for i, instructions := range WindowThresholds {
		if whole > r.shard.run.job.Platform.InstructionsTime(instructions) {
			sums.Over[i]++
		}
	}
}

func (r *rank) closeWindows() {
	for i := range r.extra.firstBuffers {
		r.closeWindow(&r.extra.firstBuffers[i], 0, false)
	}
	for _, b := range r.extra.buffers {
		r.closeWindow(b, 0, false)
	}
	r.extra.firstBuffers, r.extra.buffers = nil, nil
}

// WindowSums adds up the windows of one site. docs/statistics.md defines each.
type WindowSums struct {
	Before, After               Mean
	ProduceWindow, ProduceTotal Mean
	ConsumeWindow, ConsumeTotal Mean
	Results                     int64 // calls that gave their rank one

	// Of before and after together.
	Whole       Mean
	Least, Most sim.Time
	Rounded     map[sim.Time]int64 // counts to three digits, for the median
	Over        [len(WindowThresholds)]int64
}

// MeasuredInstructionRate is how a measured result keeps its windows as times: an instruction to the nanosecond.
const MeasuredInstructionRate = 1e9

// WindowThresholds are window lengths in instructions. The first is about what the extra call would cost.
var WindowThresholds = [...]float64{1e3, 1e4, 1e5, 1e6}

func (s *CallSite) windowSums() *WindowSums {
	if s.Windows == nil {
		s.Windows = &WindowSums{Least: sim.Never, Rounded: map[sim.Time]int64{}}
	}
	return s.Windows
}

func threeDigits(t sim.Time) sim.Time {
	unit := sim.Time(1)
	for t/unit >= 1000 {
		unit *= 10
	}
	return (t + unit/2) / unit * unit
}

func (s *WindowSums) merge(other *WindowSums) {
	s.Before.merge(other.Before)
	s.After.merge(other.After)
	s.ProduceWindow.merge(other.ProduceWindow)
	s.ProduceTotal.merge(other.ProduceTotal)
	s.ConsumeWindow.merge(other.ConsumeWindow)
	s.ConsumeTotal.merge(other.ConsumeTotal)
	s.Whole.merge(other.Whole)
	s.Results += other.Results
	s.Least, s.Most = min(s.Least, other.Least), max(s.Most, other.Most)
	for t, count := range other.Rounded {
		s.Rounded[t] += count
	}
	for i, count := range other.Over {
		s.Over[i] += count
	}
}
