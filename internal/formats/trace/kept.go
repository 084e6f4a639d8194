package trace

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"commlab/coll"
	"commlab/internal/files"
)

// Opening a rank's file and parsing it costs as much as a quarter of simulating it. So the survey keeps
// the calls of a recording in memory, at 10 to 30 bytes each, unless they are too many.

// mostKeptBytes is for all ranks. One that needs more than its share is streamed from disk in each run.
const mostKeptBytes = 32 << 20

// keptCalls are all of one rank's calls.
type keptCalls struct {
	// Each common call is its verb, a mask of its numbers that are not zero, those, and its requests.
	bytes []byte
	rare  []call // the others, for each of which bytes has only rareMark
}

const rareMark = 0xff

// isCommon reports whether a call has nothing but its numbers and requests.
func (c *call) isCommon() bool {
	switch c.verb {
	case send, ssend, bsend, isend, issend, recv, irecv, sendrecv, probe, poll, wait, waitall, waitany, waitsome, free, collective, matched, finalize:
		return c.message == 0 && c.sizes == nil && !c.persistent && c.resumed == 0
	}
	return false
}

type callNumbers [16]int64

func (c *call) numbers() callNumbers {
	return callNumbers{
		int64(c.site), c.request - none, c.size, int64(c.to.rank), int64(c.to.tag), int64(c.from.rank), int64(c.from.tag), int64(len(c.requests)),
		int64(c.got.rank), int64(c.got.tag), c.comm, int64(c.root)<<16 | int64(c.typ)<<8 | int64(c.kind),
		int64(math.Float64bits(c.seconds)), int64(math.Float64bits(c.spent)), c.clock, int64(c.window),
	}
}

// setNumbers gives how many requests the call has.
func (c *call) setNumbers(n *callNumbers) (requests int64) {
	c.site, c.request, c.size, c.to, c.from = int(n[0]), n[1]+none, n[2], envelope{int32(n[3]), int32(n[4])}, envelope{int32(n[5]), int32(n[6])}
	c.got, c.comm, c.root, c.typ, c.kind = envelope{int32(n[8]), int32(n[9])}, n[10], int32(n[11]>>16), coll.Type(n[11]>>8), coll.Kind(n[11])
	c.seconds, c.spent, c.clock, c.window = math.Float64frombits(uint64(n[12])), math.Float64frombits(uint64(n[13])), n[14], int32(n[15])
	return n[7]
}

// A keeper gathers the calls of one rank after another.
type keeper struct {
	keptCalls
	share, rareBytes int
}

func (k *keeper) isFull() bool { return len(k.bytes)+k.rareBytes > k.share }

func (k *keeper) add(c *call) {
	switch {
	case k.isFull():
	case c.isCommon():
		start, mask := len(k.bytes), uint16(0)
		b := append(k.bytes, byte(c.verb), 0, 0)
		for i, n := range c.numbers() {
			if n != 0 {
				b, mask = binary.AppendVarint(b, n), mask|1<<i
			}
		}
		for _, id := range c.requests {
			b = binary.AppendVarint(b, id)
		}
		binary.LittleEndian.PutUint16(b[start+1:], mask)
		k.bytes = b
	default:
		whole := *c
		whole.name, whole.requests = strings.Clone(c.name), slices.Clone(c.requests) // the reader's own memory
		k.bytes, k.rare = append(k.bytes, rareMark), append(k.rare, whole)
		k.rareBytes += int(unsafe.Sizeof(whole)) + 8*len(c.sizes) + 4*len(c.group)
	}
}

// endRank gives the rank's calls, or nil if they are too many.
func (k *keeper) endRank() (kept *keptCalls) {
	if !k.isFull() {
		kept = &keptCalls{slices.Clone(k.bytes), slices.Clone(k.rare)}
	}
	k.bytes, k.rare, k.rareBytes = k.bytes[:0], k.rare[:0], 0
	return kept
}

// keptSource gives the calls that it has not given yet.
type keptSource struct {
	keptCalls
	file     files.Position
	requests []int64
}

func (s *keptSource) at() files.Position { return s.file }

func (s *keptSource) next(c *call) (bool, error) {
	switch {
	case len(s.bytes) == 0:
		return false, nil
	case s.bytes[0] == rareMark:
		*c, s.bytes, s.rare = s.rare[0], s.bytes[1:], s.rare[1:]
		return true, nil
	}
	*c = call{verb: verb(s.bytes[0])}
	mask, numbers := binary.LittleEndian.Uint16(s.bytes[1:]), callNumbers{}
	for s.bytes = s.bytes[3:]; mask != 0; mask &= mask - 1 {
		numbers[bits.TrailingZeros16(mask)] = s.number()
	}
	s.requests = s.requests[:0]
	for range c.setNumbers(&numbers) {
		s.requests = append(s.requests, s.number())
		c.requests = s.requests
	}
	return true, nil
}

func (s *keptSource) number() int64 {
	n, length := binary.Varint(s.bytes)
	s.bytes = s.bytes[length:]
	return n
}

// openForRun is open, but takes the calls from memory if they were kept.
func (t *Trace) openForRun(rank int) source {
	lines := t.open(rank) // which reads nothing yet, but notes that the run depends on the file
	if kept := t.ranks[rank].kept; kept != nil {
		return &keptSource{keptCalls: *kept, file: lines.at()}
	}
	return lines
}
