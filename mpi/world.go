// Package mpi is the simulated MPI library: communicators, requests, matching,
// protocols, progress, the running of collectives, and responses to failure.
//
// A [World] is the library on a [hardware.Cluster], and holds a [Process] for each
// rank. A Process asks its [App] for one call at a time, and runs it as far as the
// hardware allows. Between windows the World checks that ranks agree on their
// collectives, and spreads the news of deaths. Only package commlab is a supported Go API.
package mpi

import (
	"sync"
	"sync/atomic"

	"commlab/coll"
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic/match"
)

// Job is what the library needs to know of one run, besides the hardware.
type Job struct {
	Observe      observe.Options
	OnFailure    *FailurePolicy // nil in a job without faults
	CoresPerRank int            // 0 means 1
	// Abandoned, unless nil, reports that the run will end with this window, whatever happens in it.
	Abandoned func() bool
	Forgetful bool    // of tariffs
	Tracker   Tracker // nil unless the run may be stopped and then examined
}

// World is one job's MPI.
type World struct {
	config    Config
	cluster   *hardware.Cluster
	job       Job
	abandoned atomic.Bool
	processes []Process
	queues    []observe.Queues // by rank
	shards    []*shardState
	group     *Group
	deaths    *deathNotices // nil without faults
	switches  *switchTrees  // nil unless switches run collectives

	largestMessage int64
	nics           int64 // of each node, whose match entries are pooled
	loadsCPUs      bool  // see hardware.Cluster.LoadsCPUs
	hasGPUs        bool
	instances      map[instanceKey]*instance
	sparseCalls    sync.Map // of *sparseCall, by instanceKey, until all ranks have entered
	disagreed      bool
	failure        *Failure
}

// shardState is what the processes of one shard share.
type shardState struct {
	requests       requestPool
	messages       messagePool
	handshakes     handshakePool
	tariffs        [1 << remembered]*tariff
	idleTimes      [1 << remembered]idleTimes
	entries        []entry // into collectives, since the last window
	sparse         []sparseNote
	steps          []coll.Step // scratch
	failure        *Failure
	finished       int        // processes that will make no more calls
	recoveries     []sim.Time // calls of Recover, since the last window
	received       []delivery // likewise, in a job with faults
	totals         observe.Totals
	binner         Binner // nil unless the matcher is a user's
	bins           binsInUse
	chooseProtocol ProtocolChooser // nil unless the protocol is a user's
	_              [64]byte        // keeps shards off each other's cache lines
}

// Failure is what stopped a run, where and when.
type Failure struct {
	Time sim.Time
	Rank int32
	Err  error
}

func (f *Failure) before(other *Failure) bool {
	return f != nil && (other == nil || f.Time < other.Time || f.Time == other.Time && f.Rank < other.Rank)
}

// LimitError says that a rank ran out of one of the machine's resources.
type LimitError struct{ Cause, Remedy string }

func (e *LimitError) Error() string { return e.Cause + "\n" + e.Remedy }

// NewWorld makes a process for each of a cluster's ranks. Each must be given its App by Start.
func NewWorld(config Config, cluster *hardware.Cluster, job Job) *World {
	config.prepare(cluster.CPUCopies())
	w := &World{
		config: config, cluster: cluster, job: job, largestMessage: cluster.LargestMessage(),
		nics: int64(max(cluster.Shape().NICs, 1)), loadsCPUs: cluster.LoadsCPUs(), hasGPUs: cluster.GPUs().Count > 0,
		processes: sim.Large[Process](cluster.Ranks()),
		queues:    sim.Large[observe.Queues](cluster.Ranks()),
		group:     &Group{Name: WorldName, Size: int32(cluster.Ranks())},
		instances: map[instanceKey]*instance{},
	}
	for range cluster.Shards() {
		shard := new(shardState)
		if config.Match.Matcher == match.Scripted {
			shard.binner = config.Bins.NewBinner()
		}
		if config.Protocol != nil {
			shard.chooseProtocol = config.Protocol.NewChooser()
		}
		w.shards = append(w.shards, shard)
	}
	for rank := range w.group.Size {
		p, shard := &w.processes[rank], w.shards[cluster.ShardOf(rank)]
		*p = Process{world: w, shard: shard, rank: rank, wake: sim.Never, sharesNode: cluster.NodeOf(rank).Ranks > 1}
		p.matching.process, p.pools.shared = p, shard
		p.observer.Start(job.Observe, &w.queues[rank], &shard.totals)
		cluster.Seat(rank, &p.cpu, p.observer.Origin())
		if job.OnFailure != nil {
			p.faults = &faultState{process: p}
		}
	}
	if config.Progress == ProgressThread {
		w.seatThreads()
	}
	if config.Collectives == OnSwitch {
		w.switches = newSwitchTrees(w)
	}
	if job.OnFailure != nil {
		w.deaths = &deathNotices{FailurePolicy: *job.OnFailure, world: w, recovery: recovery{members: w.group}}
	}
	return w
}

// Group is the group of all ranks.
func (w *World) Group() *Group { return w.group }

// Process is a rank's process.
func (w *World) Process(rank int) *Process { return &w.processes[rank] }

// Suspend makes a rank's host, which is in no call, wait for something outside MPI.
func (w *World) Suspend(rank int32, site observe.Site) {
	p := &w.processes[rank]
	p.suspended, p.call.site, p.call.spin = true, site, false
}

// Resume lets it go on, because of what the trail leads up to.
func (w *World) Resume(rank int32, cause *observe.Trail) {
	p := &w.processes[rank]
	p.suspended = false
	p.cpu.CatchUp(cause, p.call.site)
	p.wakeAt(p.cpu.Clock())
}

// Step runs one window, and reports whether there was anything left to run.
func (w *World) Step() bool {
	if w.deaths != nil && w.Finished() < len(w.processes) {
		w.deaths.scheduleKills()
	}
	if !w.cluster.Step() {
		return false
	}
	for _, shard := range w.shards {
		w.fail(shard.failure)
		w.checkEntries(shard)
		w.settleSparse(shard)
	}
	if w.switches != nil && w.failure == nil { // ranks that disagree make no call
		w.switches.settle()
	}
	if w.deaths != nil {
		w.deaths.announce()
	}
	return true
}

func (w *World) fail(f *Failure) {
	if f.before(w.failure) {
		w.failure = f
	}
}

// Failure is the earliest failure so far, or nil.
func (w *World) Failure() *Failure { return w.failure }

// Finished is how many processes have finalized, or been killed for good.
func (w *World) Finished() (n int) {
	for _, shard := range w.shards {
		n += shard.finished
	}
	return n
}

// Totals adds up all shards' counts.
func (w *World) Totals() (t observe.Totals) {
	for _, shard := range w.shards {
		t.Merge(&shard.totals)
	}
	return t
}

// Queues describes each rank's queues. It is whole once their observers are closed.
func (w *World) Queues() []observe.Queues { return w.queues }
