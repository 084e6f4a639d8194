package findings

import (
	"fmt"

	"commlab/internal/observe"
	"commlab/internal/sim"
)

// work is what all ranks computed at one site.
type work struct {
	total    float64
	count    int
	critical sim.Time // on the critical path
	beyond   float64  // the part of that by which those computes were longer than the site's mean
}

// findImbalance charges the compute on the critical path that is more than the mean rank's, to the lines
// that have more of it there than the mean rank does. The ranks that wait for them may be anywhere.
func (q *inquiry) findImbalance() {
	ranks, bySite, sites := q.livingRanks(), map[observe.Site]*work{}, []observe.Site(nil)
	var mean float64
	var slowest int32
	own := func(rank int32) sim.Time { return q.res.Ranks[rank].Compute + q.res.Ranks[rank].IO }
	// A span is longer than its compute by the noise and the interrupts within it.
	purity := func(rank int32) float64 { return float64(own(rank)) / float64(max(q.computedBy(rank, sim.End), 1)) }
	for rank := range int32(len(q.computes)) {
		if mean += float64(own(rank)) / ranks; own(rank) > own(slowest) {
			slowest = rank
		}
		pure := purity(rank)
		for _, c := range q.computes[rank] {
			if bySite[c.Site] == nil {
				bySite[c.Site], sites = new(work), append(sites, c.Site)
			}
			bySite[c.Site].total += pure * float64(c.End-c.Start)
			bySite[c.Site].count++
		}
	}
	for s := range q.steps(observe.CauseCompute, observe.CauseIO, observe.CauseProgress) {
		for c, time := range q.computesBetween(s.Rank, s.start, s.End) {
			if w := bySite[c.Site]; time > 0 {
				w.critical += time
				w.beyond += float64(time) * (1 - w.total/float64(w.count)/float64(c.End-c.Start))
			}
		}
	}
	excess, uneven, positive := -mean, 0.0, 0.0
	for _, site := range sites {
		w := bySite[site]
		excess, uneven, positive = excess+float64(w.critical), uneven+w.beyond, positive+max(float64(w.critical)-w.total/ranks, 0)
	}
	// What uneven work does not explain comes of ranks that work in turn, which a delayed transfer may have forced on them.
	static := float64(own(slowest)) - mean
	inTurn := sim.Time(excess - max(static, uneven))
	for _, h := range q.holdUps {
		time := max(min(h.time, inTurn), 0)
		q.blame(h.suspect, time, h.advise)
		inTurn, excess = inTurn-time, excess-float64(time)
	}
	advise := func() string {
		switch {
		case static >= excess/2:
			return fmt.Sprintf("Other ranks wait while this line computes: rank %d computes for %s in all, and the mean rank for %s. Share the work more evenly.",
				slowest, showTime(own(slowest)), showTime(sim.Time(mean)))
		case uneven >= excess/2:
			return "Other ranks wait while this line computes, as its time varies, and each step waits for another slowest rank. Even out the work of each step, or let ranks meet less often."
		}
		return "Other ranks wait while this line computes, as ranks do this work in turn. Let them do it at once, or pass results on in smaller pieces, so that the next rank starts sooner."
	}
	for _, site := range sites {
		if w := bySite[site]; excess > 0 && positive > 0 {
			q.blame(suspect{Imbalance, site}, sim.Time(excess*(float64(w.critical)-w.total/ranks)/positive), advise)
		}
	}
}

// livingRanks counts a rank that died by the share of the run that it saw, as it did less for no fault of the program's.
func (q *inquiry) livingRanks() (count float64) {
	for i := range q.res.Ranks {
		if rank := &q.res.Ranks[i]; rank.Dead && rank.Total() < q.res.Time {
			count += float64(rank.Total()) / float64(q.res.Time)
		} else {
			count++
		}
	}
	return count
}

func (q *inquiry) findNoise() {
	for s := range q.steps(observe.CauseNoise) {
		q.blame(suspect{Noise, s.Site}, s.claimShare(1), func() string {
			return "The operating system's detours lengthen this line, and other ranks wait for whichever is hit. " +
				"Keep a core for the system, as with Slurm's --core-spec, or have all nodes take their detours together."
		})
	}
}
