package comm

// When every pass of a rank's loop would add the same operations, the loop is folded: the script runs
// one pass, and the runtime repeats it (see package fold). Calling a builtin prevents that, unless it
// was declared as folding, which promises that the same arguments have the same effect. Even a folding
// builtin prevents it by waiting for the simulation, or by sharing a value with other ranks. One whose
// effect depends on the rank must also call abandonTrial; see sharing.go.

// vary notes that the next pass of the script's loops may differ from this one.
func (r *scriptRank) vary() {
	r.variations++
	r.abandonTrial()
}

// Vary implements fold.Folder.
func (w *worker) Vary() { w.rank.vary() }

// Vary prevents folding when an attribute is read. A frozen communicator no longer changes, and may be
// in another rank's hands, so it is left alone.
func (v *commValue) Vary() {
	if !v.frozen {
		v.rank.vary()
	}
}

func (s *statusValue) Vary() {
	if (s.more == nil || s.more.status == nil) && !s.rank.ended {
		s.rank.vary()
	}
}

func (q *requestValue) Vary() { (*statusValue)(q).Vary() }

// A collectiveCount is how many collectives a loop's pass called on one communicator. When the loop is
// folded, the communicator's count must advance by as many for each further pass.
type collectiveCount struct {
	comm  *commValue
	calls int
}

// countCollective numbers a call of a collective, as all of the communicator's ranks do.
func (v *commValue) countCollective() {
	v.collectives++
	r := v.rank
	if last := len(r.collectiveCounts) - 1; r.openPasses > 0 && last >= r.countsBeforePass && r.collectiveCounts[last].comm == v {
		r.collectiveCounts[last].calls++
	} else if r.openPasses > 0 {
		r.collectiveCounts = append(r.collectiveCounts, collectiveCount{v, 1})
	}
}

// BeginPass implements fold.Folder.
func (w *worker) BeginPass() func(further int) bool {
	r := w.rank
	if r.ended {
		return nil
	}
	from, variations, communications, first := r.stream.Mark(), r.variations, r.communications, len(r.collectiveCounts)
	r.openPasses, r.countsBeforePass = r.openPasses+1, first
	return func(further int) bool {
		// A pass that does not communicate is left to the limit on steps.
		folded := further > 0 && r.variations == variations && r.communications > communications && r.stream.Repeat(from, further)
		for i := first; folded && i < len(r.collectiveCounts); i++ {
			t := &r.collectiveCounts[i]
			t.comm.collectives += further * t.calls
			t.calls *= further + 1
		}
		if r.openPasses--; r.openPasses == 0 {
			r.collectiveCounts = r.collectiveCounts[:0]
		}
		return folded
	}
}

// State implements fold.Stateful. A persistent request that is still active links one pass to the
// next, so it prevents folding.
func (q *requestValue) State() (int, bool) {
	if q.active {
		return 1, q.more == nil || q.more.persistent == nil
	}
	return 0, true
}
