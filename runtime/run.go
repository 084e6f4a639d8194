// Package runtime runs a job: a [Program] for each rank, on a [Platform].
//
// Programs run ahead of the simulation, adding [Op]s to their [Stream]s. [Run]
// carries those out on the simulated MPI library, and gives a [Result], or an error
// that says what went wrong and where. Only package commlab is a supported Go API.
package runtime

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime/debug"
	"slices"
	"time"
	"unsafe"

	"commlab/coll"
	"commlab/internal/gpu"
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
)

// Platform is a machine: its hardware, and the MPI library on it.
type Platform struct {
	Name string
	hardware.Config
	MPI  mpi.Config
	NCCL gpu.Config
}

// Job is what to run.
type Job struct {
	Platform Platform
	Ranks    int
	Program  func(rank int) Program

	RanksPerNode int // 0 means Platform.DefaultRanksPerNode
	Placement    Placement
	Binding      Binding
	Seed         uint64
	Faults       *Faults // nil for none
	SplitPhase   bool    // start and await blocking collectives at the edges of their buffers' windows
	Partial      bool    // the programs may be cut short: ranks end where they block, without complaint

	Until      sim.Time // at which the run stops, if it gets so far; 0 means never
	KeepFailed bool     // a job that fails gives its Result so far, unless a script is at fault

	// Rework, unless nil, gives the time that a compute takes in place of d. Calls for different ranks may overlap.
	Rework func(rank int, at Position, d sim.Time) sim.Time
	// Overruled are the collectives for which the decision chooses, even where the program names an algorithm.
	Overruled [coll.NumKinds]bool

	Record    Record
	MaxEvents int64 // recorded; 0 means any number

	// MaxPolls is how many polls may fail, twice over, while no message moves; 0 means any number.
	MaxPolls int64

	Cores    int // 0 means 1
	RunAhead int // 0 means DefaultRunAhead
	// MinShardRanks is the fewest ranks that are worth a core; 0 means a tested default.
	MinShardRanks int
	// Forgetful works out each message's costs and each call's entry anew. Tests compare that with the usual way.
	Forgetful bool

	// Print and Warn get the ranks' lines in order of time and rank. Either may be nil.
	Print, Warn func(text string)
	// Progress, unless nil, is called a few times a second of real time.
	Progress func(Progress)
}

// Record says what to keep besides the counters.
type Record struct {
	observe.Options
	Transcript  bool
	Collectives bool // see CallSite.Ran; Events implies it
}

// Progress is how far a run has come.
type Progress struct {
	Time     sim.Time
	Messages int64
	Elapsed  time.Duration
	// Done is the share of the operations that have been carried out; negative while their number is unknown.
	Done float64
}

// run is the state of one Job.
type run struct {
	job          Job
	context      context.Context
	runAhead     int
	ranksPerNode int
	cluster      *hardware.Cluster
	world        *mpi.World
	gpus         *gpu.World // nil on a machine without any
	ranks        []rank
	shards       []*shardState
	sites        siteTable
	output       []line // waiting for the clock to pass them
	warned       map[string]bool
	stoppedAt    sim.Time // where Until or a failure ended it; else sim.Never
}

// shardState is the state that the ranks of one shard share.
type shardState struct {
	run       *run
	number    int
	tape      tape // being filled
	tapes     sim.Arena[byte]
	slots     sim.Arena[slot]
	added     int
	forgetful bool // of the statuses of the tape being filled
	op        Op
	send      mpi.Send
	recv      mpi.Recv
	callBooks callBooks
	requests  []*mpi.Request
	output    []line
	asked     uint32
	aborted   bool
	pastUntil bool     // a rank has halted there
	until     sim.Time // see Job.Until; sim.Never for none
	misuses   sightings
	splitting splitRisks
	underway  underway
	observations
	_ [64]byte // keeps shards off each other's cache lines
}

// stopping is asked for each operation, as a window may be long: with very many
// ranks, or with a Program that takes no simulated time.
func (l *shardState) stopping() bool {
	const interval = 1024
	l.asked++
	return l.aborted || l.asked%interval == 0 && l.cancelled()
}

func (l *shardState) cancelled() bool {
	l.aborted = l.run.context.Err() != nil
	return l.aborted
}

// line is something that a rank printed.
type line struct {
	time    sim.Time
	rank    int32
	warning bool
	text    string
}

// Run simulates a job. If the context ends first, the error says where the ranks were.
func Run(ctx context.Context, job Job) (*Result, error) {
	r, err := newRun(ctx, job)
	if err != nil {
		return nil, err
	}
	return r.complete()
}

func (r *run) complete() (*Result, error) {
	defer r.cluster.Close()
	err := r.simulate()
	if err == nil && r.stoppedAt == sim.Never {
		err = r.checkEnd()
	}
	if err != nil && !(r.job.KeepFailed && r.stoppedAt != sim.Never) {
		return nil, err
	}
	if r.stoppedAt != sim.Never {
		r.cutShort()
	}
	result := newResult(r)
	result.Failure = err
	return result, nil
}

// LeastMemory is a lower bound on the bytes that a run of so many ranks takes.
func LeastMemory(ranks int) int64 {
	return int64(ranks) * int64(unsafe.Sizeof(rank{})+unsafe.Sizeof(mpi.Process{}))
}

func newRun(ctx context.Context, job Job) (r *run, err error) {
	r = &run{job: job, context: ctx, runAhead: cmp.Or(job.RunAhead, DefaultRunAhead), warned: map[string]bool{}, stoppedAt: sim.Never}
	if job.SplitPhase {
		r.runAhead = math.MaxInt // a window may be any number of operations long
	}
	allocation := hardware.Allocation{Seed: job.Seed, Cores: job.Cores, MinShardRanks: job.MinShardRanks}
	if allocation.NodeOf, r.ranksPerNode, err = place(&job); err != nil {
		return nil, err
	}
	if allocation.CoreOf, err = bind(&job, allocation.NodeOf); err != nil {
		return nil, err
	}
	library := mpi.Job{Forgetful: job.Forgetful, Observe: job.Record.Options, CoresPerRank: job.Binding.threads(), Abandoned: func() bool { return ctx.Err() != nil }}
	if job.Until != 0 || job.KeepFailed {
		library.Tracker = (*tracker)(r)
	}
	if job.Faults != nil {
		library.OnFailure = &job.Faults.FailurePolicy
		if allocation.Faults, err = job.Faults.onNodes(job.Platform.Fabric.Topology, allocation.NodeOf); err != nil {
			return nil, err
		}
	}
	if job.SplitPhase && len(allocation.Faults) > 0 {
		return nil, errors.New("split_phase cannot be combined with faults, as a failure may change which calls follow")
	}
	if r.cluster, err = hardware.New(job.Platform.Config, allocation); err != nil {
		return nil, err
	}
	r.world = mpi.NewWorld(job.Platform.MPI, r.cluster, library)
	if job.Platform.GPU.Count > 0 {
		r.gpus = gpu.NewWorld(job.Platform.NCCL, r.cluster, r.world)
	}
	for number := range r.cluster.Shards() {
		r.shards = append(r.shards, &shardState{run: r, number: number, callBooks: callBooks{isForgetful: job.Forgetful}, until: cmp.Or(job.Until, sim.Never)})
	}
	r.ranks = sim.Large[rank](job.Ranks)
	for i := range r.ranks {
		p := r.world.Process(i)
		r.ranks[i] = rank{
			process: p, shard: r.shards[r.cluster.ShardOf(int32(i))], program: job.Program(i),
			world: mpi.Comm{Group: r.world.Group(), Rank: int32(i)},
			speed: job.Platform.SpeedOf(i, job.Seed),
		}
		p.Start(&r.ranks[i])
	}
	return r, nil
}

// runAheadOfAll takes every rank's first operations before the simulation starts.
// The scripts' garbage is then gone before requests and messages need the memory.
func (r *run) runAheadOfAll() {
	r.cluster.EachShard(func(shard int) {
		for i := range r.ranks {
			if rank := &r.ranks[i]; rank.shard.number == shard {
				rank.refill()
			}
		}
	})
	// The holes that it leaves are too small for the arenas to use.
	const worthReturning = 1 << 14
	if len(r.ranks) >= worthReturning {
		debug.FreeOSMemory()
	}
}

func (r *run) simulate() error {
	watch := watchdog{run: r, started: time.Now()}
	until := cmp.Or(r.job.Until, sim.Never)
	for r.runAheadOfAll(); !r.reachesUntil() && r.world.Step(); {
		for _, shard := range r.shards {
			shard.underway.forgetSome()
		}
		failure := r.world.Failure()
		if r.context.Err() != nil {
			r.flushOutput(r.cluster.Horizon())
			return r.interrupted(context.Cause(r.context))
		}
		if failure != nil && failure.Time <= until {
			r.flushOutput(failure.Time + 1)
			return r.explain(failure)
		}
		r.flushOutput(r.cluster.Horizon())
		if r.gpus != nil {
			if err := r.settleGPUs(); err != nil {
				r.stoppedAt = min(r.cluster.Horizon(), until)
				return err
			}
		}
		if err := watch.check(); err != nil {
			return err
		}
	}
	r.flushOutput(sim.Never)
	if failure := r.world.Failure(); failure != nil && failure.Time <= until {
		return r.explain(failure)
	}
	return nil
}

// flushOutput emits what the ranks printed before a time.
func (r *run) flushOutput(before sim.Time) {
	for _, l := range r.shards {
		if len(l.output) > 0 {
			r.output, l.output = append(r.output, l.output...), l.output[:0]
		}
	}
	if len(r.output) == 0 {
		return
	}
	slices.SortStableFunc(r.output, func(a, b line) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.rank, b.rank)) })
	for len(r.output) > 0 && r.output[0].time < before {
		l, emit := r.output[0], r.job.Print
		if r.output = r.output[1:]; l.warning {
			if r.warned[l.text] {
				continue
			}
			emit, r.warned[l.text] = r.job.Warn, true
		}
		if emit != nil {
			emit(l.text)
		}
	}
}
