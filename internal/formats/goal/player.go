package goal

import (
	"math"
	"path/filepath"
	"slices"

	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
	"commlab/runtime"
)

// Ranks is the size of the job.
func (s *Schedule) Ranks() int { return len(s.ranks) }

// Programs gives the ranks' programs for one run. computeScale multiplies each calc.
func (s *Schedule) Programs(platform *runtime.Platform, computeScale float64) func(rank int) runtime.Program {
	// Statistics are kept for each site, so in a large file the lines are not told apart.
	const mostSites = 100_000
	options := playing{file: filepath.Base(s.path), byLine: s.operations <= mostSites, scale: computeScale}
	options.registers = platform.MPI.RegisterOverhead > 0 || platform.MPI.RegisterPageOverhead > 0
	return options.programs(s.ranks)
}

// playing is how the graphs of one run are played.
type playing struct {
	file      string
	byLine    bool
	scale     float64
	registers bool // the machine registers memory, so buffers matter
}

func (options *playing) newPlayer(g *graph) *player {
	return &player{
		graph: g, playing: options, cpuStates: make([]cpuState, g.cpus),
		waitsFor: slices.Clone(g.needs), unstarted: slices.Clone(g.needs), ready: slices.Clone(g.free),
	}
}

// player starts each operation of a graph when its dependencies allow, as a
// non-blocking call. When none is ready, it waits until one can be.
type player struct {
	*graph
	*playing
	site observe.Site // of the file as a whole

	waitsFor        []int32 // each operation's unmet dependencies
	unstarted       []int32 // of those, the ones on operations that have not started
	ready, starting []int32
	blocking        []int32 // scratch
	watched         []int32 // the slots of started operations whose end others wait for
	nodeOf          []int32 // by slot; unwatched once it has ended
	unneeded        []int32 // the slots of the other started operations
	asked           bool

	cpuStates []cpuState // empty for one CPU, on which a calc is a blocking call
	details   map[mpi.Posting]*runtime.Detail
}

// cpuState is what one of several CPUs is doing.
type cpuState struct {
	computing bool
	queued    []int32 // ready, but for the CPU
}

const unwatched = -1

// Fill implements runtime.Program.
func (p *player) Fill(s *runtime.Stream) bool {
	s.ForgetStatuses()
	if p.site == 0 {
		p.site = s.Site(runtime.Position{Path: p.file})
		if p.cpus > 0 {
			s.UseCPUs(p.cpus)
		}
	}
	if p.asked {
		p.ended(s, s.Completed())
	}
	for !s.Full() {
		switch {
		case len(p.ready) > 0:
			p.startReady(s)
		case len(p.watched) > 0:
			if p.asked = p.awaitNext(s); p.asked {
				return true
			}
		default:
			if len(p.unneeded) > 0 {
				p.await(s, runtime.Waitall, p.unneeded)
			}
			return false
		}
	}
	return true
}

// awaitNext waits for the started operations that hold others back, and reports
// whether only the simulation can tell which of them end first.
func (p *player) awaitNext(s *runtime.Stream) (asks bool) {
	p.blocking = p.blocking[:0]
	fewest := int32(math.MaxInt32) // ends that would make some operation ready
	for _, slot := range p.watched {
		// A calc holds back its CPU, so with several any end may matter.
		blocks := p.cpus > 0
		if blocks {
			fewest = 1
		}
		for _, e := range p.edgesFrom(p.nodeOf[slot]) {
			if !e.onStart && p.unstarted[e.to] == 0 {
				blocks, fewest = true, min(fewest, p.waitsFor[e.to])
			}
		}
		if blocks {
			p.blocking = append(p.blocking, slot)
		}
	}
	// Taking them one at a time would make a large fan-in quadratic.
	const many = 64
	switch n := len(p.blocking); {
	case int(fewest) == n:
		p.await(s, runtime.Waitall, p.blocking)
		p.ended(s, p.blocking)
		return false
	case n > many:
		p.await(s, runtime.Waitsome, p.blocking)
	default:
		p.await(s, runtime.Waitany, p.blocking)
	}
	return true
}

func (p *player) await(s *runtime.Stream, call runtime.Call, slots []int32) {
	if call == runtime.Waitall && len(slots) == 1 {
		call = runtime.Wait
	}
	s.Add(&runtime.Op{Call: call, Site: p.site, Slots: slots})
}

// startReady posts the messages first, so that they travel during the computations.
func (p *player) startReady(s *runtime.Stream) {
	p.starting = p.starting[:0]
	for _, calcs := range [...]bool{false, true} {
		for _, i := range p.ready {
			if (p.nodes[i].kind == calc) == calcs {
				p.starting = append(p.starting, i)
			}
		}
	}
	p.ready = p.ready[:0]
	for at, i := range p.starting {
		if p.cpus > 0 {
			cpu := &p.cpuStates[p.nodes[i].cpu]
			cpu.queued = append(cpu.queued, i)
			p.startQueued(s, cpu)
			continue
		}
		p.release(i, true)
		// Messages that are ready together go in one MPI call, which also waits if that is all there is to do next.
		batched := len(p.ready) == 0
		if next := at + 1; next < len(p.starting) {
			batched = p.nodes[p.starting[next]].kind != calc
		}
		p.start(s, i, batched)
	}
}

func (p *player) startQueued(s *runtime.Stream, cpu *cpuState) {
	for !cpu.computing && len(cpu.queued) > 0 {
		i := cpu.queued[0]
		cpu.queued, cpu.computing = cpu.queued[1:], p.nodes[i].kind == calc
		p.release(i, true)
		p.start(s, i, true)
	}
}

func (p *player) start(s *runtime.Stream, i int32, batched bool) {
	n := &p.nodes[i]
	op := runtime.Op{Site: p.site}
	if p.byLine {
		op.Site = s.Site(runtime.Position{Path: p.file, Line: p.line + int(n.line)})
	}
	switch n.kind {
	case send:
		op.Call, op.Peer, op.Tag, op.Size, op.Buffer = runtime.Isend, p.peers[i], p.tags[i], p.amounts[i], p.memoryOf(i)
		if n.sync {
			op.Call = runtime.Issend
		}
	case recv:
		op.Call, op.Source, op.RecvTag, op.Into = runtime.Irecv, p.peers[i], p.tags[i], p.memoryOf(i)
	case calc:
		op.Call, op.Duration = runtime.Compute, sim.Nanosecond.Times(float64(p.amounts[i])*p.scale)
		if p.cpus == 0 {
			if n.poll && op.Duration == 0 {
				op.Call = runtime.Testall // of no requests
			}
			s.Add(&op)
			p.release(i, false)
			return
		}
	}
	posting := mpi.Posting{CPU: n.cpu, NIC: n.nic, Batched: batched, Role: n.role}
	if n.workingSet > 0 {
		posting.WorkingSet = 1 << n.workingSet
	}
	op.Slot, op.Detail = s.NewRequest(), p.detail(posting)
	s.Add(&op)
	if !n.awaited && n.kind != calc {
		p.unneeded = append(p.unneeded, op.Slot)
		return
	}
	for len(p.nodeOf) <= int(op.Slot) {
		p.nodeOf = append(p.nodeOf, unwatched)
	}
	p.watched, p.nodeOf[op.Slot] = append(p.watched, op.Slot), i
}

// commonest is the detail of nearly every message, which spares most ranks a map.
var commonest = &runtime.Detail{Posting: mpi.Posting{Batched: true}}

func (p *player) detail(posting mpi.Posting) *runtime.Detail {
	switch posting {
	case mpi.Posting{}:
		return nil
	case commonest.Posting:
		return commonest
	}
	if p.details == nil {
		p.details = map[mpi.Posting]*runtime.Detail{}
	}
	if p.details[posting] == nil {
		p.details[posting] = &runtime.Detail{Posting: posting}
	}
	return p.details[posting]
}

// memoryOf numbers a message's buffer for the registration cache. Unless its
// label names one, each peer has one to send from and one to receive into.
func (p *player) memoryOf(i int32) int32 {
	switch n := &p.nodes[i]; {
	case !p.registers:
		return 0
	case n.buffer != 0:
		return -n.buffer
	default:
		return math.MinInt32 + 2*(p.peers[i]-wildcard) + int32(n.kind)
	}
}

// release meets the dependencies on an operation's start, or those on its end.
func (p *player) release(i int32, onStart bool) {
	for _, e := range p.edgesFrom(i) {
		if onStart {
			p.unstarted[e.to]--
		}
		if e.onStart != onStart {
			continue
		}
		if p.waitsFor[e.to]--; p.waitsFor[e.to] == 0 {
			p.ready = append(p.ready, e.to)
		}
	}
}

func (p *player) ended(s *runtime.Stream, slots []int32) {
	p.asked = false
	for _, slot := range slots {
		i := p.nodeOf[slot]
		if n := &p.nodes[i]; n.kind == calc {
			p.cpuStates[n.cpu].computing = false
		}
		p.release(i, false)
		p.nodeOf[slot] = unwatched
		s.Release(slot)
	}
	p.watched = slices.DeleteFunc(p.watched, func(slot int32) bool { return p.nodeOf[slot] == unwatched })
	for cpu := range p.cpuStates {
		p.startQueued(s, &p.cpuStates[cpu])
	}
}
