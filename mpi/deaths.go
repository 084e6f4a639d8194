package mpi

import (
	"fmt"
	"sync/atomic"

	"commlab/internal/observe"
	"commlab/internal/sim"
)

// Response is what the library does about a dead rank. They are FT-MPI's four.
type Response uint8

// The responses, in the order of ResponseNames.
const (
	Abort   Response = iota // the run fails
	Respawn                 // its program starts again, with the same rank
	Shrink                  // recovery renumbers the survivors
	Hole                    // recovery leaves its rank empty
)

// ResponseNames are the names that scripts use.
var ResponseNames = []string{"abort", "respawn", "shrink", "hole"}

// FailurePolicy is how the library meets the death of a rank.
type FailurePolicy struct {
	Response       Response
	CancelInFlight bool     // drop what a dead rank had sent, rather than deliver it
	DetectionDelay sim.Time // until the survivors know
	RestartDelay   sim.Time // from then until a respawned rank starts
}

// death is a fault that kills ranks, as the library sees it.
type death struct {
	observe.Incident
	killed    []int32
	cancelled atomic.Int64 // messages
	struck    bool
	epoch     int32 // the newest world's, when it happened
}

// deathNotices carries out the cluster's kills, and tells the survivors. It works between windows.
type deathNotices struct {
	FailurePolicy
	world     *World
	all       []*death
	scheduled []*death        // and not yet announced
	announced []*death        // only ever appended to, so processes keep prefixes of it
	byRank    map[int32][]int // the places in announced of each rank's deaths
	recovery
}

// scheduleKills takes those of the next window.
func (n *deathNotices) scheduleKills() {
	w := n.world
	for {
		kill, ok := w.cluster.NextKill()
		if !ok {
			return
		}
		d := &death{Incident: kill.Incident}
		d.Detected = d.At.Plus(max(n.DetectionDelay, w.cluster.Lookahead()))
		n.all, n.scheduled = append(n.all, d), append(n.scheduled, d)
		kill.Node.At(d.At, sim.Action(func() {
			for _, rank := range kill.Ranks {
				w.processes[rank].faults.kill(d)
			}
		}))
	}
}

// announce tells the survivors of the deaths in the last window, and moves recovery on.
func (n *deathNotices) announce() {
	waiting, told := n.scheduled[:0], len(n.announced)
	for _, d := range n.scheduled {
		switch {
		case !d.struck:
			waiting = append(waiting, d)
		case len(d.killed) == 0:
		case n.Response == Abort:
			n.world.fail(&Failure{d.At, d.killed[0], &FaultError{fmt.Sprintf(
				`rank %d was killed by %s, so the job aborts; to go on, set on_failure to "respawn", "shrink" or "hole"`, d.killed[0], d.Fault)}})
		default:
			n.add(d)
		}
	}
	// Deaths that are detected at one time are one piece of news, or many would cost each rank an event for each.
	for end := told + 1; end <= len(n.announced); end++ {
		if end == len(n.announced) || n.announced[end].Detected != n.announced[told].Detected {
			n.tellOfDeaths(n.announced[:end], n.announced[told:end])
			told = end
		}
	}
	n.scheduled = waiting
	n.recover()
}

func (n *deathNotices) add(d *death) {
	if n.byRank == nil {
		n.byRank = map[int32][]int{}
	}
	for _, rank := range d.killed {
		n.byRank[rank] = append(n.byRank[rank], len(n.announced))
	}
	d.epoch, n.announced = n.members.epoch, append(n.announced, d)
}

// tellOfDeaths tells all ranks of those that are known by now, the last of which are news.
func (n *deathNotices) tellOfDeaths(known, news []*death) {
	n.tellAll(news[0].Detected, func(s *faultState) {
		if s.learn(known); len(news) > 1 {
			s.unannounced = true // the wildcards that waited heard only of the first
		}
	})
	if n.Response != Respawn {
		return
	}
	for _, d := range news {
		for _, rank := range d.killed {
			p := &n.world.processes[rank]
			p.cpu.Node().At(d.Detected.Plus(n.RestartDelay), sim.Action(func() { p.faults.respawn(d.epoch) }))
		}
	}
}

// tellAll runs something on every process at a time after the last window.
func (n *deathNotices) tellAll(at sim.Time, do func(*faultState)) {
	for rank := range n.world.processes {
		p := &n.world.processes[rank]
		p.cpu.Node().At(at, sim.Action(func() { do(p.faults) }))
	}
}

// FaultError is a fault that ends the run.
type FaultError struct{ message string }

func (e *FaultError) Error() string { return e.message }

// Deaths lists the faults that have killed a rank, in order.
func (w *World) Deaths() (all []observe.Incident) {
	if w.deaths == nil {
		return nil
	}
	for _, d := range w.deaths.all {
		if d.Killed, d.Cancelled = len(d.killed), d.cancelled.Load(); d.Killed > 0 {
			all = append(all, d.Incident)
		}
	}
	return all
}

// Disrupted reports whether a rank has died or called Recover, after which collectives may stay incomplete.
func (w *World) Disrupted() bool {
	n := w.deaths
	return n != nil && (len(n.announced) > 0 || n.revoked || n.members != w.group)
}
