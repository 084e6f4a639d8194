package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"commlab/coll"
	"commlab/internal/files"
	"commlab/internal/table"
	"commlab/runtime"
)

// group is a communicator, put together from its members' files.
type group struct {
	number  int // in Trace.groups
	name    string
	size    int32
	members map[int32]int32 // from rank in the group to rank in the world; nil for the world
	inOrder []int32         // the same, once list has been asked for them
	// rootSizes are the sizes of each gatherv and scatterv, which only its root knew.
	rootSizes map[int][]int64
	lastSizes []int64

	isWindow bool
	ioCalls  []collectiveIO // of a file
}

func (g *group) whole() bool { return g.members == nil || len(g.members) == int(g.size) }

// membership is a communicator as one rank uses it.
type membership struct {
	*group      // nil for MPI_COMM_SELF
	rank        int32
	collectives int // called so far
	neighbors   *runtime.Neighbors
}

func (m *membership) ranks() int32 {
	if m.group == nil {
		return 1
	}
	return m.size
}

// rankSurvey is what a rank's player must know ahead of its lines.
type rankSurvey struct {
	made     []membership       // the communicators that it joins, in order
	outcomes map[int64]envelope // by the number of the irecv: what a wildcard matched, or withdrawn
	unnamed  int32              // what SimGrid's unnamed sources stand for
	sites    map[int]address
	stacks   map[int]stack
	kept     *keptCalls // nil if each run must read them
	flushes  bool       // it waits for its buffered sends at some point
	// unawaited holds calls by their place in the rank's sequence. It is nil unless the rank has threads.
	unawaited map[int64]bool
	measurements
}

// matchOf is what an irecv received, by its number.
func (r *rankSurvey) matchOf(irecv int64, asked envelope) envelope {
	if outcome, ok := r.outcomes[irecv]; ok {
		return outcome
	}
	return asked
}

var withdrawn = envelope{rank: unnamed - 1}

// surveyor checks a trace, rank by rank.
type surveyor struct {
	*Trace
	byMembers map[groupKey]*group
	sentTo    []int64 // messages, by destination
	receives  []receiveCount

	unmodelled map[string]int64
	cuts       []files.Position
	lostSizes  int64
	threads    bool
	hosts      map[string]*host
	keeper     keeper
}

type groupKey struct {
	parent     *group
	members    int64
	size       int32
	self       int // the rank, if it duplicates MPI_COMM_SELF, of which each has its own
	occurrence int // ranks make the communicators that are alike in all else in the same order
}

type receiveCount struct {
	named, unnamed int64
	firstUnnamed   files.Position
}

type host struct {
	node, ranks int32
	crowded     bool // more ranks than CPUs, under the wall clock
}

func (t *Trace) survey(ctx context.Context, ranks int) (*surveyor, error) {
	t.ranks, t.groups = make([]rankSurvey, ranks), []*group{{name: "world", size: int32(ranks)}}
	s := &surveyor{
		Trace: t, byMembers: map[groupKey]*group{}, sentTo: make([]int64, ranks), receives: make([]receiveCount, ranks),
		unmodelled: map[string]int64{}, hosts: map[string]*host{}, keeper: keeper{share: mostKeptBytes / ranks},
	}
	for rank := range ranks {
		if err := s.surveyRank(ctx, rank); err != nil {
			return nil, err
		}
	}
	if t.Calls == 0 {
		return nil, files.Position{Path: t.path}.Errorf("the trace is empty: no rank computes or communicates")
	}
	if t.Partial = len(s.cuts) > 0; t.Partial {
		t.Elapsed = 0
	}
	for _, g := range t.groups {
		if !g.whole() && !t.Partial {
			return nil, files.Position{Path: t.path}.Errorf("only %d of the %d ranks of a communicator make it; are these files from one run?", len(g.members), g.size)
		}
	}
	return s, s.nameSources()
}

// rankState is what checking one rank's lines needs.
type rankState struct {
	*surveyor
	rank        int
	source      source
	comms       map[int64]*membership
	occurrences map[groupKey]int
	pending     pending[int64] // each outstanding irecv's number, or none
	irecvs      int64
	claimed     map[int64]bool // the messages of matched probes
	strict      bool           // every request that is completed must be outstanding
}

func (s *surveyor) surveyRank(ctx context.Context, rank int) error {
	r := &rankState{
		surveyor: s, rank: rank, source: s.open(rank), occurrences: map[groupKey]int{}, claimed: map[int64]bool{},
		comms: map[int64]*membership{world: {group: s.groups[0], rank: int32(rank)}, self: {}},
	}
	recorded, isRecording := r.source.(*recording)
	keepsCalls := isRecording // but not those of merged threads
	if merger, ok := r.source.(*threadMerger); ok {
		recorded, isRecording = merger.recording, true
		s.ranks[rank].unawaited = map[int64]bool{}
	}
	if r.strict = isRecording; isRecording {
		recorded.keeps = true
	}
	finalized := false
	for c := new(call); ; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		more, err := r.source.next(c)
		if err != nil {
			return err
		}
		if isRecording && recorded.concurrent && !s.mergesThreads {
			return errUnmergedThreads
		}
		if !more {
			break
		}
		if finalized {
			return r.source.at().Errorf("a call after finalize")
		}
		if err := r.check(c); err != nil {
			return r.source.at().Errorf("%w", err)
		}
		if keepsCalls {
			s.keeper.add(c)
		}
		if finalized = c.verb == finalize; c.seconds+c.flops > 0 || c.verb != compute && c.verb != started && c.verb != phase && c.verb != neighbors && c.verb != openFile && !finalized {
			s.Calls++
		}
	}
	if !isRecording {
		s.lostSizes += int64(r.source.(*simgrid).lostSizes)
		return nil
	}
	if keepsCalls {
		s.ranks[rank].kept = s.keeper.endRank()
	}
	if !finalized {
		s.cuts = append(s.cuts, recorded.at())
	}
	return s.noteHeader(rank, recorded)
}

func (s *surveyor) noteHeader(rank int, r *recording) error {
	if r.host == "" {
		return r.at().Errorf("the file is empty, or cut off inside its header")
	}
	if int(r.rank) != rank || int(r.ranks) != len(s.ranks) {
		return files.Position{Path: r.at().Path, Line: 2}.Errorf("this is rank %d of %d, not rank %d of %d; are these files from one run?", r.rank, r.ranks, rank, len(s.ranks))
	}
	h := s.hosts[r.host]
	if h == nil {
		h = &host{node: int32(len(s.hosts))}
		s.hosts[r.host] = h
	}
	h.ranks++
	h.crowded = !r.cpuClock && r.cpus > 0 && h.ranks > r.cpus
	s.Nodes = append(s.Nodes, h.node)
	r.sortMarks()
	s.ranks[rank].stacks, s.ranks[rank].measurements = r.stacks, r.measurements
	s.ranks[rank].finish = r.elapsed
	s.ranks[rank].sites, s.threads, s.Elapsed = r.sites, s.threads || r.threads, max(s.Elapsed, r.elapsed)
	return nil
}

func (r *rankState) check(c *call) error {
	comm := r.comms[c.comm]
	if comm == nil && (c.verb != communicator && c.verb != fileIO || c.comm != none) {
		return fmt.Errorf("communicator %d has not been made", c.comm)
	}
	if err := cmp.Or(checkWindow(c, comm), r.checkClaim(c)); err != nil {
		return err
	}
	switch c.verb {
	case communicator, openFile:
		if err := r.join(comm, c.made); err != nil {
			return err
		}
	case collectiveInit:
		if err := cmp.Or(checkArguments(c, comm), r.join(comm, c.made)); err != nil {
			return err
		}
	case neighbors:
		comm.neighbors = c.neighbors
		return checkRanks(comm, slices.Concat(c.neighbors.Sources, c.neighbors.Destinations)...)
	case fileIO:
		if comm != nil {
			comm.noteIO(c)
		}
	case flush:
		r.ranks[r.rank].flushes = true
	case matched, cancelled:
		return r.noteOutcome(c)
	case unmodelled:
		r.unmodelled[strings.Clone(c.name)]++
	case wait, waitall, waitany, waitsome, free:
		return r.complete(c.requests)
	case collective, neighborCollective:
		if err := r.checkCollective(c, comm); err != nil {
			return err
		}
	default:
		if err := cmp.Or(checkRanks(comm, c.to.rank, c.from.rank, c.got.rank), checkRanks(comm, c.group...)); err != nil {
			return err
		}
		r.countMessages(c)
	}
	if c.request != none && r.strict {
		number := int64(none)
		if c.verb == irecv {
			number = r.irecvs
			r.irecvs++
		}
		r.pending.add(c.request, number)
	}
	return nil
}

func checkWindow(c *call, comm *membership) error {
	switch isWindow, needsWindow := comm != nil && comm.group != nil && comm.isWindow, c.verb == access || c.verb == epoch; {
	case needsWindow && !isWindow:
		return fmt.Errorf("number %d is no window", c.comm)
	case isWindow && !needsWindow:
		return fmt.Errorf("number %d is a window, not a communicator", c.comm)
	}
	return nil
}

// checkClaim pairs matched probes with their receives.
func (r *rankState) checkClaim(c *call) error {
	switch {
	case c.message == 0:
	case c.verb == probe:
		r.claimed[c.message] = true
	case !r.claimed[c.message]:
		return fmt.Errorf("message %d is not one that a matched probe has claimed", c.message)
	default:
		delete(r.claimed, c.message)
	}
	return nil
}

func checkRanks(comm *membership, peers ...int32) error {
	for _, peer := range peers {
		if peer >= comm.ranks() {
			return fmt.Errorf("peer %d is out of range: the communicator has ranks 0 to %d", peer, comm.ranks()-1)
		}
	}
	return nil
}

func (r *rankState) countMessages(c *call) {
	if c.sends() && c.comm == world && c.to.rank >= 0 {
		r.sentTo[c.to.rank]++
	}
	if !c.receives() {
		return
	}
	n := &r.receives[r.rank]
	if c.from.rank != unnamed {
		n.named++
	} else if n.unnamed++; n.unnamed == 1 {
		n.firstUnnamed = r.source.at()
	}
}

var errUnnamedSources = errors.New("SimGrid writes -333 for both MPI_ANY_SOURCE and MPI_PROC_NULL")

// nameSources settles, by counting each rank's messages, whether SimGrid's -333
// stood for MPI_ANY_SOURCE or for MPI_PROC_NULL there.
func (s *surveyor) nameSources() error {
	for rank, n := range s.receives {
		switch spare := s.sentTo[rank] - n.named; {
		case n.unnamed == 0 || spare <= 0:
			s.ranks[rank].unnamed = nobody
		case spare >= n.unnamed:
			s.ranks[rank].unnamed = wildcard
		default:
			return n.firstUnnamed.Errorf("%w, and rank %d seems to use both; delete its receives from MPI_PROC_NULL", errUnnamedSources, rank)
		}
	}
	return nil
}

func (r *rankState) complete(ids []int64) error {
	for _, id := range ids {
		if _, ok := r.pending.take(id); !ok && r.strict {
			return fmt.Errorf("request %d is not outstanding", id)
		}
	}
	return nil
}

func (r *rankState) noteOutcome(c *call) error {
	number, ok := r.pending.oldest(c.request)
	if !ok {
		return fmt.Errorf("request %d is not outstanding", c.request)
	}
	if number == none {
		r.unmodelled["MPI_Cancel of a send"]++
		return nil
	}
	survey := &r.ranks[r.rank]
	if survey.outcomes == nil {
		survey.outcomes = map[int64]envelope{}
	}
	if survey.outcomes[number] = c.got; c.verb == cancelled {
		survey.outcomes[number] = withdrawn
	}
	return nil
}

func (r *rankState) join(parent *membership, m made) error {
	if m.id == none {
		return nil
	}
	purpose := m.members
	if purpose < 0 {
		m.size, m.rank = parent.ranks(), parent.rank
	}
	if m.rank < 0 || m.rank >= m.size || int(m.size) > len(r.ranks) {
		return fmt.Errorf("rank %d of %d is out of range in a job of %d ranks", m.rank, m.size, len(r.ranks))
	}
	alike := groupKey{members: m.members, size: m.size}
	if parent != nil {
		alike.parent = parent.group
	}
	if purpose < 0 && parent.group == nil {
		alike.self = r.rank
	}
	key := alike
	key.occurrence = r.occurrences[alike]
	r.occurrences[alike]++
	g := r.byMembers[key]
	if g == nil {
		g = &group{number: len(r.groups), name: fmt.Sprint("comm ", len(r.groups)), size: m.size, members: map[int32]int32{}}
		switch g.isWindow = purpose == ofWindow; {
		case g.isWindow:
			g.name = fmt.Sprint("window ", g.number)
		case purpose == ofPersistent && parent.group != nil:
			g.name = parent.name
		}
		r.byMembers[key], r.groups = g, append(r.groups, g)
	}
	if other, taken := g.members[m.rank]; taken {
		return fmt.Errorf("rank %d has this place in the communicator too", other)
	}
	g.members[m.rank] = int32(r.rank)
	r.comms[m.id] = &membership{group: g, rank: m.rank}
	if purpose == ofPersistent {
		r.comms[m.id].neighbors = parent.neighbors
	}
	r.ranks[r.rank].made = append(r.ranks[r.rank].made, *r.comms[m.id])
	return nil
}

func sizesAtRootOnly(kind coll.Kind) bool { return kind == coll.Gatherv || kind == coll.Scatterv }

// checkArguments checks a collective's root and sizes.
func checkArguments(c *call, comm *membership) error {
	if c.amongNeighbors {
		switch {
		case comm.neighbors == nil:
			return fmt.Errorf("no line has given the neighbors of communicator %d", c.comm)
		case c.sizes != nil && len(c.sizes) != len(comm.neighbors.Destinations):
			return fmt.Errorf("got %d sizes, want one for each of the %d destinations", len(c.sizes), len(comm.neighbors.Destinations))
		}
		return nil
	}
	if c.sizes != nil && !c.kind.Vector() {
		return fmt.Errorf("%s takes one size, not a list", c.kind)
	}
	asked := coll.Call{Kind: c.kind, Type: c.typ, Ranks: int(comm.ranks()), Root: int(c.root), Size: c.size, Sizes: c.sizes}
	return asked.Check()
}

func (r *rankState) checkCollective(c *call, comm *membership) error {
	if err := checkArguments(c, comm); err != nil {
		return err
	}
	if g := comm.group; g != nil && sizesAtRootOnly(c.kind) && c.root == comm.rank {
		if g.rootSizes == nil {
			g.rootSizes = map[int][]int64{}
		}
		if !slices.Equal(g.lastSizes, c.sizes) { // else a loop's calls share one list
			g.lastSizes = c.sizes
		}
		g.rootSizes[comm.collectives] = g.lastSizes
	}
	comm.collectives++
	return nil
}

func (s *surveyor) warnings() (all []string) {
	warn := func(format string, args ...any) { all = append(all, s.path+": "+fmt.Sprintf(format, args...)) }
	if s.Partial {
		all = append(all, fmt.Sprintf("%s: the recording is cut off here, before MPI_Finalize (on %d of %s), as when a job is killed; it replays only as far as it is whole",
			s.cuts[0], len(s.cuts), table.Quantity(len(s.ranks), "rank")))
	}
	if len(s.unmodelled) > 0 {
		var calls []string
		for _, name := range slices.Sorted(maps.Keys(s.unmodelled)) {
			calls = append(calls, fmt.Sprintf("%s (%d)", name, s.unmodelled[name]))
		}
		warn("calls that are not modelled send nothing, and take the time that they took when recorded: %s", strings.Join(calls, ", "))
	}
	if s.lostSizes > 0 {
		warn("SimGrid did not record the size of %s; an element counts as one byte there", table.Quantity(s.lostSizes, "datatype"))
	}
	if s.threads {
		warn("several threads called MPI; their calls are replayed in the recorded order on one CPU, so they cannot overtake each other")
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(s.hosts)), func(h *host) bool { return h.crowded }) {
		warn("ranks outnumbered CPUs, so compute times include waiting for one; record with --cpu-time to leave that out")
	}
	return all
}
