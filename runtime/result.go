package runtime

import (
	"cmp"
	"slices"

	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
)

// Result is what a finished run showed, as plain data. It holds nothing of the
// run itself, so anything that watches ranks can make one. It is only read, so goroutines may share it.
type Result struct {
	Time            sim.Time // when the last rank finished
	Messages, Bytes int64    // those inside collectives too, without protocol packets
	Nodes           int
	RanksPerNode    int
	Unreceived      int64 // messages that no receive matched
	Cancelled       int64 // messages lost to faults
	Warnings        []string
	Stopped         bool  // at Time, by Job.Until or by the Failure
	Failure         error // under Job.KeepFailed

	Ranks     []Rank
	Sites     []Position  // see Position
	CallSites []*CallSite // in the order of the source

	// The rest is nil or false where it was not observed.
	Queues     []observe.Queues // by rank
	Methods    []MethodCount    // in no order; one way may have several entries
	NICs       []observe.NICUse
	Links      []observe.LinkUse
	Fabric     observe.FabricUse
	Incidents  []observe.Incident
	Recorded   Record
	Simulation *Simulation // nil for a measured run
}

// Rank is what one rank did.
type Rank struct {
	observe.Times
	Node     int32 // in the machine
	Core     int32 // the first of its cores, within that node
	Dead     bool  // it was killed for good
	CutShort bool  // the run stopped before it had finished; its last span is what it was doing
	Calls    []CallCount
	Details  *observe.Details // see Seen
	*RankExtras
}

// RankExtras is what most ranks of most runs do not have.
type RankExtras struct {
	Comms      []string        // names, from number 1 on
	GPU        *observe.GPUUse // nil unless it used a stream
	Transcript []Performed     // its operations in order, if Recorded says so
}

// Simulation is what it takes to simulate more on the machine of a run.
type Simulation struct {
	Platform Platform
	Seed     uint64
	Cores    int
}

// Position is where a site is. Sites are numbered from 1.
func (res *Result) Position(site observe.Site) Position { return positionOf(site, res.Sites) }

var (
	noDetails observe.Details
	noExtras  RankExtras
)

// Seen is the rank's Details, which are empty if it has none.
func (r *Rank) Seen() *observe.Details { return cmp.Or(r.Details, &noDetails) }

// CommName names one of the rank's communicators.
func (r *Rank) CommName(number int32) string {
	if number == 0 {
		return mpi.WorldName
	}
	return r.Comms[number-1]
}

func newResult(r *run) *Result {
	totals := r.world.Totals()
	res := &Result{
		Messages: totals.Messages, Bytes: int64(totals.Bytes), Cancelled: totals.Cancelled,
		Nodes: r.cluster.Nodes(), RanksPerNode: r.ranksPerNode,
		Ranks: make([]Rank, len(r.ranks)), Sites: r.sites.positions, CallSites: r.callSites(),
		Queues: r.world.Queues(), NICs: r.cluster.NICs(), Links: r.cluster.Links(),
		Recorded: r.job.Record, Simulation: &Simulation{r.job.Platform, r.job.Seed, r.job.Cores},
	}
	if res.Stopped = r.stoppedAt != sim.Never; res.Stopped {
		res.Time = r.stoppedAt
	} else if !r.job.Partial {
		res.Unreceived, res.Warnings = r.leftovers()
	}
	res.Warnings = slices.Concat(res.Warnings, r.misuses(), r.splitWarnings())
	for i := range r.ranks {
		res.Ranks[i] = r.ranks[i].result()
		res.Time = max(res.Time, res.Ranks[i].Total())
	}
	for _, shard := range r.shards {
		res.Methods = append(res.Methods, shard.methods...)
	}
	res.Fabric = r.cluster.Fabric()
	creditBuffers := r.world.CreditBuffers()
	for i := range res.NICs {
		use := &res.NICs[i]
		use.CreditBuffers = creditBuffers[use.Node]
		use.MaxBytes += r.world.MatcherMemory(int(use.Ranks), use.MaxEntries)
	}
	slowdowns, lackedLink := r.cluster.Slowdowns()
	res.Incidents = append(slowdowns, r.world.Deaths()...)
	slices.SortFunc(res.Incidents, func(a, b observe.Incident) int { return a.Number - b.Number })
	if lackedLink {
		res.Warnings = append(res.Warnings, "slow_link had no link to slow, as no message crossed one between routers; use more nodes, or slow_nic")
	}
	return res
}

func (r *rank) result() Rank {
	r.shard.callBooks.settle()
	out := Rank{Times: r.times, Node: r.process.CPU().Node().Number, Core: int32(r.shard.run.cluster.CoreOf(r.world.WorldRank(r.world.Rank))), Calls: r.calls.entries, Details: r.process.Observer().Close(), RankExtras: &noExtras}
	if x := r.extra; x != nil {
		out.Dead, out.CutShort, out.RankExtras = x.dead, x.cutShort, &RankExtras{Transcript: x.transcript.performed}
		if x.gpu != nil {
			out.GPU = new(x.gpu.atEnd)
		}
		for _, comm := range x.comms {
			out.Comms = append(out.Comms, comm.Name)
		}
	}
	return out
}
