package trace

import (
	"math"
	"strings"

	"commlab/internal/coll"
	"commlab/internal/formats/text"
)

// SimGrid's codes.
const (
	simgridNoRank = -333
	simgridAnyTag = -444
	simgridByte   = 6
	derivedType   = -1
)

// simgridTypeSizes are the bytes of each datatype code, under SMPI on x86-64.
var simgridTypeSizes = [...]int64{
	8, 4, 1, 2, 8, 4, 1, 8, 1, 1, 2, 4, 8, 8, 16, 4, 1, 1, 2, 4,
	8, 1, 2, 4, 8, 8, 16, 32, 8, 8, 8, 16, 16, 8, 8, 8, 16, 16, 4, 4,
	8, 16, 8, 16, 16, 4, 2, 4, 8, 16, 32, 57: 1, 59: 8,
}

var simgridElements = map[int64]coll.Type{
	0: coll.Float64, 5: coll.Float32, 14: coll.Float64, 25: coll.Float32, 26: coll.Complex128, 35: coll.Float32,
	36: coll.Float64, 38: coll.Float32, 39: coll.Float32, 40: coll.Float64, 42: coll.Float32, 43: coll.Complex128,
}

// numberedLine is a line that has been read into memory.
type numberedLine struct {
	number int
	text   string
}

// simgrid reads one rank's actions of a time-independent trace.
type simgrid struct {
	text.Position
	lines       *text.Scanner  // the rank's own file, or nil
	kept        []numberedLine // its share of a file that holds all ranks
	rank, ranks int

	initialized, finalized bool
	lostSizes              int // datatypes whose size the trace does not give
	envelopes              map[[3]int32]int64
}

func (s *simgrid) at() text.Position { return s.Position }

func (s *simgrid) line() (string, bool) {
	if s.lines != nil {
		more := s.lines.Scan()
		s.Position = s.lines.Position
		return s.lines.Text(), more
	}
	if len(s.kept) == 0 {
		return "", false
	}
	line := s.kept[0]
	s.kept, s.Line = s.kept[1:], line.number
	return line.text, true
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func (s *simgrid) next(c *call) (bool, error) {
	for line, more := s.line(); more; line, more = s.line() {
		if isComment(line) {
			continue
		}
		f := fields{line: line}
		if rank := f.small("rank", 0); f.err == nil && int(rank) != s.rank {
			f.fail("an action of rank %d in the file of rank %d", rank, s.rank)
		}
		*c = call{request: none, site: none}
		s.action(&f, c)
		if err := f.end(); err != nil {
			return false, s.Errorf("%w", err)
		}
		return true, nil
	}
	if s.lines != nil && s.lines.Err() != nil {
		return false, s.lines.Err()
	}
	if s.initialized && !s.finalized {
		return false, s.Errorf("the trace is cut off: rank %d has an init and no finalize", s.rank)
	}
	return false, nil
}

func (s *simgrid) action(f *fields, c *call) {
	switch word := f.word("action"); word {
	case "init":
		s.initialized = true
		f.remainder()
	case "finalize":
		c.verb, s.finalized = finalize, true
	case "comm_size", "comm_split", "comm_dup", "location":
		f.remainder()
	case "compute":
		c.flops = f.amount("number of flops")
	case "sleep":
		c.seconds = f.amount("time")
	case "send", "Ssend", "isend", "ISsend":
		c.verb, c.to = verbs[strings.ToLower(word)], simgridEnvelope(f, nobody)
		if c.to.tag < 0 && c.to.rank != nobody {
			f.fail("a send needs a tag")
		}
		c.size = s.bytes(f, s.count(f))
		if c.verb == isend || c.verb == issend {
			c.request = s.requestFor(int32(s.rank), c.to.rank, c.to.tag)
		}
	case "recv", "irecv":
		c.verb, c.from = verbs[word], simgridEnvelope(f, unnamed)
		s.bytes(f, s.count(f))
		if c.got = c.from; c.verb == irecv {
			c.request = s.requestFor(c.from.rank, int32(s.rank), c.from.tag)
		}
	case "sendRecv":
		count := s.count(f)
		c.verb, c.to.rank = sendrecv, simgridRank(f, nobody)
		s.count(f)
		c.from.rank = simgridRank(f, unnamed)
		c.got, c.size = c.from, s.bytes(f, count)
		s.datatype(f)
	case "wait":
		source, dest := simgridRank(f, nobody), simgridRank(f, nobody)
		c.verb, c.requests = wait, []int64{s.requestFor(source, dest, f.small("tag", math.MinInt32))}
	case "waitall":
		c.verb = waitall
		f.remainder()
	case "waitAny":
		c.verb = waitany
		f.remainder()
	case "test", "testall", "testany": // their outcomes are not recorded
		c.verb = poll
		f.remainder()
	case "Start": // the trace does not say whether it sends or receives
		c.verb, c.name = unmodelled, "MPI_Start"
		f.remainder()
	default:
		s.collective(f, c, word)
	}
}

func simgridRank(f *fields, special int32) int32 {
	rank := f.small("rank", simgridNoRank)
	if rank == simgridNoRank {
		return special
	}
	if rank < 0 {
		f.fail("%d is not a valid rank", rank)
	}
	return rank
}

func simgridEnvelope(f *fields, special int32) envelope {
	return envelope{simgridRank(f, special), max(f.small("tag", simgridAnyTag), wildcard)}
}

// requestFor numbers a request by its envelope, which is how a wait names it.
// All non-blocking collectives have one number, and are awaited in order.
func (s *simgrid) requestFor(source, dest, tag int32) int64 {
	key := [3]int32{max(source, -1), max(dest, -1), max(tag, wildcard)}
	if s.envelopes == nil {
		s.envelopes = map[[3]int32]int64{}
	}
	if _, ok := s.envelopes[key]; !ok {
		s.envelopes[key] = int64(len(s.envelopes))
	}
	return s.envelopes[key]
}

func (s *simgrid) count(f *fields) int64 { return f.integer("count", 0, largest>>6) }

func (s *simgrid) counts(f *fields) []int64 {
	var counts []int64
	for i := 0; i < s.ranks && f.err == nil; i++ {
		counts = append(counts, s.count(f))
	}
	return counts
}

// datatype reads a code that may be left out, and gives its size.
func (s *simgrid) datatype(f *fields) (code, size int64) {
	code = simgridByte
	if f.more() {
		code = f.integer("datatype", derivedType, int64(len(simgridTypeSizes)-1))
	}
	if code == derivedType || simgridTypeSizes[code] == 0 {
		s.lostSizes++
		return simgridByte, 1
	}
	return code, simgridTypeSizes[code]
}

func (s *simgrid) bytes(f *fields, count int64) int64 {
	_, size := s.datatype(f)
	return count * size
}

func (s *simgrid) collective(f *fields, c *call, word string) {
	name, nonblocking := strings.CutPrefix(word, "i")
	kind, err := coll.ParseKind(strings.Replace(name, "reducescatter", "reduce_scatter", 1))
	if err != nil || kind == coll.Alltoallw || kind == coll.ReduceScatterBlock {
		f.fail("unknown action %s", text.Quote(word))
		return
	}
	c.verb, c.kind = collective, kind
	if nonblocking {
		c.request = s.requestFor(nobody, nobody, wildcard)
	}
	s.readCounts(f, c)
	if kind.Reduces() {
		c.flops = f.amount("number of flops")
	}
	if kind.Rooted() && f.more() {
		c.root = f.small("root", 0)
	}
	code, size := s.datatype(f)
	if !kind.Reduces() && kind != coll.Bcast {
		// A list of what is received is in the second datatype.
		if _, received := s.datatype(f); kind == coll.Allgatherv || kind == coll.Gatherv {
			size = received
		}
	}
	if kind.Reduces() {
		c.typ = elementOf(code, size)
	}
	c.size *= size
	for i := range c.sizes {
		c.sizes[i] *= size
	}
}

// readCounts reads a collective's numbers of elements.
func (s *simgrid) readCounts(f *fields, c *call) {
	switch c.kind {
	case coll.Barrier:
	case coll.Gather, coll.Scatter, coll.Allgather, coll.Alltoall:
		// SimGrid 3.32 drops the second count where the first is 0.
		fieldsWithBoth := 3
		if c.kind.Rooted() {
			fieldsWithBoth++
		}
		if c.size = s.count(f); c.size > 0 || len(f.rest()) != fieldsWithBoth-1 {
			s.count(f)
		}
	case coll.Gatherv, coll.Allgatherv:
		s.count(f)
		c.sizes = s.counts(f)
	case coll.Scatterv:
		c.sizes = s.counts(f)
		s.count(f)
	case coll.Alltoallv:
		s.count(f)
		c.sizes = s.counts(f)
		s.count(f)
		s.counts(f)
	case coll.ReduceScatter:
		c.sizes = s.counts(f)
		// For MPI_Reduce_scatter_block it writes as many zeros as a block has elements.
		if rest := f.rest(); len(rest) > 2 && strings.Trim(strings.Join(rest[:len(rest)-2], ""), "0") == "" {
			f.line, f.at = strings.Join(rest[len(rest)-2:], " "), 0
			s.lostSizes++
		}
	default:
		c.size = s.count(f)
	}
}

func elementOf(code, size int64) coll.Type {
	if t, ok := simgridElements[code]; ok {
		return t
	}
	for _, t := range []coll.Type{coll.Int64, coll.Int32} {
		if size%t.Size() == 0 {
			return t
		}
	}
	return coll.Byte
}
