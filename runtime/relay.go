package runtime

import (
	"context"
	"encoding/binary"
	"slices"

	"commlab/coll"
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
)

// A Relay takes a job's operations from its Programs without simulating them, for one who carries
// them out elsewhere, as on a real MPI library, and brings their outcomes back. One goroutine uses it.
type Relay struct {
	// Clock, unless nil, gives the time of a rank's reading of its clock, which are numbered from 0.
	// A Program then need not wait for the time, and its reading becomes a Step.
	Clock func(rank, reading int) sim.Time

	run run
}

// A Seat is where a relayed rank runs.
type Seat struct {
	Node    int32
	Domains map[hardware.Path]int32 // within the node
}

// relayed is what a Stream asks of its process, for a rank that has none.
type relayed struct {
	Seat
	relay    *Relay
	now      sim.Time
	probed   *mpi.Status
	readings int
	aborted  error
}

// A Step is an operation, or else a loop.
type Step struct {
	Op
	Times   int64 // how often it is carried out, over all the loops around it
	Entry   int32 // of an MPI call, in its rank's Calls
	Receipt Receipt

	Body   []Step
	Passes int64
}

// NewRelay takes a Seat for each of the job's ranks.
func NewRelay(ctx context.Context, job Job, seats []Seat) *Relay {
	y := &Relay{run: run{job: job, context: ctx, runAhead: job.RunAhead, ranks: make([]rank, job.Ranks)}}
	shard, world := &shardState{run: &y.run}, mpi.NewGroup(mpi.WorldName, nil)
	y.run.shards, world.Size = []*shardState{shard}, int32(job.Ranks)
	for i := range y.run.ranks {
		y.run.ranks[i] = rank{
			shard: shard, program: job.Program(i), world: mpi.Comm{Group: world, Rank: int32(i)},
			extra: &rankExtra{relayed: &relayed{Seat: seats[i], relay: y}},
		}
	}
	return y
}

// Next gives a rank's next operations, and counts its calls. The outcomes of the earlier ones must have been brought back.
func (y *Relay) Next(number int) (steps []Step, more bool, err error) {
	r := &y.run.ranks[number]
	more = r.fill()
	if !more {
		r.program = nil
	}
	steps = r.stepsOf(&r.shard.tape)
	receipts := int32(0)
	r.countSteps(steps, 1, &receipts)
	r.extra.completed, r.extra.relayed.probed = nil, nil
	return steps, more, r.extra.relayed.aborted
}

func (r *rank) stepsOf(t *tape) (steps []Step) {
	var offsets []int
	for at := 0; at < len(t.bytes); {
		var step Step
		start := at
		if t.bytes[at] == loopMarker {
			start -= int(binary.LittleEndian.Uint32(t.bytes[at+loopLength:]))
			first, _ := slices.BinarySearch(offsets, start)
			step.Body, step.Passes = slices.Clone(steps[first:]), int64(binary.LittleEndian.Uint64(t.bytes[at+loopRepeats:]))+1
			steps, offsets, at = steps[:first], offsets[:first], at+loopSize
		} else if at = t.read(at, &step.Op); step.Call.has(secondHalf) {
			continue
		}
		steps, offsets = append(steps, step), append(offsets, start)
	}
	return steps
}

func (r *rank) countSteps(steps []Step, times int64, receipts *int32) {
	for i := range steps {
		s := &steps[i]
		if s.Times = times; s.Body != nil {
			r.countSteps(s.Body, times*s.Passes, receipts)
			continue
		}
		if !s.Call.IsMPI() {
			continue
		}
		if r.hasReceipt(s.Call) {
			s.Receipt = Receipt{r.statuses, *receipts}
			*receipts++
		}
		r.countStep(s)
	}
}

func (r *rank) countStep(s *Step) {
	if s.Call == awaitSplit {
		s.Call, s.Entry = Wait, r.slots[s.Slots[0]].entry
		return
	}
	key, total := keyOf(&s.Op)
	s.Entry = r.shard.callBooks.find(&r.calls, key)
	e := &r.calls.entries[s.Entry]
	e.Count += s.Times
	e.addBytes(total*s.Times, key.Size)
	if s.split {
		r.slots = append(r.slots, make([]slot, int(r.slotCount)-len(r.slots))...)
		r.slots[s.Slot].entry = s.Entry
	}
}

// Form is how a collective is called.
func (s *Step) Form() Form {
	switch {
	case s.Call.class() == setsUp:
		return Init
	case s.Call.has(persistent):
		return Restart
	case s.nonblocking():
		return Nonblocking
	}
	return Blocking
}

// Name is the call's, and for a collective that of its blocking form.
func (s *Step) Name() string {
	switch {
	case s.Call >= neighborCalls:
		return NeighborKind((s.Call - neighborCalls) % Call(NumNeighborKinds)).String()
	case s.Call >= collectiveCalls:
		return calls[s.Call].kind.String()
	}
	return s.Call.String()
}

// Kind tells which collective the step is some form of, if any.
func (s *Step) Kind() (coll.Kind, bool) {
	return calls[s.Call].kind, collectiveCalls <= s.Call && s.Call < neighborCalls
}

// Neighbors is nil unless the step is some form of a neighbourhood collective.
func (s *Step) Neighbors() *Neighbors {
	if s.Call < neighborCalls {
		return nil
	}
	return s.Detail.Method.Algorithm.Program().(*neighborExchange).Neighbors
}

// Deliver gives the Program a receive's status.
func (r Receipt) Deliver(status mpi.Status) {
	if r.Given() {
		r.fill(status)
	}
}

// Answer tells a rank's Program the time after its operations, and what the last of them completed or found.
func (y *Relay) Answer(number int, now sim.Time, completed []int32, probed *mpi.Status) {
	x := y.run.ranks[number].extra
	x.relayed.now, x.completed, x.relayed.probed = now, completed, probed
}

// Comm is one of a rank's communicators, by its number.
func (y *Relay) Comm(rank int, number int32) *mpi.Comm { return y.run.ranks[rank].comm(number) }

// Calls is a rank's table of calls so far. Their times, and the bytes of receives, are for the caller to add.
func (y *Relay) Calls(rank int) []CallCount { return y.run.ranks[rank].calls.entries }

// Position is where a site is.
func (y *Relay) Position(site observe.Site) Position { return y.run.sites.at(site) }

// Result has the ranks' nodes and calls. The caller adds what it measured.
func (y *Relay) Result() *Result {
	res := &Result{Sites: y.run.sites.positions}
	perNode := map[int32]int{}
	for i := range y.run.ranks {
		r := &y.run.ranks[i]
		out := Rank{Node: r.extra.relayed.Node, Calls: r.calls.entries, RankExtras: new(RankExtras)}
		for _, comm := range r.extra.comms {
			out.Comms = append(out.Comms, comm.Name)
		}
		perNode[out.Node]++
		res.Ranks, res.Nodes, res.RanksPerNode = append(res.Ranks, out), len(perNode), max(res.RanksPerNode, perNode[out.Node])
	}
	return res
}

// DivideTime completes the Times of a measured rank, whose Compute and Calls are known. What happens within
// a real call is not, so its time is overhead if the call never waits for another rank, and else all waiting.
func (r *Rank) DivideTime(finish sim.Time) {
	for _, c := range r.Calls {
		if c.Call == IO || c.Call == CollectiveIO {
			r.IO += c.Time
		} else if !c.Call.mayWait() {
			r.Overhead += c.Time
		}
	}
	r.Wait = max(finish-r.Compute-r.Overhead-r.IO, 0)
}

func (c Call) mayWait() bool {
	return !c.PostsRequest() && !c.Polls() && !c.IsBuffered() && c != Cancel && c != WinPost && c.class() != accessing
}

// ClockAhead gives the rank's time without waiting for its operations, if whoever carries them out can.
func (s *Stream) ClockAhead() (_ sim.Time, ok bool) {
	if !s.IsRelayed() || s.extra.relayed.relay.Clock == nil {
		return 0, false
	}
	x := s.extra.relayed
	s.Add(&Op{Call: ReadClock})
	x.readings++
	return x.relay.Clock(s.Rank(), x.readings-1), true
}

// IsRelayed reports whether the rank's operations go to a Relay, and are not simulated.
func (s *Stream) IsRelayed() bool { return s.process == nil }
