package goal

import (
	"slices"
	"strings"
)

// block gathers one rank's graph. It remembers the block before, since most of
// a large file says again, for another rank, what has been said: the same labels,
// the same lines of dependencies, and the same operations but for their peers.
// Those need little or no reading.
type block struct {
	line        int
	statements  []statement
	edges       []edge
	peers, tags []int32
	amounts     []int64

	// Beyond the open block's own, these hold those of the blocks before, for as long as the labels agree.
	labels   []string         // of the operations; "" for none
	labelled map[string]int32 // as in LogGOPSim, a label keeps its first meaning
	known    []dependencyLine

	operations []operationLine // the latest at each place, in any block

	last           graph
	lastStatements []statement
	lastEdges      []edge
}

type dependencyLine struct {
	text string // "" unless the dependency had the line to itself
	edge
}

type operationLine struct {
	// The text on either side of the peer's number. before is "" unless the operation had the line to itself.
	before, after string
	hasPeer       bool // else before is all of the text
	label         string
	statement
	peer, tag int32
	amount    int64
}

func (b *block) open(line int) {
	b.line, b.statements, b.edges = line, b.statements[:0], b.edges[:0]
	b.peers, b.tags, b.amounts = b.peers[:0], b.tags[:0], b.amounts[:0]
}

// label names the next operation.
func (b *block) label(name string) {
	next := len(b.statements)
	if next < len(b.labels) && b.labels[next] == name {
		return
	}
	for _, stale := range b.labels[next:] {
		if int(b.labelled[stale]) >= next {
			delete(b.labelled, stale)
		}
	}
	name = strings.Clone(name)
	b.labels, b.known = append(b.labels[:next], name), b.known[:len(b.edges)]
	if _, repeated := b.labelled[name]; !repeated && name != "" {
		b.labelled[name] = int32(next)
	}
}

func (b *block) find(label string) (operation int32, defined bool) {
	operation, defined = b.labelled[label]
	return operation, defined && int(operation) < len(b.statements)
}

// add adds an operation that has been read in full, at a line of the file.
func (b *block) add(o operationLine, line int) {
	if next := len(b.statements); next < len(b.operations) {
		b.operations[next] = o
	} else if next < mostRemembered {
		b.operations = append(b.operations, o)
	}
	b.addKnown(&o, line)
}

// mostRemembered bounds the memory that a file of a few very long blocks would spend in vain.
const mostRemembered = 1 << 16

func (b *block) addKnown(o *operationLine, line int) {
	b.label(o.label)
	o.line = int32(line - b.line)
	b.statements = append(b.statements, o.statement)
	b.peers, b.tags, b.amounts = append(b.peers, o.peer), append(b.tags, o.tag), append(b.amounts, o.amount)
}

// addAsBefore adds a line's operation if an earlier block had the same here, with any of so many
// ranks for its peer. It reports whether one had.
func (b *block) addAsBefore(text string, line, ranks int) bool {
	next := len(b.statements)
	if next >= len(b.operations) {
		return false
	}
	o := &b.operations[next]
	rest, ok := strings.CutPrefix(text, o.before)
	if !ok || o.before == "" {
		return false
	}
	peer, digits := 0, 0
	for ; o.hasPeer && digits < len(rest) && isDigit(rest[digits]) && peer < ranks; digits++ {
		peer = 10*peer + int(rest[digits]-'0')
	}
	if rest[digits:] != o.after || o.hasPeer && digits == 0 || peer >= ranks {
		return false
	}
	if o.hasPeer {
		o.peer = int32(peer)
	}
	b.addKnown(o, line)
	return true
}

// depend adds a dependency, which has a line to itself unless that is "".
func (b *block) depend(e edge, line string) {
	if next := len(b.edges); next < len(b.known) {
		b.known[next] = dependencyLine{line, e}
	} else {
		b.known = append(b.known, dependencyLine{line, e})
	}
	b.edges = append(b.edges, e)
}

// dependAsBefore adds a line's dependency if the block before had the same line here, and reports whether it had.
func (b *block) dependAsBefore(line string) bool {
	next := len(b.edges)
	if next >= len(b.known) {
		return false
	}
	known := &b.known[next]
	if line == "" || known.text != line || int(max(known.from, known.to)) >= len(b.statements) {
		return false
	}
	b.edges = append(b.edges, known.edge)
	return true
}

func (b *block) close() *graph {
	last := &b.last
	if last.shape == nil || !slices.Equal(b.statements, b.lastStatements) || !slices.Equal(b.edges, b.lastEdges) {
		last.shape = newShape(b.statements, b.edges)
		b.statements, b.lastStatements, b.edges, b.lastEdges = b.lastStatements, b.statements, b.lastEdges, b.edges
	}
	last.line, last.peers, last.tags, last.amounts = b.line, shared(b.peers, last.peers), shared(b.tags, last.tags), shared(b.amounts, last.amounts)
	return new(*last)
}

// shared is a copy of values, which is other if that will do.
func shared[T comparable](values, other []T) []T {
	if slices.Equal(values, other) {
		return other
	}
	return slices.Clone(values)
}
