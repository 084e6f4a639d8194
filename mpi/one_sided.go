package mpi

import (
	"cmp"

	"commlab/coll"
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/nic"
)

// WindowHost is what package rma, which has windows, epochs and locks, needs of a
// process: requests, the cost of sending, and somebody to serve what arrives.
type WindowHost struct{ *Process }

// OneSided is a request that package rma completes.
type OneSided struct {
	compound
	group *Group

	Label uint8    // the App's name for the call whose overlap it measures; 0 for none
	Idle  sim.Time // that it takes on the idle machine
	Delays
	Recycler Recycler // unless nil, is told when the request has been reaped
}

// Delays is what held a one-sided operation up, besides its transfer.
type Delays struct {
	Blocked, Until sim.Time // by another rank, as by its lock: for how long, and until when
	Stalled        sim.Time // waiting for the target to call MPI
}

// Recycler takes back the memory of a request.
type Recycler interface{ Recycle() }

// NoSlot is the Slot of a OneSided, until the App takes it for its own.
const NoSlot = -3

// OneSided is what a request of a one-sided kind stands for.
func (r *Request) OneSided() *OneSided { return r.whole.owner.(*OneSided) }

// BeginWindowCall begins a call on a window. Poll follows, once the call has posted what it sends.
func (p WindowHost) BeginWindowCall(site observe.Site) {
	if p.poll != nil {
		p.poll.list.drop()
	}
	p.begin(site)
}

// Poll lets the library make progress in the current call.
func (p WindowHost) Poll() { p.pollOnce() }

// Open readies a request of the current call, about a rank of a window's communicator or about
// ProcNull. It reports false if a fault has broken the window, and has failed the request.
func (p WindowHost) Open(s *OneSided, kind RequestKind, comm *Comm, peer int32, size int64, buffer int32) bool {
	*s = OneSided{compound: compound{Request{whole: &s.compound, Peer: comm.WorldRank(peer), Slot: NoSlot, size: size, buffer: buffer}, s}, group: comm.Group}
	s.envelope.Context = comm.context
	s.init(p.Process, kind, p.call.site)
	if p.Broken(comm.Group) {
		p.faults.fail(&s.Request)
		return false
	}
	return true
}

// Attribute makes s the request that the current call posts, which pays for the call's time.
func (s *OneSided) Attribute(label uint8) {
	p := s.process
	s.Label, p.call.posting = label, &s.Request
	p.observer.Event(observe.ReqActivate, p.call.start, &s.Request)
}

// Ends says whether an access's buffer is on the GPU. The target's memory is taken to be of the same kind.
func (s *OneSided) Ends() hardware.Ends { return s.process.endsOf(s.buffer) }

// Complete ends the request at a time that may be in the future.
func (s *OneSided) Complete(done observe.Stamp) { s.complete(done) }

// Route joins two world ranks, for data of some size.
func (p WindowHost) Route(from, to int32, size int64, ends hardware.Ends) hardware.Route {
	route := p.world.cluster.Route(from, to, 0)
	if route.GPUs = ends; route.Path != hardware.Network {
		route.Hits = p.world.processes[from].cpu.Hits(2 * size)
	}
	return route
}

// IsLong reports whether data travels as a long message's does. What a CPU has copied is there already.
func (p WindowHost) IsLong(size int64, path hardware.Path) bool {
	return size > p.world.config.paths[path].eagerLimit && !p.copiesOn(path)
}

func (p WindowHost) copiesOn(path hardware.Path) bool {
	return path != hardware.Network && p.world.cluster.CPUCopies() > 0
}

// copyCost is the time in which a CPU moves a service's data within a node, where CPUs do that.
func (p WindowHost) copyCost(s *Service) sim.Time {
	size := s.In + s.Out
	if size == 0 || !p.copiesOn(s.Route.Path) || s.Route.GPUs != 0 {
		return 0
	}
	return s.Route.CopyCost(size, size > p.world.config.NodeEagerLimit).Copy
}

func (p WindowHost) postingCost(s *Service) (cost sim.Time) {
	c := &p.world.config
	if s.Route.GPUs != 0 {
		cost = p.world.deviceSendCost(s.In, s.Route.Path, p.IsLong(s.In, s.Route.Path))
	}
	if s.Route.Path == hardware.Network && len(c.AccessOverhead) > 0 {
		return cost.Plus(c.AccessOverhead.Time(s.In))
	}
	return cost.Plus(c.paths[s.Route.Path].send.At(s.In)).Plus(p.copyCost(s))
}

// AccessLatency is how long an access that has been served takes to reach the window's memory.
func (p WindowHost) AccessLatency(path hardware.Path) sim.Time {
	if path != hardware.Network {
		return 0
	}
	return p.world.config.AccessLatency
}

// PayToAsk has the host post the packet that asks for a service, and returns when that may leave.
func (p WindowHost) PayToAsk(s *Service) observe.Stamp {
	return p.work(byHost, stamp{}, p.postingCost(s), observe.CauseOverhead, p.call.posting)
}

// Register readies an access's buffer for the NIC, if the access is long.
// It reports false, and fails the process, if the links cannot take so much.
func (p WindowHost) Register(s *OneSided, path hardware.Path) bool {
	if path != hardware.Network {
		return true
	}
	if s.markRemote(); s.size > p.world.largestMessage {
		p.Fail(p.world.tooLong(s.size))
		return false
	}
	if p.IsLong(s.size, path) {
		p.spend(p.registrationCost(&s.Request, s.size), observe.CauseOverhead, p.call.posting)
	}
	return true
}

// RegisterWindow pins a new window's memory, for as long as the window lives.
func (p WindowHost) RegisterWindow(g *Group, size int64) {
	if cost := p.world.config.pinTime(pages(size)); cost > 0 && size > 0 && !g.onOneNode(p.world) {
		p.spend(cost, observe.CauseOverhead, nil)
	}
}

// Visitor is a one-sided packet that has reached its target.
type Visitor interface {
	nic.Receiver
	// Serve runs when the target gets to it, after it has waited so long for an MPI call.
	Serve(at observe.Stamp, stalled sim.Time)
}

// ServesInLibrary reports whether the host serves its windows: inside MPI calls, or by its progress thread.
func (p WindowHost) ServesInLibrary() bool { return p.world.config.OneSidedInLibrary }

// Admit has a visitor served: at once, or at the next poll. A dead rank serves none, and Admit then reports false.
func (p WindowHost) Admit(v Visitor, trail *observe.Trail) bool {
	switch {
	case p.faults != nil && p.faults.killedBy != nil:
		return false
	case p.ServesInLibrary() && p.world.config.Progress != ProgressThread:
		// It waits in the inbox among the messages, as one with nothing but a receiver.
		m := p.pools.getMessage(true)
		m.packet.Receiver, m.arrived, m.trail, m.stalled = v, p.cpu.Now(), trail, 0
		p.leaveForPoll(m, toServe, trail)
	default:
		v.Serve(stamp{At: p.cpu.Now(), Trail: trail}, 0)
	}
	return true
}

func (p WindowHost) serveVisitor(m *message) {
	at := p.stalledSince(m, stamp{At: m.arrived, Trail: m.trail})
	v, stalled := m.packet.Receiver.(Visitor), m.stalled
	p.pools.putMessage(m, true)
	v.Serve(at, stalled)
}

// Service is the work that a visitor makes for its target.
type Service struct {
	Route    hardware.Route
	In, Out  int64 // bytes that it brings, and that it takes back
	Combined int64 // bytes of the window that it updates atomically
	Type     coll.Type
}

// server is who does a service, and how long that takes. Within a node the origin's CPU does what a NIC would.
func (p WindowHost) server(s *Service) (agent, sim.Time) {
	c := &p.world.config
	a, costs := byHost, &c.paths[s.Route.Path]
	if !c.OneSidedInLibrary && s.Route.Path == hardware.Network {
		a = byNIC
	}
	var cost sim.Time
	if s.Combined > 0 && s.Route.GPUs != 0 {
		cost = p.world.kernelTime(s.Combined)
	} else if s.Combined > 0 {
		cost = c.reduceTime(a, s.Type, s.Combined)
	}
	if c.OneSidedInLibrary {
		// The data has waited in a bounce buffer, or in memory that the two ranks share.
		copying := cmp.Or(p.copyCost(s), sim.AtRate(s.In, c.CopyBandwidth))
		if cost = cost.Plus(costs.recv.At(s.In)).Plus(copying); s.Out > 0 {
			cost = cost.Plus(costs.send.At(s.Out))
		}
	}
	return a, cost.Plus(costs.packet[a])
}

// IdleService is the time that the origin and the target spend on a service, with nothing in their way.
func (p WindowHost) IdleService(s *Service) (posting, serving sim.Time) {
	_, serving = p.server(s)
	return p.postingCost(s), serving
}

// DoService spends a service's time, no sooner than from, and returns when it is over.
func (p WindowHost) DoService(s *Service, from observe.Stamp, site observe.Site) observe.Stamp {
	a, cost := p.server(s)
	end := from.At.Plus(cost)
	switch {
	case a == byNIC:
		return p.work(a, from, cost, observe.CauseOverhead, nil)
	case p.ServesInLibrary() && p.world.config.Progress == ProgressThread:
		c := &p.world.config
		waking := c.intake(p.Process, byThread, s.Route.Path) - c.paths[s.Route.Path].packet[byThread]
		return p.work(byThread, from, cost+waking, observe.CauseOverhead, nil)
	case p.ServesInLibrary():
		p.spend(cost, observe.CauseOverhead, nil)
		end = p.cpu.Clock()
	}
	return stamp{At: end, Trail: from.Trail.Extend(observe.CauseOverhead, end, p.rank, site)}
}

// The rest implements owner, for an operation that has no steps.

func (s *OneSided) counted() bool          { return s.Label != 0 }
func (s *OneSided) broken() bool           { return s.process.Broken(s.group) }
func (s *OneSided) abort()                 {}
func (s *OneSided) advance(stamp)          {}
func (s *OneSided) stepDone(*Request)      {}
func (s *OneSided) reapStep(*Request)      {}
func (s *OneSided) region(*Request) Region { return Region{} }

func (s *OneSided) blame() (peersReady, stalled sim.Time) {
	return min(s.process.call.start.Plus(s.Blocked), s.Until), s.Stalled
}
