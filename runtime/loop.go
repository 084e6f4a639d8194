package runtime

import (
	"bytes"
	"encoding/binary"
)

// Most apps repeat one step. A tape keeps such a stretch once, and after it a
// loop, which plays it again. Loops nest.

// loop is kept in the tape, after loopMarker, which is no Call.
type loop []byte

const (
	loopMarker = 0xff

	// The offsets of a loop's fields.
	loopLength   = 1  // 4 bytes: of the stretch
	loopReceipts = 5  // 4 bytes: that a pass uses, if each pass is to use the same
	loopRepeats  = 9  // 8 bytes
	loopPlayed   = 17 // 8 bytes: repeats so far
	loopSize     = 25
)

func appendLoop(b []byte, start int, receipts int32, repeats int) []byte {
	length := len(b) - start
	b = binary.LittleEndian.AppendUint32(append(b, loopMarker), uint32(length))
	b = binary.LittleEndian.AppendUint32(b, uint32(receipts))
	b = binary.LittleEndian.AppendUint64(b, uint64(repeats))
	return binary.LittleEndian.AppendUint64(b, 0)
}

// follow is where to read the next operation, having reached an offset, and how many receipts that goes back.
func (t *tape) follow(at int) (next int, receipts int32) {
	for at < len(t.bytes) && t.bytes[at] == loopMarker {
		l := loop(t.bytes[at : at+loopSize])
		if played := binary.LittleEndian.Uint64(l[loopPlayed:]); played < binary.LittleEndian.Uint64(l[loopRepeats:]) {
			binary.LittleEndian.PutUint64(l[loopPlayed:], played+1)
			return at - int(binary.LittleEndian.Uint32(l[loopLength:])), int32(binary.LittleEndian.Uint32(l[loopReceipts:]))
		}
		clear(l[loopPlayed:])
		at += loopSize
	}
	return at, 0
}

// Mark is a place among a Stream's operations, from which they may be repeated.
type Mark struct {
	fill, offset int
	planned      float64
	receipts     int32
	holdings
}

// holdings counts what a Program has made and not given back, and the random numbers that it has drawn.
type holdings struct{ requests, buffers, comms, draws int }

// Mark is the place of the next operation.
func (s *Stream) Mark() Mark {
	m := Mark{fill: s.fills, offset: len(s.shard.tape.bytes), planned: s.planned}
	m.requests = int(s.slotCount) - len(s.freeSlots)
	if s.statuses != nil {
		m.receipts = s.statuses.expected
	}
	if x := s.extra; x != nil {
		m.buffers, m.comms, m.draws = int(x.bufferCount), len(x.comms), x.draws
	}
	return m
}

// Repeat adds the operations since a mark so many times more, unless it reports
// false. They must complete the requests that they post, and no others. Their
// receipts will hold the statuses of the last pass.
func (s *Stream) Repeat(from Mark, times int) bool {
	now, job := s.Mark(), &s.shard.run.job
	if now.fill != from.fill || now.offset == from.offset || now.holdings != from.holdings || job.SplitPhase || job.Faults != nil {
		return false
	}
	t := &s.shard.tape
	t.bytes, t.loops = appendLoop(t.bytes, from.offset, now.receipts-from.receipts, times), true
	s.planned += float64(times) * (now.planned - from.planned)
	return true
}

// fold finds a loop that the Program has written out, and takes its repeats out of the tape. scratch is for decoding.
func (t *tape) fold(scratch *Op) {
	const sample, mostTries = 24, 4
	b := t.bytes
	if t.loops || len(b) < 8*sample || len(b) > 1<<30 {
		return
	}
	middle := len(b) / 2
	for period, try := 0, 0; try < mostTries; try++ {
		found := bytes.Index(b[middle+period+1:], b[middle:middle+sample])
		if found < 0 {
			break
		}
		period += found + 1
		from, to := middle, middle+period
		for from > 0 && b[from-1] == b[from-1+period] {
			from--
		}
		for to < len(b) && b[to] == b[to-period] {
			to++
		}
		start := t.boundary(0, from, scratch)
		repeats := (to-start)/period - 1
		if repeats*period < len(b)/4 || t.boundary(start, start+period, scratch) != start+period {
			continue
		}
		// The repeats are longer than the loop, which so overwrites nothing that is kept.
		t.bytes, t.loops = append(appendLoop(b[:start+period], start, 0, repeats), b[start+(repeats+1)*period:]...), true
		return
	}
}

// boundary is the offset of the first operation at or after a byte, reading from one before it.
func (t *tape) boundary(at, least int, scratch *Op) int {
	for at < least {
		at = t.read(at, scratch)
	}
	return at
}

// A Template is the operations of a whole Program with some peers left open, for ranks that differ
// in nothing else. Most ranks of most apps repeat another in this way.
type Template struct {
	draft *rank // takes the operations, until the Template is closed
	fills []templateFill
}

// A templateFill is what a rank gets from one call of Follow.
type templateFill struct {
	tape      tape
	gaps      []gap
	planned   float64
	slotCount int32
}

// NewTemplate gives an empty Template for the stream's job, and the Stream that writes it. Nothing
// of the simulation may be read from that, nor a communicator added. It is nil if the job needs
// each rank's Program to run.
func (s *Stream) NewTemplate() (*Template, *Stream) {
	run := s.shard.run
	if run.job.SplitPhase || run.job.Faults != nil || s.IsRelayed() {
		return nil, nil
	}
	draft := &rank{process: s.process, world: s.world, shard: &shardState{run: run, forgetful: true}}
	return &Template{draft: draft}, (*Stream)(draft)
}

// OpenPeer stands in an Op's Peer or Source for the rank that Follow finds at an index.
func (t *Template) OpenPeer(index int) int32 { return t.draft.world.Group.Size + int32(index) }

// Cut ends a fill. It must be called when the Stream is Full.
func (t *Template) Cut() {
	d := t.draft
	d.shard.tape.fold(&d.shard.op)
	fill := templateFill{d.shard.tape, d.shard.tape.findGaps(t.OpenPeer(0), &d.shard.op), d.planned, d.slotCount}
	fill.tape.bytes = bytes.Clone(fill.tape.bytes)
	t.fills = append(t.fills, fill)
	d.shard.tape, d.shard.added = tape{bytes: d.shard.tape.bytes[:0]}, 0
	d.fills++
}

// Close ends the last fill. Ranks of any shard may then follow the Template.
func (t *Template) Close() {
	t.Cut()
	t.draft = nil
}

// Follow is a whole Fill, for a rank that takes all of its operations from a Template. The open
// peers must be ranks of the world, ProcNull, or for a source AnySource.
func (s *Stream) Follow(t *Template, peers []int32) (more bool) {
	fill, to := &t.fills[s.fills-1], &s.shard.tape
	to.bytes, to.details, to.loops = append(to.bytes, fill.tape.bytes...), append(to.details, fill.tape.details...), fill.tape.loops
	for _, g := range fill.gaps {
		to.fillGap(g, peers[g.index])
	}
	s.planned, s.slotCount = fill.planned, fill.slotCount
	return s.fills < len(t.fills)
}
