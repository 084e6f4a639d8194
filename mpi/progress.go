package mpi

import (
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// agent is a processor that does the library's work.
type agent uint8

const (
	byHost agent = iota // inside an MPI call
	byInterrupt
	byCoprocessor
	byNIC
	byThread
	numAgents
)

var agentOf = [...]agent{
	ProgressNIC: byNIC, ProgressLibrary: byHost, ProgressInterrupt: byInterrupt, ProgressCoprocessor: byCoprocessor, ProgressThread: byThread,
}

// stamp is short for what nearly every function here passes on.
type stamp = observe.Stamp

// handler is who matches and answers a kind of traffic.
func (c *Config) handler(t traits) agent {
	a := agentOf[c.Progress]
	if a == byNIC && t.path != hardware.Network {
		a = byHost // the NIC never sees it
	}
	switch {
	case !t.is(offloaded):
		return a
	case c.Collectives == OnNIC:
		return byNIC
	case a == byHost:
		return byInterrupt
	}
	return a
}

// answerer is who takes the steps of a rendezvous.
func (c *Config) answerer(t traits) agent {
	if c.RendezvousInLibrary && !t.is(offloaded) {
		return byHost
	}
	return c.handler(t)
}

// matcher is the handler of a message that reaches this rank, which may have given up matching on its NIC.
func (p *Process) matcher(t traits) agent {
	if p.matching.inSoftware && !t.is(offloaded) {
		return byHost
	}
	return p.world.config.handler(t)
}

// searcher is who searches the unexpected queue for an agent that posts or probes.
func (p *Process) searcher(t traits, poster agent) agent {
	if a := p.matcher(t); a == byNIC || a == byCoprocessor {
		return a
	}
	return poster
}

// work has an agent do something for a request, which may be nil, no sooner
// than from. It returns when that is done.
func (p *Process) work(a agent, from stamp, cost sim.Time, cause observe.Cause, r *Request) stamp {
	if a == byHost {
		p.spend(cost, cause, r)
		return p.cpu.Stamp()
	}
	if cost == 0 {
		return from
	}
	return p.workElsewhere(a, from, cost, cause, r)
}

func (p *Process) workElsewhere(a agent, from stamp, cost sim.Time, cause observe.Cause, r *Request) stamp {
	var start, end sim.Time
	queueing := observe.CauseOverhead // a CPU is busy with that of other messages
	switch node := p.cpu.Node(); {
	case a == byNIC:
		queueing = observe.CauseNICQueue
		start, end = p.cpu.NICProcessor().Do(from.At, cost)
	case a == byCoprocessor:
		start, end = node.Coprocessor.Do(from.At, cost)
	case a == byThread && p.hasSpareCore:
		start, end = p.cpu.Interrupts.Do(from.At, cost)
	default:
		host := p
		if a == byInterrupt && p.world.config.InterruptFirstCPU && p.rank != node.FirstRank {
			host, r = &p.world.processes[node.FirstRank], nil
		}
		// An interrupt, or a thread on the same core, takes time from whatever the host is doing.
		start, end = host.cpu.Interrupts.Do(from.At, cost)
		host.cpu.CatchUp(from.Trail, host.call.site)
		host.spend(cost, cause, r)
	}
	site := p.call.site
	if r != nil {
		site = r.Site
	}
	return stamp{At: end, Trail: from.Trail.Extend(queueing, start, p.rank, site).Extend(cause, end, p.rank, site)}
}

// intake is what it costs an agent of a process to take in a packet.
func (c *Config) intake(p *Process, a agent, path hardware.Path) sim.Time {
	cost := c.paths[path].packet[a]
	// A thread with a core of its own spins. Inside a call, the rank does the thread's work.
	if a == byThread && !p.hasSpareCore && !p.call.active {
		cost += c.WakeOverhead
	}
	return cost
}

// seatThreads gives the cores that ranks leave free to progress threads, the lowest ranks first.
func (w *World) seatThreads() {
	taken := map[*hardware.Node]int{}
	for i := range w.processes {
		p := &w.processes[i]
		node := p.cpu.Node()
		taken[node]++
		p.hasSpareCore = int(node.Ranks)*max(w.job.CoresPerRank, 1)+taken[node] <= w.cluster.Shape().CoresPerNode
	}
}

// spend keeps the host busy, on behalf of a request if r is not nil.
func (p *Process) spend(d sim.Time, cause observe.Cause, r *Request) {
	if d > 0 {
		p.spendSome(d, cause, r)
	}
}

func (p *Process) spendSome(d sim.Time, cause observe.Cause, r *Request) {
	if r != nil {
		r.charge(&p.call, d)
	}
	p.cpu.Work(d, cause, p.call.site)
}

// pollOnce is what every MPI call does. It reports whether the library has
// anything of its own to move along, and so has paid for a poll.
func (p *Process) pollOnce() bool {
	c, scanned := &p.world.config, p.outstanding
	p.call.drain = true
	switch {
	case c.Progress == ProgressLibrary || p.matching.inSoftware:
	case c.RendezvousInLibrary && !c.LongEager && (p.longSends > 0 || p.inbox.first != nil):
	case c.Progress == ProgressNIC && p.sharesNode:
		scanned -= p.remote
	default:
		return false
	}
	p.spend(c.PollOverhead+c.ScanOverhead*sim.Time(scanned), observe.CauseOverhead, p.call.posting)
	return true
}

// stage is the next step for a message in an inbox.
type stage uint8

const (
	toMatch stage = iota
	toAnswer
	toPut
	toCopy
	toServe // it stands for a one-sided packet
)

// readInbox takes in everything that has arrived.
func (p *Process) readInbox() {
	for p.inbox.first != nil && !p.stopped {
		m := p.inbox.pop()
		switch m.stage {
		case toMatch:
			p.matchArrival(m, byHost)
		case toAnswer:
			m.long.answerSoon(byHost, p.stalledSince(m, m.long.matched))
		case toPut:
			m.long.sendData(byHost, p.stalledSince(m, m.long.replied))
		case toCopy:
			m.long.copyOut(byHost, p.cpu.Stamp())
			m.long.received()
		case toServe:
			WindowHost{p}.serveVisitor(m)
		}
	}
}

// leaveForPoll puts a message in the inbox, to be taken further inside an MPI call.
func (p *Process) leaveForPoll(m *message, next stage, cause *observe.Trail) {
	m.stage = next
	p.inbox.push(m)
	p.resume(cause)
}

// stalledSince notes how long a message that was ready waited for the host to
// call MPI. If it did wait, the host's next work follows from that wait.
func (p *Process) stalledSince(m *message, ready stamp) stamp {
	if ready.At < p.call.start {
		m.stalled += p.call.start - ready.At
		return stamp{At: p.cpu.Clock(), Trail: ready.Trail.Extend(observe.CauseProgress, p.call.start, p.rank, p.call.site)}
	}
	return p.cpu.Stamp()
}
