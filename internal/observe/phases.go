package observe

import (
	"hash/maphash"

	"commlab/internal/sim"
)

// Phase is one rank's part in a named phase, over all the times that it entered it.
type Phase struct {
	Name        string
	First, Time sim.Time // when it was first entered, and how long it lasted
	Queues      Queues
}

// A phaseClock may have a phase for each step of a long run, on every rank. So it leaves the
// collector little to follow: phases are made in batches, and their index holds no pointers.
type phaseClock struct {
	all     []*Phase
	spare   []Phase
	byHash  map[uint64]int32 // of the name, once they are too many to look through
	current *Phase           // nil outside any
	since   sim.Time
}

var phaseSeed = maphash.MakeSeed()

func (c *phaseClock) find(name string) *Phase {
	if c.byHash != nil {
		if i, ok := c.byHash[maphash.String(phaseSeed, name)]; !ok {
			return nil
		} else if c.all[i].Name == name {
			return c.all[i]
		}
	}
	for _, phase := range c.all {
		if phase.Name == name {
			return phase
		}
	}
	return nil
}

func (c *phaseClock) add(name string, now sim.Time) *Phase {
	const longestScan, largestBatch = 8, 256
	if len(c.spare) == 0 {
		c.spare = make([]Phase, min(1+len(c.all)/8, largestBatch))
	}
	phase := &c.spare[0]
	phase.Name, phase.First, c.spare, c.all = name, now, c.spare[1:], append(c.all, phase)
	unindexed := len(c.all) - 1
	if len(c.all) == longestScan+1 {
		c.byHash, unindexed = map[uint64]int32{}, 0
	}
	for i := unindexed; c.byHash != nil && i < len(c.all); i++ {
		c.byHash[maphash.String(phaseSeed, c.all[i].Name)] = int32(i)
	}
	return phase
}

// EnterPhase ends the current phase, and directs statistics to another, which starts with the queues as they are.
func (o *Observer) EnterPhase(name string, now sim.Time) {
	o.LeavePhase(now)
	if o.phases == nil {
		o.phases = new(phaseClock)
	}
	c := o.phases
	if c.current, c.since = c.find(name), now; c.current == nil {
		c.current = c.add(name, now)
	}
	o.queues = &c.current.Queues
	for t := range NumTraffics {
		o.markLength(PostedQueue, t)
		o.markLength(UnexpectedQueue, t)
		o.markBytes(t)
	}
}

// LeavePhase stops the clock of the current phase, if there is one.
func (o *Observer) LeavePhase(now sim.Time) {
	if c := o.phases; c != nil && c.current != nil {
		c.current.Time += now - c.since
		c.current = nil
	}
}

func (o *Observer) phaseName() string {
	if o.phases == nil || o.phases.current == nil {
		return ""
	}
	return o.phases.current.Name
}
