package goal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"commlab/internal/files"
)

// mostRanks keeps a mistyped num_ranks from taking all memory.
const mostRanks = 1 << 24

const noRank = -1

// parser reads GOAL a statement at a time. It allows indentation, comments after
// statements and blocks in any order, which LogGOPSim's reader does not.
type parser struct {
	lines     *files.Scanner
	rest      string // of the current line, without comments
	plain     string // the current line, if it has no comment
	inComment bool

	schedule *Schedule
	rank     int // whose block is open, or noRank
	block    block
}

// Begins reports whether a file's first line, if not blank, is one of GOAL.
func Begins(line string) bool {
	return strings.HasPrefix(line, "num_ranks") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "/*")
}

// Read reads the GOAL file at path.
func Read(ctx context.Context, path string) (*Schedule, error) {
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parse(path, files.ReadUntil(ctx, file))
}

// parse reads GOAL text, which errors call path.
func parse(path string, r io.Reader) (*Schedule, error) {
	p := &parser{lines: files.NewScanner(path, r), schedule: &Schedule{path: path}, rank: noRank}
	p.block.labelled = map[string]int32{}
	for p.lines.Scan() {
		line := p.lines.Text()
		if p.rank != noRank && !p.inComment {
			if p.block.dependAsBefore(line) || p.block.addAsBefore(line, p.lines.Line, len(p.schedule.ranks)) {
				continue
			}
			p.noteNode(line)
		}
		for p.rest = p.withoutComments(line); !p.atEnd(); {
			if err := p.statement(); err != nil {
				return nil, p.lines.Errorf("%w", err)
			}
		}
	}
	if err := p.lines.Err(); err != nil {
		return nil, err
	}
	if err := p.finish(); err != nil {
		return nil, p.lines.Errorf("%w", err)
	}
	var checked *shape
	for rank, g := range p.schedule.ranks {
		if g.shape == checked {
			continue
		}
		checked = g.shape
		if n := g.findCycle(); n != nil {
			return nil, files.Position{Path: path, Line: g.line + int(n.line)}.Errorf("this operation of rank %d is on a dependency cycle, so it can never start", rank)
		}
	}
	return p.schedule, nil
}

func (p *parser) finish() error {
	switch {
	case p.inComment:
		return errors.New("the file ends inside a comment")
	case p.rank != noRank:
		return errors.New("the file is cut off: it ends inside a rank's block")
	case p.schedule.ranks == nil:
		return errors.New("the file has no num_ranks")
	}
	for rank, g := range p.schedule.ranks {
		if g == nil {
			return fmt.Errorf("the file is cut off, or lacks a block for rank %d of %d", rank, len(p.schedule.ranks))
		}
		p.schedule.operations += len(g.nodes)
	}
	if p.schedule.operations == 0 {
		return errors.New("the schedule is empty: no rank has an operation")
	}
	return nil
}

func (p *parser) withoutComments(line string) string {
	if !p.inComment && strings.IndexByte(line, '/') < 0 {
		p.plain = line
		return line
	}
	p.plain = ""
	kept := ""
	for {
		if p.inComment {
			var closed bool
			if _, line, closed = strings.Cut(line, "*/"); !closed {
				return kept
			}
			p.inComment = false
		}
		before, after, opened := strings.Cut(line, "/*")
		if code, _, found := strings.Cut(before, "//"); found || !opened {
			return kept + code
		}
		kept, line, p.inComment = kept+before+" ", after, true
	}
}

func (p *parser) atEnd() bool {
	p.rest = withoutBlanks(p.rest)
	return p.rest == ""
}

func withoutBlanks(s string) string {
	for s != "" && s[0] <= ' ' {
		s = s[1:]
	}
	return s
}

// accept consumes a token if it comes next. No space need follow it.
func (p *parser) accept(token string) (found bool) {
	p.rest, found = strings.CutPrefix(withoutBlanks(p.rest), token)
	return found
}

func (p *parser) wanted(what string) error {
	if p.atEnd() {
		return fmt.Errorf("the line ends where %s should be", what)
	}
	return fmt.Errorf("got %s, want %s", files.Quote(p.rest), what)
}

func (p *parser) expect(token string) error {
	if !p.accept(token) {
		return p.wanted(strconv.Quote(token))
	}
	return nil
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

func (p *parser) word() string {
	rest, end := withoutBlanks(p.rest), 0
	for end < len(rest) && (isLetter(rest[end]) || isDigit(rest[end]) || rest[end] == '_') {
		end++
	}
	p.rest = rest[end:]
	return rest[:end]
}

func (p *parser) number(what string, most int64) (n int64, err error) {
	rest, end := withoutBlanks(p.rest), 0
	for ; end < len(rest) && isDigit(rest[end]); end++ {
		n = min(10*n+int64(rest[end]-'0'), most+1)
	}
	if end == 0 {
		return 0, p.wanted(what)
	}
	if n > most {
		return 0, fmt.Errorf("%.40s is out of range for %s: the most is %d", rest[:end], what, most)
	}
	p.rest = rest[end:]
	return n, nil
}

func (p *parser) numberOrWildcard(what string, most int64) (int32, error) {
	if p.accept("-1") {
		return wildcard, nil
	}
	n, err := p.number(what, most)
	return int32(n), err
}

func (p *parser) statement() error {
	switch {
	case p.schedule.ranks == nil:
		return p.rankCount()
	case p.rank == noRank:
		return p.openBlock()
	case p.accept("}"):
		p.schedule.ranks[p.rank], p.rank = p.block.close(), noRank
		return nil
	}
	beginsLine := p.plain != "" && len(p.rest) == len(withoutBlanks(p.plain))
	label, word := "", p.word()
	if word != "" && p.accept(":") {
		label, word = word, p.word()
	}
	var err error
	switch word {
	case "send":
		err = p.operation(label, send, beginsLine)
	case "recv":
		err = p.operation(label, recv, beginsLine)
	case "calc":
		err = p.operation(label, calc, beginsLine)
	case "":
		err = p.wanted("an operation or a dependency")
	default:
		err = p.dependency(word, label != "", beginsLine)
	}
	if err == nil && !p.atEnd() && p.rest[0] != '}' {
		return p.wanted("the end of the line")
	}
	return err
}

func (p *parser) rankCount() error {
	if err := p.expect("num_ranks"); err != nil {
		return err
	}
	count, err := p.number("the number of ranks", mostRanks)
	if err == nil && count == 0 {
		return errors.New("the schedule is empty: it has no ranks")
	}
	p.schedule.ranks = make([]*graph, count)
	return err
}

func (p *parser) lastRank() int64 { return int64(len(p.schedule.ranks) - 1) }

func (p *parser) openBlock() error {
	if err := p.expect("rank"); err != nil {
		return err
	}
	rank, err := p.number("a rank", p.lastRank())
	if err != nil {
		return err
	}
	if p.schedule.ranks[rank] != nil {
		return fmt.Errorf("rank %d has a block already", rank)
	}
	p.rank = int(rank)
	p.block.open(p.lines.Line)
	return p.expect("{")
}

// operation reads on from its verb. Its label, or else that verb, may begin the line.
func (p *parser) operation(label string, k kind, beginsLine bool) (err error) {
	const most = 1 << 52
	o := operationLine{before: p.plain, label: label, statement: statement{kind: k, marks: marksOf(label)}}
	if k == calc {
		o.amount, err = p.number("a time in nanoseconds", most)
	} else if o.amount, err = p.number("a size", most); err == nil {
		err = p.envelope(&o)
	}
	if err == nil {
		o.cpu, err = p.resource("cpu")
	}
	if err == nil {
		o.nic, err = p.resource("nic")
	}
	if !beginsLine || !p.atEnd() {
		o.before = ""
	}
	p.block.add(o, p.lines.Line)
	return err
}

// resource reads the number of a cpu or a nic, which is 0 if it is left out.
func (p *parser) resource(name string) (uint8, error) {
	if p.rest == "" || !p.accept(name) {
		return 0, nil
	}
	index, err := p.number("a "+name, math.MaxUint8)
	return uint8(index), err
}

func (p *parser) envelope(o *operationLine) (err error) {
	switch {
	case !p.accept("b"):
		return p.wanted(`"b"`)
	case o.kind == send && !p.accept("to"):
		return p.wanted(`"to"`)
	case o.kind == recv && !p.accept("from"):
		return p.wanted(`"from"`)
	}
	fromPeer := withoutBlanks(p.rest)
	if o.peer, err = p.numberOrWildcard("a peer", p.lastRank()); err != nil {
		return err
	}
	if o.peer != wildcard {
		o.before, o.after, o.hasPeer = strings.TrimSuffix(o.before, fromPeer), p.rest, true
	}
	if p.accept("tag") {
		// Tags are unsigned. The upper half wraps below 0, and the last is the wildcard, as in LogGOPSim.
		o.tag, err = p.numberOrWildcard("a tag", math.MaxUint32)
	}
	if o.kind == send && (o.peer == wildcard || o.tag == wildcard) {
		return errors.New("a send cannot have a wildcard, as MPI has none")
	}
	return err
}

// dependency reads on from its first label, which may begin the line.
func (p *parser) dependency(label string, labelled, beginsLine bool) error {
	onStart := p.accept("irequires")
	if labelled || !onStart && !p.accept("requires") {
		return fmt.Errorf("unknown operation %s; GOAL has send, recv, calc, requires and irequires", files.Quote(label))
	}
	var ends [2]int32
	for i, name := range []string{label, p.word()} {
		var defined bool
		if ends[i], defined = p.block.find(name); !defined {
			return fmt.Errorf("the label %s is not defined above, in this rank's block", files.Quote(name))
		}
	}
	line := ""
	if beginsLine && p.atEnd() {
		line = p.plain
	}
	p.block.depend(edge{from: ends[1], to: ends[0], onStart: onStart}, line)
	return nil
}
