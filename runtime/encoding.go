package runtime

import (
	"encoding/binary"
	"math"

	"commlab/coll"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
)

// tape holds operations at about eight bytes each, which is what lets a million
// scripts run to their end before the simulation starts. Each is its Call, a
// mask of the fields that are not zero, and those fields as varints.
type tape struct {
	bytes   []byte
	details []*Detail
	loops   bool // see loop.go
	jitters bool // some operation has a Jitter
}

// The bits of the mask, for the fields that most operations need.
const (
	hasSite = 1 << iota
	hasPeer
	hasTag
	hasSource
	hasRecvTag
	hasSize
	hasSlot
	hasMore // a second mask follows, and its fields
)

// The bits of the second mask.
const (
	hasDuration = 1 << iota
	hasSlots
	hasDetail
	hasType
	hasComm
	hasBuffers
	hasWrites
	hasRare // a byte follows that says what
)

// The rare things.
const (
	isSplit = iota
	hasJitter
)

func appendNumber(b []byte, n uint64) []byte {
	for ; n >= 0x80; n >>= 7 {
		b = append(b, byte(n)|0x80)
	}
	return append(b, byte(n))
}

// wildShift lifts ranks and tags, so that wildcards are not negative.
const wildShift = -mpi.ProcNull

func appendList(b []byte, list []int32) []byte {
	b = appendNumber(b, uint64(len(list)))
	for _, n := range list {
		b = appendNumber(b, uint64(n))
	}
	return b
}

func (t *tape) append(op *Op) {
	start := len(t.bytes)
	b, mask := append(t.bytes, byte(op.Call), 0), byte(0)
	if op.Site != 0 {
		b, mask = appendNumber(b, uint64(op.Site)), mask|hasSite
	}
	if op.Peer != 0 {
		b, mask = appendNumber(b, uint64(int64(op.Peer)+wildShift)), mask|hasPeer
	}
	if op.Tag != 0 {
		b, mask = appendNumber(b, uint64(op.Tag)), mask|hasTag
	}
	if op.Source != 0 {
		b, mask = appendNumber(b, uint64(int64(op.Source)+wildShift)), mask|hasSource
	}
	if op.RecvTag != 0 {
		b, mask = appendNumber(b, uint64(int64(op.RecvTag)+wildShift)), mask|hasRecvTag
	}
	if op.Size != 0 {
		b, mask = appendNumber(b, uint64(op.Size)), mask|hasSize
	}
	if op.Slot != 0 {
		b, mask = appendNumber(b, uint64(op.Slot)), mask|hasSlot
	}
	if op.Duration != 0 || len(op.Slots)+len(op.Writes) > 0 || op.Detail != nil || op.Type != 0 || op.Comm|op.Buffer|op.Into != 0 || op.isRare() {
		b, mask = t.appendMore(b, op), mask|hasMore
	}
	b[start+1], t.bytes = mask, b
}

func (t *tape) appendMore(b []byte, op *Op) []byte {
	start := len(b)
	b, mask := append(b, 0), byte(0)
	if op.Duration != 0 {
		b, mask = appendNumber(b, uint64(op.Duration)), mask|hasDuration
	}
	if len(op.Slots) > 0 {
		b, mask = appendList(b, op.Slots), mask|hasSlots
	}
	if op.Detail != nil {
		b, mask = appendNumber(b, uint64(t.numberOf(op.Detail))), mask|hasDetail
	}
	if op.Type != 0 {
		b, mask = append(b, byte(op.Type)), mask|hasType
	}
	if op.Comm != 0 {
		b, mask = appendNumber(b, uint64(op.Comm)), mask|hasComm
	}
	if op.Buffer|op.Into != 0 {
		b, mask = appendNumber(appendNumber(b, uint64(op.Buffer)), uint64(op.Into)), mask|hasBuffers
	}
	if len(op.Writes) > 0 {
		b, mask = appendList(b, op.Writes), mask|hasWrites
	}
	if op.isRare() {
		b, mask = t.appendRare(b, op), mask|hasRare
	}
	b[start] = mask
	return b
}

func (op *Op) isRare() bool { return op.split || op.Jitter.Spread != 0 }

func (t *tape) appendRare(b []byte, op *Op) []byte {
	if op.split {
		return append(b, isSplit) // which no Compute is
	}
	t.jitters = true
	b = binary.LittleEndian.AppendUint64(append(b, hasJitter), math.Float64bits(op.Jitter.Seconds))
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(op.Jitter.Spread))
}

func (t *tape) readRare(at int, op *Op) int {
	b := t.bytes[at:]
	if op.split = b[0] == isSplit; op.split {
		return at + 1
	}
	op.Jitter = Jitter{math.Float64frombits(binary.LittleEndian.Uint64(b[1:])), math.Float64frombits(binary.LittleEndian.Uint64(b[9:]))}
	return at + 17
}

// numberOf gives a Detail a place. One that was used lately keeps its own, so that steps that are alike have the same bytes.
func (t *tape) numberOf(d *Detail) int {
	const lately = 8
	for i := len(t.details) - 1; i >= max(len(t.details)-lately, 0); i-- {
		if t.details[i] == d {
			return i
		}
	}
	t.details = append(t.details, d)
	return len(t.details) - 1
}

// read decodes the operation at an offset, reusing op's lists, and returns the next offset.
func (t *tape) read(at int, op *Op) int {
	b := t.bytes
	op.Call, op.Site, op.Peer, op.Tag, op.Source, op.RecvTag, op.Size, op.Slot = Call(b[at]), 0, 0, 0, 0, 0, 0, 0
	op.Duration, op.Type, op.Comm, op.Buffer, op.Into, op.split = 0, 0, 0, 0, 0, false
	op.Slots, op.Writes, op.Detail, op.Jitter = op.Slots[:0], op.Writes[:0], nil, Jitter{}
	mask, n := b[at+1], int64(0)
	at += 2
	if mask&hasSite != 0 {
		n, at = readNumber(b, at)
		op.Site = observe.Site(n)
	}
	if mask&hasPeer != 0 {
		n, at = readNumber(b, at)
		op.Peer = int32(n - wildShift)
	}
	if mask&hasTag != 0 {
		n, at = readNumber(b, at)
		op.Tag = int32(n)
	}
	if mask&hasSource != 0 {
		n, at = readNumber(b, at)
		op.Source = int32(n - wildShift)
	}
	if mask&hasRecvTag != 0 {
		n, at = readNumber(b, at)
		op.RecvTag = int32(n - wildShift)
	}
	if mask&hasSize != 0 {
		op.Size, at = readNumber(b, at)
	}
	if mask&hasSlot != 0 {
		n, at = readNumber(b, at)
		op.Slot = int32(n)
	}
	if mask&hasMore != 0 {
		return t.readMore(at, op)
	}
	return at
}

func (t *tape) readMore(at int, op *Op) int {
	b := t.bytes
	mask, n := b[at], int64(0)
	at++
	if mask&hasDuration != 0 {
		n, at = readNumber(b, at)
		op.Duration = sim.Time(n)
	}
	if mask&hasSlots != 0 {
		op.Slots, at = readList(b, at, op.Slots)
	}
	if mask&hasDetail != 0 {
		n, at = readNumber(b, at)
		op.Detail = t.details[n]
	}
	if mask&hasType != 0 {
		op.Type, at = coll.Type(b[at]), at+1
	}
	if mask&hasComm != 0 {
		n, at = readNumber(b, at)
		op.Comm = int32(n)
	}
	if mask&hasBuffers != 0 {
		n, at = readNumber(b, at)
		op.Buffer = int32(n)
		n, at = readNumber(b, at)
		op.Into = int32(n)
	}
	if mask&hasWrites != 0 {
		op.Writes, at = readList(b, at, op.Writes)
	}
	if mask&hasRare != 0 {
		return t.readRare(at, op)
	}
	return at
}

func readNumber(b []byte, at int) (n int64, next int) {
	if b[at] < 0x80 {
		return int64(b[at]), at + 1
	}
	for shift := uint(0); ; shift += 7 {
		c := b[at]
		n |= int64(c&0x7f) << (shift & 63)
		if at++; c < 0x80 {
			return n, at
		}
	}
}

func readList(b []byte, at int, into []int32) (list []int32, next int) {
	length, at := readNumber(b, at)
	for range length {
		var n int64
		n, at = readNumber(b, at)
		into = append(into, int32(n))
	}
	return into, at
}

// A gap is the bytes of an open peer in a Template's tape.
type gap struct{ start, end, index int32 }

// findGaps lists the peers from firstOpen up. scratch is for decoding.
func (t *tape) findGaps(firstOpen int32, scratch *Op) (gaps []gap) {
	for op := 0; op < len(t.bytes); {
		if t.bytes[op] == loopMarker {
			op += loopSize
			continue
		}
		at := op + 2
		for _, field := range [...]byte{hasSite, hasPeer, hasTag, hasSource} {
			if t.bytes[op+1]&field == 0 {
				continue
			}
			n, end := readNumber(t.bytes, at)
			if index := int32(n-wildShift) - firstOpen; field&(hasPeer|hasSource) != 0 && index >= 0 {
				gaps = append(gaps, gap{int32(at), int32(end), index})
			}
			at = end
		}
		op = t.read(op, scratch)
	}
	return gaps
}

// fillGap writes a peer, which is less than any open one and so fits, with leading zeros.
func (t *tape) fillGap(g gap, peer int32) {
	n := peer + wildShift
	for at := g.start; at < g.end-1; at, n = at+1, n>>7 {
		t.bytes[at] = byte(n) | 0x80
	}
	t.bytes[g.end-1] = byte(n)
}

func (t *tape) reset() { *t = tape{bytes: t.bytes[:0], details: t.details[:0]} }
