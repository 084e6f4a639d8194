package runtime

import (
	"math/bits"

	"commlab/internal/coll"
	"commlab/internal/mpi"
	"commlab/internal/sim"
)

// tape holds operations at about eight bytes each, which is what lets a million
// scripts run to their end before the simulation starts. Each is its Call, a
// mask of the fields that are not zero, and those fields as varints.
type tape struct {
	bytes   []byte
	details []*Detail
	loops   bool // see loop.go
}

// The bits of the mask. The first byte has those that most operations need.
const (
	hasSite = iota
	hasPeer
	hasTag
	hasSource
	hasRecvTag
	hasSize
	hasSlot
	hasMore // the mask has a second byte
	hasDuration
	hasSlots
	hasDetail
	hasType
	hasComm
	hasBuffers
	hasWrites
	isSplit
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

func flag(bit uint, set bool) (mask uint16) {
	if set {
		mask = 1
	}
	return mask << bit
}

func (t *tape) append(op *Op) {
	mask := flag(hasSite, op.Site != 0) | flag(hasPeer, op.Peer != 0) | flag(hasTag, op.Tag != 0) | flag(hasSource, op.Source != 0) |
		flag(hasRecvTag, op.RecvTag != 0) | flag(hasSize, op.Size != 0) | flag(hasSlot, op.Slot != 0) | flag(hasDuration, op.Duration != 0) |
		flag(hasSlots, len(op.Slots) > 0) | flag(hasDetail, op.Detail != nil) | flag(hasType, op.Type != 0) | flag(hasComm, op.Comm != 0) |
		flag(hasBuffers, op.Buffer|op.Into != 0) | flag(hasWrites, len(op.Writes) > 0) | flag(isSplit, op.split)
	b := append(t.bytes, byte(op.Call), byte(mask|flag(hasMore, mask > 0xff)))
	if mask > 0xff {
		b = append(b, byte(mask>>8))
	}
	for ; mask != 0; mask &= mask - 1 {
		var n int64
		switch bits.TrailingZeros16(mask) {
		case hasSite:
			n = int64(op.Site)
		case hasPeer:
			n = int64(op.Peer) + wildShift
		case hasTag:
			n = int64(op.Tag)
		case hasSource:
			n = int64(op.Source) + wildShift
		case hasRecvTag:
			n = int64(op.RecvTag) + wildShift
		case hasSize:
			n = op.Size
		case hasSlot:
			n = int64(op.Slot)
		case hasDuration:
			n = int64(op.Duration)
		case hasSlots:
			b = appendList(b, op.Slots)
			continue
		case hasDetail:
			if last := len(t.details) - 1; last < 0 || t.details[last] != op.Detail {
				t.details = append(t.details, op.Detail)
			}
			n = int64(len(t.details) - 1)
		case hasType:
			n = int64(op.Type)
		case hasComm:
			n = int64(op.Comm)
		case hasBuffers:
			n = int64(op.Into)<<32 | int64(op.Buffer)
		case hasWrites:
			b = appendList(b, op.Writes)
			continue
		}
		b = appendNumber(b, uint64(n))
	}
	t.bytes = b
}

// read decodes the operation at an offset, reusing op's lists, and returns the next offset.
func (t *tape) read(at int, op *Op) int {
	r := reader{t.bytes, at + 2}
	mask := r.bytes[at+1]
	op.Call = Call(r.bytes[at])
	more := uint16(0)
	if mask>>hasMore != 0 {
		more, r.at = uint16(r.bytes[r.at])<<8, r.at+1
	}
	op.Site, op.Peer, op.Tag, op.Source, op.RecvTag, op.Size, op.Slot = 0, 0, 0, 0, 0, 0, 0
	if mask&(1<<hasSite) != 0 {
		op.Site = mpi.Site(r.number())
	}
	if mask&(1<<hasPeer) != 0 {
		op.Peer = int32(r.number() - wildShift)
	}
	if mask&(1<<hasTag) != 0 {
		op.Tag = int32(r.number())
	}
	if mask&(1<<hasSource) != 0 {
		op.Source = int32(r.number() - wildShift)
	}
	if mask&(1<<hasRecvTag) != 0 {
		op.RecvTag = int32(r.number() - wildShift)
	}
	if mask&(1<<hasSize) != 0 {
		op.Size = r.number()
	}
	if mask&(1<<hasSlot) != 0 {
		op.Slot = int32(r.number())
	}
	op.Duration, op.Type, op.Comm, op.Buffer, op.Into, op.split = 0, 0, 0, 0, 0, false
	op.Slots, op.Writes, op.Detail = op.Slots[:0], op.Writes[:0], nil
	for ; more != 0; more &= more - 1 {
		switch n := r.number(); bits.TrailingZeros16(more) {
		case hasDuration:
			op.Duration = sim.Time(n)
		case hasSlots:
			op.Slots = r.list(n, op.Slots)
		case hasDetail:
			op.Detail = t.details[n]
		case hasType:
			op.Type = coll.Type(n)
		case hasComm:
			op.Comm = int32(n)
		case hasBuffers:
			op.Buffer, op.Into = int32(n), int32(n>>32)
		case hasWrites:
			op.Writes = r.list(n, op.Writes)
		case isSplit:
			op.split = true
		}
	}
	return r.at
}

type reader struct {
	bytes []byte
	at    int
}

func (r *reader) number() int64 {
	c := r.bytes[r.at]
	n := int64(c & 0x7f)
	for shift := uint(7); c >= 0x80; shift += 7 {
		r.at++
		c = r.bytes[r.at]
		n |= int64(c&0x7f) << (shift & 63)
	}
	r.at++
	return n
}

func (r *reader) list(length int64, into []int32) []int32 {
	for range length {
		into = append(into, int32(r.number()))
	}
	return into
}

func (t *tape) reset() { t.bytes, t.details, t.loops = t.bytes[:0], t.details[:0], false }
