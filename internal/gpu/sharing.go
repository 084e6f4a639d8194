package gpu

import (
	"slices"

	"commlab/internal/observe"
	"commlab/internal/sim"
)

// sharing divides a GPU between its kernels. Each channel of a communicating kernel holds one
// multiprocessor from the kernel's start to its end, even while it only waits. Compute gets the rest.
type sharing struct {
	computing []*Kernel
	channels  int
	use       observe.GPUUse
	covered   sim.Time // so far, by compute on the GPU or on the host
	hostUntil sim.Time // the end of the host's latest compute
	accounted sim.Time
	// The latest stretch in which some kernel computed without a break.
	computedFrom, computedUntil sim.Time
}

// speed is that of compute, relative to a GPU that does nothing else.
func (d *Device) speed() float64 {
	all := d.world.cluster.GPUs().Multiprocessors
	if all == 0 {
		return 1
	}
	return float64(max(all-d.channels, 1)) / float64(all)
}

// account books the time since the kernels last changed.
func (d *Device) account() { d.accountUntil(d.cpu.Now()) }

func (d *Device) accountUntil(now sim.Time) {
	now = max(now, d.accounted) // between windows, the clock is that of the last one's start
	elapsed := now - d.accounted
	covered := min(max(d.hostUntil-d.accounted, 0), elapsed)
	if len(d.computing) > 0 {
		if d.computedUntil < d.accounted {
			d.computedFrom = d.accounted
		}
		d.computedUntil = now
		done := elapsed.Times(d.speed())
		for _, k := range d.computing {
			k.left = max(k.left-done, 0)
		}
		covered, d.use.Compute, d.use.Stolen = elapsed, d.use.Compute+elapsed, d.use.Stolen+elapsed-done
	}
	if d.channels > 0 {
		d.use.Communication, d.use.Exposed = d.use.Communication+elapsed, d.use.Exposed+elapsed-covered
	}
	d.covered, d.accounted = d.covered+covered, now
}

// Use is where the GPU's time has gone up to now.
func (d *Device) Use() observe.GPUUse {
	d.account()
	return d.use
}

// LastChange is when a kernel last began or ended.
func (d *Device) LastChange() sim.Time { return d.accounted }

// ComputedBetween is how much of a time up to now lies in the GPU's latest stretch of compute.
func (d *Device) ComputedBetween(from, to sim.Time) sim.Time {
	d.account()
	return max(min(to, d.computedUntil)-max(from, d.computedFrom), 0)
}

// CutAt closes the books of a run that stops at a time, with kernels still running.
func (d *Device) CutAt(end sim.Time) {
	d.accountUntil(end)
	for _, s := range d.streams {
		if s.isRunning && s.first.started.At < end {
			d.report(s.first, end)
			if k := s.first; k.Work != Compute {
				d.use.Late = min(d.use.Late+max(k.exchange.peersBegan(end)-k.started.At, 0), d.use.Exposed)
			}
		}
	}
}

// HostComputes tells that the host computes from now up to its clock, which hides communication as well as a kernel does.
func (d *Device) HostComputes() {
	d.account()
	d.hostUntil = d.cpu.Clock()
}

// holdChannels gives communication so many more multiprocessors, or fewer.
func (d *Device) holdChannels(change int) {
	d.account()
	d.channels += change
	if d.world.cluster.GPUs().Multiprocessors > 0 {
		for _, k := range d.computing {
			d.planEnd(k)
		}
	}
}

func (d *Device) startCompute(k *Kernel) {
	d.account()
	k.left, d.computing = k.Duration, append(d.computing, k)
	d.planEnd(k)
}

func (d *Device) planEnd(k *Kernel) {
	k.end = d.cpu.Now().Plus(k.left.Times(1 / d.speed()))
	d.cpu.Node().At(k.end, (*computeEnd)(k))
}

// computeEnd is the event of a computation's end. It is stale if the kernel's speed has changed since.
type computeEnd Kernel

func (e *computeEnd) Fire() {
	k, d := (*Kernel)(e), e.device
	if d == nil || d.cpu.Now() != k.end {
		return
	}
	d.account()
	d.computing = slices.DeleteFunc(d.computing, func(other *Kernel) bool { return other == k })
	trail := k.started.Trail.Extend(observe.CauseGPUCompute, min(k.started.At.Plus(k.Duration), k.end), d.rank, k.Site)
	d.finish(k, observe.Stamp{At: k.end, Trail: trail.Extend(observe.CauseGPUSharing, k.end, d.rank, k.Site)})
}
