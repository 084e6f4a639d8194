package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"commlab/coll"
	"commlab/internal/sim"
	"commlab/mpi"
)

// ProgramError is an error that a Program reported with a Fail operation.
type ProgramError struct {
	Place string // its rank and time
	Err   error
}

func (e *ProgramError) Error() string { return e.Place + ": " + e.Err.Error() }

// scriptError is a mistake in a user's function that the simulator called.
type scriptError struct{ error }

// InScript marks the error of a user's function, which Job.KeepFailed does not cover.
func InScript(err error) error { return scriptError{err} }

// explain words what stopped the run.
func (r *run) explain(f *mpi.Failure) error {
	_, inProgram := f.Err.(*ProgramError)
	if _, inScript := errors.AsType[scriptError](f.Err); !inProgram && !inScript {
		r.stoppedAt = f.Time
	}
	if mismatch, ok := errors.AsType[*mpi.MismatchError](f.Err); ok {
		return r.disagreement(mismatch)
	}
	if e, ok := f.Err.(*ProgramError); ok {
		e.Place = fmt.Sprintf("in rank %d, at %s", f.Rank, showTime(f.Time))
		return e
	}
	if fault, ok := f.Err.(*mpi.FaultError); ok {
		return fmt.Errorf("at %s: %w", showTime(f.Time), fault)
	}
	where := ""
	if c := &r.ranks[f.Rank].current; c.active {
		where = fmt.Sprintf(", in %s at %s", c.Call, r.sites.at(c.site))
	}
	return fmt.Errorf("rank %d failed at %s%s: %w", f.Rank, showTime(f.Time), where, f.Err)
}

func (r *run) disagreement(m *mpi.MismatchError) error {
	a, b := m.A, m.B
	if b.Rank < a.Rank {
		a, b = b, a
	}
	what, rule := "its algorithm", "every rank of a communicator must call the same collectives in the same order, with the same root, sizes and arguments"
	switch {
	case a.Label != b.Label:
		what = "which one it is"
	case a.Root != b.Root:
		what = "its root"
	case a.Size != b.Size || a.SizesDigest != b.SizesDigest:
		if what = "its size"; a.Kind == coll.Gatherv || a.Kind == coll.Scatterv {
			rule = "a rank's own size must be the one in the root's list; an algorithm that passes blocks on, such as binomial, needs the list on every rank"
		}
	case a.Terms != b.Terms:
		what = "its arguments"
	case a.Type != b.Type:
		what = "its type"
	}
	return fmt.Errorf("ranks %d and %d disagree on collective number %d of %s: on %s\n  %s\n  %s\n%s",
		a.Rank, b.Rank, m.Index+1, m.Group.Name, what, r.describeCaller(a), r.describeCaller(b), rule)
}

func (r *run) describeCaller(c mpi.Caller) string {
	var args []string
	switch {
	case c.Internal || c.Kind == coll.Barrier || c.Kind == coll.Alltoallv || c.Kind == coll.Alltoallw:
	case c.SizesDigest != 0:
		args = append(args, fmt.Sprintf("[%d, ...]", c.Size))
	default:
		args = append(args, fmt.Sprint(c.Size))
	}
	if c.Kind.Rooted() {
		args = append(args, fmt.Sprintf("root = %d", c.Root))
	}
	if c.Kind.Reduces() && !c.Internal && c.Type != coll.DefaultType(c.Kind, c.Size) {
		args = append(args, fmt.Sprintf("type = %q", c.Type))
	}
	if c.Terms != "" {
		args = append(args, c.Terms)
	}
	if c.Method.Algorithm != "" && !Call(c.Label).AmongNeighbors() {
		args = append(args, fmt.Sprintf("algorithm = %q", c.Method.Algorithm))
	}
	if c.Method.Segment != 0 {
		args = append(args, fmt.Sprint("segment = ", c.Method.Segment))
	}
	if c.Method.Fanout != 0 {
		args = append(args, fmt.Sprint("fanout = ", c.Method.Fanout))
	}
	return fmt.Sprintf("rank %d calls %s(%s) at %s", c.Rank, Call(c.Label), strings.Join(args, ", "), r.sites.at(c.Site))
}

// checkEnd says what is wrong, if anything, once nothing is left to happen.
func (r *run) checkEnd() error {
	if r.cluster.Overran() {
		return fmt.Errorf("the run passed the end of the simulated clock, %.0f s (46 days)\n%s\ncheck the units: times are seconds, so 5 µs is 5 * us",
			sim.End.Seconds(), r.whereabouts())
	}
	if r.job.Partial {
		for i := range r.ranks {
			if !r.ranks[i].finished {
				r.ranks[i].endCall()
				r.ranks[i].finish()
			}
		}
		return nil
	}
	if r.world.Finished() < len(r.ranks) {
		return r.deadlock("")
	}
	if unjoined := r.world.Unjoined(); len(unjoined) > 0 && !r.world.Disrupted() {
		u := unjoined[0]
		r.stoppedAt = r.lastActivity()
		return fmt.Errorf("ranks disagree on collective number %d of %s: %s, but rank %d finished without calling it",
			u.Index+1, u.Group.Name, r.describeCaller(u.First), r.absentFrom(u.Group, u.Index))
	}
	if r.gpus != nil {
		return r.checkKernelsMatched()
	}
	return nil
}

// absentFrom is the first rank of a group that has not started one of its collectives, or -1.
func (r *run) absentFrom(group *mpi.Group, index uint32) int32 {
	for member := range group.Size {
		if world := group.WorldRank(member); !r.ranks[world].hasStarted(group, index) {
			return world
		}
	}
	return -1
}

func (r *rank) hasStarted(group *mpi.Group, collective uint32) bool {
	comm := r.findComm(group.Is)
	return comm != nil && comm.Started() > collective
}

func (r *rank) findComm(accept func(*mpi.Group) bool) *mpi.Comm {
	if accept(r.world.Group) {
		return &r.world
	}
	for _, comm := range r.extras().comms {
		if accept(comm.Group) {
			return comm
		}
	}
	return nil
}

func (r *run) interrupted(cause error) error {
	return fmt.Errorf("%w\nat %s of simulated time:\n%s", cause, showTime(r.cluster.Horizon()), r.whereabouts())
}

// reachesUntil reports whether all that was to happen by Job.Until has. If the job would go on, it is stopped there.
func (r *run) reachesUntil() bool {
	if r.job.Until == 0 {
		return false
	}
	next := r.cluster.NextWindow()
	if next <= r.job.Until || r.world.Finished() == len(r.ranks) {
		return false
	}
	if next != sim.Never || r.world.Failure() != nil || slices.ContainsFunc(r.shards, func(s *shardState) bool { return s.pastUntil }) {
		r.stoppedAt = r.job.Until
	}
	return true
}

// lastActivity is when a run that cannot go on came to rest. Spinning does not count.
func (r *run) lastActivity() (last sim.Time) {
	for i := range r.ranks {
		rank := &r.ranks[i]
		last = max(last, rank.lastWork())
		for _, m := range rank.process.Unreceived() {
			last = max(last, m.Arrived)
		}
		for _, request := range rank.pending() {
			if request.Kind == mpi.RecvRequest && !request.Matched() {
				last = max(last, request.DoneAt()) // when it was queued
			}
		}
	}
	return min(last, cmp.Or(r.job.Until, sim.Never))
}

// lastWork is when the rank's host or its GPU last did anything but spin.
func (r *rank) lastWork() (last sim.Time) {
	if !r.process.Activity().Spinning {
		last = r.process.CPU().Clock()
	}
	if r.extra != nil && r.extra.gpu != nil {
		last = max(last, r.extra.gpu.LastChange())
	}
	return last
}

// cutShort closes the books of the ranks that had not finished when the run stopped.
func (r *run) cutShort() {
	r.blameUnfinishedWaits()
	for i := range r.ranks {
		rank := &r.ranks[i]
		if rank.finished {
			continue
		}
		cpu, c := rank.process.CPU(), &rank.current
		before := cpu.Times
		if before.Compute = 0; c.active {
			before.Compute, before.Wait = c.computed, c.waited
		}
		cpu.CutAt(r.stoppedAt, before, rank.process.Activity().Site)
		if g := rank.extras().gpu; g != nil {
			g.CutAt(r.stoppedAt)
		}
		c.start = min(c.start, r.stoppedAt)
		rank.endCall()
		rank.end()
		rank.extras().cutShort = true
	}
}
