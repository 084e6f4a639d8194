// Package rma is one-sided communication: windows, the accesses to them, and the epochs
// and locks that synchronise those.
//
// The ranks of a window have a [Shared] in common, and each has a [Window]. A Window is
// both an origin, which keeps a peer for each rank that it is accessing, and a target,
// which has a lock. Origin and target affect each other only by parcels, which take
// the same routes as messages, and skip matching. Only package commlab is a supported Go API.
package rma

import (
	"maps"
	"slices"

	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
)

// Unbounded is the size of a window to which memory is attached as the program runs.
const Unbounded = -1

// Shared is what the ranks of one window have in common.
type Shared struct {
	Group *mpi.Group // the window's own
	// Lenient allows what the standard forbids but a library may accept, since a recording has really run.
	Lenient bool

	// A rank sets its own before it enters the collective that makes the window, after which all may read them.
	sizes   []int64
	windows []*Window
}

// NewShared makes a window of a group that nothing else uses.
func NewShared(group *mpi.Group) *Shared {
	return &Shared{Group: group, sizes: make([]int64, group.Size), windows: make([]*Window, group.Size)}
}

// Window is one rank's part of a window.
type Window struct {
	shared  *Shared
	comm    *mpi.Comm
	process mpi.WindowHost
	epochs  epochs
	site    observe.Site // of the latest call

	// As an origin.
	peers       map[int32]*peer
	unflushed   []*peer // those with accesses that no call has completed
	kept        int     // such accesses
	departing   departures
	spare       *access
	spareCount  int32
	flushWaiter *departureWait
	notices     *notices // nil until the first post or start

	// As a target.
	lock       lock
	atomicsEnd sim.Time
	lastAtomic *Window // its origin
}

// Join gives a rank its part, of so many bytes.
func (s *Shared) Join(p *mpi.Process, comm *mpi.Comm, size int64) *Window {
	w := &Window{shared: s, comm: comm, process: mpi.WindowHost{Process: p}}
	s.sizes[comm.Rank], s.windows[comm.Rank] = size, w
	return w
}

// Comm is the window's communicator.
func (w *Window) Comm() *mpi.Comm { return w.comm }

// peer is what an origin knows of one target. It exists only while there is something to know.
type peer struct {
	rank            int32
	place           int32 // in Window.unflushed, plus one; 0 if it is not there
	stores, fetches accessList
	departing       departures
	claim           *claim // on its lock
	started         bool   // it is in the group of the current start
}

func (w *Window) peer(rank int32) *peer {
	t := w.peers[rank]
	if t == nil {
		if w.peers == nil {
			w.peers = map[int32]*peer{}
		}
		t = &peer{rank: rank}
		w.peers[rank] = t
	}
	return t
}

// mostIdle bounds the peers and the accesses that a window keeps for reuse. It covers a halo with 26 neighbours.
const mostIdle = 32

func (w *Window) forgetIfIdle(t *peer) {
	if len(w.peers) > mostIdle && t.place == 0 && t.claim == nil && !t.started {
		delete(w.peers, t.rank)
	}
}

// absent reports whether a rank is ProcNull, or a hole that a recovery left.
func (w *Window) absent(rank int32) bool { return w.comm.WorldRank(rank) == mpi.ProcNull }

func (w *Window) worldRank() int32 { return w.comm.WorldRank(w.comm.Rank) }

func (w *Window) broken() bool { return w.process.Broken(w.comm.Group) }

// begin begins a call, and reports whether the rules allow it. If not, the process has failed.
func (w *Window) begin(site observe.Site, misuse error) bool {
	w.site = site
	if w.process.BeginWindowCall(site); misuse != nil {
		w.process.Fail(misuse)
	}
	return misuse == nil
}

// Fence begins the first half of a fence, which completes the rank's own accesses. A barrier must follow.
func (w *Window) Fence(site observe.Site) {
	if w.begin(site, w.epochs.checkNoneOpen()) {
		w.epochs.fenced = true
		w.flushAll()
	}
}

// Free begins the first half of freeing the window. A barrier must follow.
func (w *Window) Free(site observe.Site) {
	if w.begin(site, w.checkFree()) {
		w.flushAll()
		w.peers, w.spare, w.spareCount = nil, nil, mostIdle
	}
}

// Obstacle is why a rank cannot go on with a window.
type Obstacle struct {
	Awaited string // what it waits for
	Rank    int32  // in the world, that keeps it waiting
	Missing string // what that rank has not done
}

// Obstacle diagnoses a run that has stopped. It is nil if the rank waits for no other.
func (w *Window) Obstacle() *Obstacle {
	if w.notices != nil && w.notices.missing > 0 {
		return w.notices.obstacle(w)
	}
	for _, rank := range slices.Sorted(maps.Keys(w.peers)) {
		if c := w.peers[rank].claim; c != nil && c.queued && !c.granted {
			return w.shared.windows[rank].lock.obstacle(w.comm.WorldRank(rank))
		}
	}
	return nil
}
