package comm

import (
	"slices"
	"sync"

	"go.starlark.net/starlark"

	"commlab/lang/symbolic"
	"commlab/mpi"
	"commlab/runtime"
)

// In most apps, ranks differ only in their peers, which they work out from comm.rank. One run of the
// script then stands for many. That run is a trial: its comm.rank is a symbolic.Int, and its
// operations go to a template. Another rank whose arithmetic takes the same branches needs no
// Starlark at all, and is never suspended: it puts its own peers into the template.
//
// A trial changes nothing outside itself. It is abandoned at whatever would keep a loop from folding
// (see loop_folding.go), at any other use of the rank's number, and at any error. The rank then runs
// the script as usual.

// sharing holds the trials of a run that have succeeded.
type sharing struct {
	mutex   sync.Mutex
	scripts []*sharedScript // the latest to be followed comes first
	// What further trials may spend.
	spareFills, spareFailures int
}

const (
	// With fewer ranks, the trials that fail would cost too great a share.
	leastSharingRanks = 32
	mostFailedTrials  = 3
	// A grid of three dimensions with edges needs 27. A rank may have to try them all.
	mostSharedScripts = 128
	// Templates take at most about 8 KB a fill.
	mostSharedFills = 4096
	// Far fewer than would be warned of.
	mostDroppedSplits = 16
)

func (s *sharing) prepare(ranks int) {
	if s.spareFailures = 0; ranks >= leastSharingRanks {
		// The script may be endless, under until. Its trials then cost a few times what the ranks' first fills do.
		s.spareFills, s.spareFailures = min(4*ranks, mostSharedFills), mostFailedTrials
	}
}

// A sharedScript is what a trial has found.
type sharedScript struct {
	trace    *symbolic.Trace
	rank     *symbolic.Int
	template *runtime.Template
	peers    []int // the indexes of the trace's values that are peers
	splits   []droppedSplit
	returned starlark.Value
}

// A droppedSplit is a split whose communicator the script does not use, as in a skeleton that only
// mimics an app's set-up. Other ranks may use theirs, and so need each rank's choice.
type droppedSplit struct {
	exchange exchangeKey
	choice   starlark.Value
}

// findShared gives a run of the script that stands for a rank's own, or nil.
func (s *ScriptRun) findShared(stream *runtime.Stream, shard *scriptShard) *sharedScript {
	all := &s.sharing
	all.mutex.Lock()
	defer all.mutex.Unlock()
	for i, script := range all.scripts {
		if script.fits(stream, shard) {
			all.scripts[0], all.scripts[i] = script, all.scripts[0]
			return script
		}
	}
	// Rank 0 is often unlike the others. And if the script never ends, its own run is the first to say so.
	if stream.Rank() == 0 || all.spareFailures == 0 || all.spareFills <= 0 || len(all.scripts) == mostSharedScripts {
		return nil
	}
	script := s.try(stream, shard)
	if script == nil || !script.fits(stream, shard) {
		all.spareFailures--
		return nil
	}
	all.scripts = append(all.scripts, script)
	return script
}

// try runs a trial, and gives nil if it fails.
func (s *ScriptRun) try(stream *runtime.Stream, shard *scriptShard) *sharedScript {
	template, draft := stream.NewTemplate()
	if template == nil {
		return nil
	}
	script, w := &sharedScript{template: template}, s.newInterpreter()
	script.trace, script.rank = symbolic.New(int32(stream.Rank()))
	w.rank = &scriptRank{run: s, shard: shard, stream: draft, worker: w, thread: w.thread, trial: script}
	w.yield = func(struct{}) bool {
		template.Cut()
		s.sharing.spareFills--
		return s.sharing.spareFills > 0 && script.trace.Valid()
	}
	var err error
	if script.returned, err = w.rank.call(); err != nil || w.rank.ended || !script.trace.Valid() || !isScalar(script.returned) {
		return nil
	}
	template.Close()
	s.sharing.spareFills--
	return script
}

// abandonTrial ends the script if it is a trial, before it does what its caller is about to.
func (r *scriptRank) abandonTrial() {
	if r.trial != nil {
		r.ended = true                  // in case something recovers, as package fmt does
		panic("the trial is abandoned") // lang.Call makes an error of it
	}
}

// openPeer is what an operation of the trial has for a peer that depends on the rank.
func (s *sharedScript) openPeer(n *symbolic.Int) int32 {
	if at, found := slices.BinarySearch(s.peers, n.Index()); !found {
		s.peers = slices.Insert(s.peers, at, n.Index())
	}
	return s.template.OpenPeer(n.Index())
}

// fits reports whether a rank's script would do as the trial did. It leaves the rank's values in the shard.
func (s *sharedScript) fits(stream *runtime.Stream, shard *scriptShard) (ok bool) {
	shard.values, ok = s.trace.Evaluate(int32(stream.Rank()), shard.values)
	return ok && !slices.ContainsFunc(s.peers, func(index int) bool {
		peer := shard.values[index]
		return peer >= stream.World().Size || peer < 0 && peer != mpi.ProcNull
	})
}

// join does for a rank that fits what its script would do besides adding operations.
func (s *sharedScript) join(run *ScriptRun, rank int) {
	for _, split := range s.splits {
		run.exchanges.join(split.exchange).choose(int32(rank), split.choice)
	}
	run.Returns[rank] = s.returned
}

// fill gives a rank that fits its next operations. Its peers are worked out anew, which is cheaper than keeping them.
func (s *sharedScript) fill(stream *runtime.Stream, shard *scriptShard) (more bool) {
	s.fits(stream, shard)
	return stream.Follow(s.template, shard.values)
}
