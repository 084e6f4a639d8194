package hardware

import (
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
)

// CPU is the processor that runs a rank: its host. It has a clock of its own,
// which work moves on at once, so that it may be ahead of the engine's.
type CPU struct {
	clock sim.Time
	observe.Times
	trail      *observe.Trail
	shard      *sim.Shard
	node       *Node
	rank       int32
	nodePlace  int32
	nic        uint8
	cacheShare float32
	noise      *detours // nil for none
	several    *cpuSet  // nil unless the rank has several

	Interrupts nic.Processor // which it takes one at a time
}

// Seat makes cpu the CPU of a rank, whose trail starts at origin. The caller holds it
// beside the rank's other state, as every event needs both.
func (c *Cluster) Seat(rank int32, cpu *CPU, origin *observe.Trail) {
	place := c.nodeOf[rank]
	*cpu = CPU{trail: origin, shard: c.engine.ShardOf(place), node: &c.nodes[place], rank: rank, nodePlace: place, nic: c.seatOf(rank).nic, cacheShare: c.seatOf(rank).cacheShare, noise: c.detoursOf(rank)}
}

// ShardOf numbers the shard that runs a rank.
func (c *Cluster) ShardOf(rank int32) int { return c.engine.ShardOf(c.nodeOf[rank]).Index() }

// Node is the CPU's node.
func (c *CPU) Node() *Node { return c.node }

// NICProcessor is that of the NIC that the rank uses.
func (c *CPU) NICProcessor() *nic.Processor { return c.node.ProcessorOf(c.nic) }

// Now is the engine's time: that of the event that is running.
func (c *CPU) Now() sim.Time { return c.shard.Now() }

// Clock is the time up to which the CPU is accounted for.
func (c *CPU) Clock() sim.Time { return c.clock }

// Stamp is the clock, and the trail that set it.
func (c *CPU) Stamp() observe.Stamp { return observe.Stamp{At: c.clock, Trail: c.trail} }

// Wake schedules an event of the rank's program.
func (c *CPU) Wake(at sim.Time, h sim.Handler) {
	c.shard.Schedule(c.nodePlace, at, sim.NewOrder(sim.FromProgram, c.rank, 0), h)
}

// SkipAhead moves the engine on to the CPU's clock if nothing can happen to the
// node before then, which saves an event. It reports whether it did.
func (c *CPU) SkipAhead() bool { return c.shard.Skip(c.clock) }

// Work keeps the CPU busy. Noise lengthens that.
func (c *CPU) Work(d sim.Time, cause observe.Cause, site observe.Site) {
	start := c.clock
	c.clock = start.Plus(d)
	switch cause {
	case observe.CauseCompute:
		c.Compute += d
	case observe.CauseIO:
		c.IO += d
	default:
		c.Overhead += d
	}
	if c.trail != nil {
		c.trail = c.trail.Extend(cause, c.clock, c.rank, site)
	}
	if c.noise != nil {
		c.delay(c.noise.during(start, d), site)
	}
}

func (c *CPU) delay(d sim.Time, site observe.Site) {
	c.clock = c.clock.Plus(d)
	c.Noise += d
	c.trail = c.trail.Extend(observe.CauseNoise, c.clock, c.rank, site)
}

// CatchUp books the time since the CPU last worked as waiting, and reports whether there
// was any. cause, unless nil, is the trail of what it waited for.
func (c *CPU) CatchUp(cause *observe.Trail, site observe.Site) bool {
	now := c.shard.Now()
	if now <= c.clock {
		return false
	}
	if c.several != nil {
		c.bookSeveral(now)
	}
	c.Wait += now - c.clock
	c.clock = now
	if cause != nil && cause.End <= now {
		c.trail = cause
	}
	if c.trail != nil {
		c.trail = c.trail.Extend(observe.CauseProgress, now, c.rank, site)
	}
	if c.noise != nil {
		c.delay(c.noise.remainder(now), site)
	}
	return true
}

// Stop takes back the time that the CPU was booked for beyond now, when its rank dies.
func (c *CPU) Stop(inLibrary bool) {
	now, uses := c.shard.Now(), []*sim.Time{&c.Compute, &c.Overhead, &c.IO, &c.Noise}
	if inLibrary {
		uses[0], uses[1] = uses[1], uses[0]
	}
	for _, use := range uses {
		excess := min(c.clock-now, *use)
		*use -= excess
		c.clock -= excess
	}
	c.trail = c.trail.CutAt(now)
}

// CutAt ends the CPU's accounts at a time, where a run is stopped. It waits until then, or gives back what
// it had booked beyond: first of its time since it had the Times before, and then of any.
func (c *CPU) CutAt(end sim.Time, before observe.Times, site observe.Site) {
	if c.clock < end {
		c.Wait += end - c.clock
	}
	for _, floor := range []observe.Times{before, {}} {
		floors := []sim.Time{floor.Compute, floor.IO, floor.Wait, floor.Overhead, floor.Noise}
		for i, use := range []*sim.Time{&c.Compute, &c.IO, &c.Wait, &c.Overhead, &c.Noise} {
			*use -= max(min(c.Total()-end, *use-floors[i]), 0)
		}
	}
	c.clock, c.trail = end, c.trail.CutAt(end).Extend(observe.CauseProgress, end, c.rank, site)
}
