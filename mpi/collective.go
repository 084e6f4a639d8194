package mpi

import (
	"cmp"
	"math"

	"commlab/coll"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// Collective describes one rank's call of a collective.
type Collective struct {
	Comm   *Comm
	Call   coll.Call // Rank, Ranks and Layout are filled in
	Method coll.Method
	Label  uint8  // the App's name for the call, which ranks must agree on
	Terms  string // further arguments that they must agree on, as the App words them
	// AwaitEntries keeps the call from completing until every rank has made it, even where no message comes to say so.
	AwaitEntries bool
	Nonblocking  bool
	WorkingSet   int64 // as in Send; 0 leaves it to the Call
	Buffer, Into int32 // as in Send
	Persistent   bool  // it has been set up by InitCollective
	Internal     bool  // makes a communicator: left out of the statistics
}

// MethodName is a coll.Method that can be compared: each rank has its own copy of a user's algorithm.
type MethodName struct {
	Algorithm string
	Segment   int64
	Fanout    int
}

// NameOf names a method.
func NameOf(m coll.Method) MethodName {
	name := MethodName{Segment: m.Segment, Fanout: m.Fanout}
	if m.Algorithm != nil {
		name.Algorithm = m.Algorithm.Name
	}
	return name
}

// Choice says how a collective ran.
type Choice struct {
	Requested, Ran MethodName // a dedicated network stands as an algorithm
	Executor       Executor
	Refusal        Refusal // why the switches left it to the host
}

// collective is a running schedule: a request whose steps are requests too.
type collective struct {
	compound
	// What each step needs comes first.
	agent                       agent
	traits                      traits
	tag                         int32
	pending                     int32 // steps of this round, plus one while it is being posted
	awaitsEntries, scheduleOver bool
	reduce                      sim.Time // to pay when the steps are over, for reducing and unpacking
	busy                        stamp    // when its agent has finished all that it was given
	latestEntry                 sim.Time // of any rank, as far as messages have told this one
	stalled                     sim.Time // waiting for the host to call MPI
	workingSet                  int64
	comm                        *Comm
	switched                    *switchedCall // only while switches have a part in it
	schedule                    coll.Schedule
	call                        coll.Call

	method      coll.Method
	sparse      *sparseCall // only in an alltoallv that skips empty blocks
	nicBytes    int64
	stagedBytes int64 // of its result, which must be copied back to the GPU
}

// Icollective begins a call that starts a collective.
func (p *Process) Icollective(site observe.Site, spec *Collective) (*Request, Choice) {
	w, config := p.world, &p.world.config
	p.begin(site)
	c := p.collective
	if p.collective = nil; c == nil {
		c = new(collective)
	}
	c.Request, c.owner = Request{whole: &c.compound, Peer: AnySource}, c
	c.init(p, CollectiveRequest, site)
	p.call.posting, p.call.inCollective = &c.Request, !spec.Nonblocking

	comm := spec.Comm
	c.comm, c.call, c.method, c.tag = comm, spec.Call, spec.Method, int32(comm.collectives&math.MaxInt32)
	c.call.Rank, c.call.Ranks = int(comm.Rank), int(comm.Size)
	c.agent, c.reduce, c.latestEntry, c.stalled = byHost, 0, p.cpu.Clock(), 0
	if c.traits = (traits{flags: inCollective}); spec.Internal {
		c.traits.flags |= unlisted | uncounted
	}
	c.envelope.Context, c.envelope.Tag, c.size = comm.context+1, c.tag, c.call.Size
	comm.collectives++
	if comm.dense != nil && !c.skipHoles() || p.Broken(comm.Group) {
		p.faults.fail(&c.Request)
		return &c.Request, Choice{}
	}
	c.call.Layout, c.stagedBytes = c.comm.layoutIn(w), 0
	if p.buffers != nil {
		c.placeData(spec)
	}

	if spec.Nonblocking && !spec.Persistent {
		p.spend(config.NonblockingOverhead, observe.CauseOverhead, &c.Request)
	}
	p.observer.Event(observe.ReqActivate, p.call.start, &c.Request)
	if network := (MethodName{Algorithm: string(c.dedicatedNetwork(spec))}); network.Algorithm != "" {
		choice := Choice{Requested: network, Ran: network, Executor: OnNetwork}
		p.spend(config.OffloadOverhead, observe.CauseOverhead, &c.Request)
		c.enter(spec, coll.Method{}, OnNetwork)
		p.pollOnce()
		return &c.Request, choice
	}
	var choice Choice
	if w.switches != nil && !spec.Internal {
		if choice = c.offerToSwitches(spec); choice.Refusal == NotRefused {
			p.pollOnce()
			return &c.Request, choice
		}
	}
	requested, ran, err := c.schedule.Start(&c.call, spec.Method, config.Decision)
	choice.Requested, choice.Ran = NameOf(requested), NameOf(ran)
	if err != nil {
		p.Fail(err)
		return &c.Request, choice
	}
	if p.sharesNode {
		c.workingSet = cmp.Or(spec.WorkingSet, c.call.WorkingSet())
	}
	c.awaitsEntries, c.scheduleOver = spec.AwaitEntries && c.call.Ranks > 1, false
	c.enter(spec, ran, OnHost)
	if ran.Algorithm.Sparse && c.call.Kind.Pairwise() {
		c.enterSparse()
	}
	if !spec.Internal {
		if choice.Executor = c.offload(); choice.Executor == OnNIC && !spec.Persistent {
			p.spend(config.OffloadOverhead, observe.CauseOverhead, &c.Request)
		}
		if c.agent == byHost && spec.Nonblocking && config.Progress == ProgressThread {
			c.agent = byThread
		}
	}
	c.continueAt(p.cpu.Stamp())
	p.pollOnce()
	return &c.Request, choice
}

// InitCollective begins a call that sets up a persistent collective. It pays for building the
// schedule and for handing it to the NIC, which the collective's starts are then spared.
func (p *Process) InitCollective(site observe.Site, spec *Collective) {
	config := &p.world.config
	p.begin(site)
	p.spend(config.NonblockingOverhead, observe.CauseOverhead, nil)
	if comm := spec.Comm; config.Collectives == OnNIC && (comm.Size == 1 || !comm.onOneNode(p.world)) && workingBytes(&spec.Call) <= config.NICBuffer {
		p.spend(config.OffloadOverhead, observe.CauseOverhead, nil)
	}
}

// skipHoles turns the call into one among the living ranks, and reports whether its root is one.
func (c *collective) skipHoles() bool {
	g := c.comm.Group
	c.comm = &Comm{Group: g.dense, Rank: g.denseRanks[c.comm.Rank], collectives: c.comm.collectives}
	c.call.Rank, c.call.Ranks = int(c.comm.Rank), int(g.dense.Size)
	if all := c.call.Sizes; all != nil {
		c.call.Sizes = nil
		for rank, size := range all {
			if !g.IsHole(int32(rank)) {
				c.call.Sizes = append(c.call.Sizes, size)
			}
		}
	}
	if c.call.Kind.Rooted() {
		c.call.Root = int(g.denseRanks[c.call.Root])
	}
	return c.call.Root >= 0
}

// offload hands the schedule to whoever runs it, and says who that is.
func (c *collective) offload() Executor {
	p := c.process
	config, memory := &p.world.config, &p.cpu.Node().Memory
	switch config.Collectives {
	case OnBypass:
		c.agent, c.traits.flags = byInterrupt, c.traits.flags|offloaded
		return OnBypass
	case OnNIC:
		if c.comm.Size > 1 && c.comm.onOneNode(p.world) {
			break // nothing would cross the NIC
		}
		// The NIC matches a collective's messages even where the host runs its schedule.
		c.traits.flags |= offloaded
		need := workingBytes(&c.call)
		if need > config.NICBuffer-memory.Buffers {
			break
		}
		c.agent, c.nicBytes = byNIC, need
		memory.Buffers += need
		memory.Mark(config.NICEntryBytes)
		return OnNIC
	}
	return OnHost
}

// workingBytes is the NIC memory that the call needs: one block, and another to reduce into.
func workingBytes(call *coll.Call) int64 {
	size := call.Size
	for _, s := range call.Sizes {
		size = max(size, s)
	}
	if call.Kind.Reduces() {
		return 2 * size
	}
	return size
}

// continueAt starts the next round once the clock has reached a time.
func (c *collective) continueAt(at stamp) {
	p := c.process
	c.busy = at
	switch {
	case c.agent == byHost && at.At == p.cpu.Now() && p.call.posting == &c.Request:
		c.advance(at)
	case c.agent == byHost:
		c.setTrail(at.Trail)
		p.toHost(&c.Request)
	default:
		p.cpu.Node().At(max(at.At, p.cpu.Now()), c)
	}
}

// Fire starts an offloaded collective's next round.
func (c *collective) Fire() {
	if !c.failed {
		c.advance(stamp{At: c.process.cpu.Now(), Trail: c.busy.Trail})
	}
}

// allEntered ends the wait that AwaitEntries asks for.
func (c *collective) allEntered(latest sim.Time) {
	p := c.process
	if c.awaitsEntries = false; c.scheduleOver {
		c.latestEntry = latest
		now := p.cpu.Now()
		c.complete(observe.Later(c.busy, stamp{At: now, Trail: c.busy.Trail.Extend(observe.CauseLatency, now, p.rank, c.Site)}))
	}
}

// advance posts the next round, or completes the collective.
func (c *collective) advance(at stamp) {
	p := c.process
	if p.world.abandoned.Load() {
		return
	}
	steps, more := c.schedule.Next(p.shard.steps[:0])
	p.shard.steps = steps
	switch {
	case !more && c.switched != nil:
		c.endStage(at)
		return
	case !more:
		c.endSchedule(at)
		return
	case c.switched != nil:
		c.switched.addressSteps(steps)
	}
	c.pending, c.busy = 1, at
	// One such round on each of many ranks can fill the memory within a window.
	const manySteps = 256
	if abandoned := p.world.job.Abandoned; len(steps) > manySteps && abandoned != nil && abandoned() {
		p.world.abandoned.Store(true)
		return
	}
	for i := range steps {
		at = c.post(&steps[i], at)
	}
	c.busy = observe.Later(c.busy, at)
	c.pending--
	if c.pending == 0 {
		c.endRound()
	}
}

// endSchedule completes the collective, unless it still awaits the others' entries.
func (c *collective) endSchedule(at stamp) {
	c.process.cpu.Node().Memory.Buffers -= c.nicBytes
	if c.nicBytes, c.scheduleOver, c.busy = 0, true, at; !c.awaitsEntries {
		c.complete(at)
	}
}

func (c *collective) post(step *coll.Step, at stamp) stamp {
	p := c.process
	if step.Op == coll.Combine && c.traits.gpus != 0 {
		c.reduce = c.reduce.Plus(p.world.kernelTime(step.Bytes))
		return at
	} else if step.Op == coll.Combine {
		c.reduce = c.reduce.Plus(p.world.config.reduceTime(c.agent, c.call.Type, step.Bytes))
		return at
	}
	if step.UnlessEmpty() && c.knownEmpty(step.Peer) {
		return at
	}
	role := RoleOf(c.call.Kind, step)
	t := c.traits.with(role)
	c.pending++
	at = c.prepare(step, role, at)
	if step.Op == coll.Recv {
		r := c.newStep(RecvRequest)
		if step.UnlessEmpty() {
			c.withdrawIfEmpty(r, step.Peer)
		}
		p.postRecv(r, &Recv{Comm: c.comm, Source: int32(step.Peer), Tag: c.tag}, c.envelope.Context, t, c.agent, at)
		if c.agent == byHost {
			return p.cpu.Stamp()
		}
		return at
	}
	r := c.newStep(SendRequest)
	return p.postSend(r, &Send{Comm: c.comm, Dest: int32(step.Peer), Tag: c.tag, Size: step.Bytes, Posting: Posting{WorkingSet: c.workingSet}}, c.envelope.Context, t, c.agent, at)
}

// prepare pays for what a host's CPU does for a step besides sending or receiving.
func (c *collective) prepare(step *coll.Step, role Role, at stamp) stamp {
	if c.agent == byNIC {
		return at
	}
	config := &c.process.world.config
	cost := config.stepOverhead(role, step.Bytes)
	if packing := config.Packing(step); step.Op == coll.Send {
		cost = cost.Plus(packing)
	} else {
		c.reduce = c.reduce.Plus(packing)
	}
	if cost == 0 {
		return at
	}
	return c.process.work(c.agent, at, cost, observe.CauseOverhead, &c.Request)
}

func (c *collective) newStep(kind RequestKind) *Request {
	r := c.process.newRequest(kind, c.Site, &c.compound)
	r.unattended = c.agent != byHost
	return r
}

func (c *Config) reduceTime(a agent, t coll.Type, bytes int64) sim.Time {
	rate, slowdown := c.IntReduceRate, c.NICSlowdown
	if t.Float() {
		rate, slowdown = c.FloatReduceRate, c.NICFloatSlowdown
	}
	if rate == 0 {
		return 0
	}
	elements := bytes / t.Size()
	if t == coll.Complex128 {
		elements *= 2
	}
	if a != byNIC {
		slowdown = 1
	}
	return sim.AtRate(elements, rate).Times(slowdown)
}

// The rest implements owner.

func (c *collective) counted() bool { return !c.traits.is(uncounted) }
func (c *collective) broken() bool  { return c.process.Broken(c.comm.Group) }
func (c *collective) abort()        { c.process.cpu.Node().Memory.Buffers -= c.nicBytes }

func (c *collective) blame() (peersReady, stalled sim.Time) { return c.latestEntry, c.stalled }

func (c *collective) region(step *Request) Region {
	return RegionOf(step.buffer, step.Site, step.Peer, &c.call)
}

func (c *collective) stepDone(r *Request) {
	// A send that ends within its own round costs nothing more, so it need not wait its turn.
	if c.agent != byHost || r.Kind == SendRequest && c.pending > 1 {
		c.reapStep(r)
		return
	}
	c.process.toHost(r)
}

func (c *collective) reapStep(r *Request) {
	p := c.process
	done := stamp{At: r.doneAt, Trail: r.trail()}
	if m := r.message; m != nil {
		ready, stalled := r.Blame()
		c.latestEntry, c.stalled = max(c.latestEntry, ready), c.stalled+stalled
	}
	if c.agent == byHost && p.call.active && r.Kind == RecvRequest {
		c.stalled += max(p.call.start-r.doneAt, 0)
	}
	if r.Kind == RecvRequest && c.agent != byNIC {
		done = p.work(c.agent, done, r.receiveCost(), observe.CauseOverhead, r)
	}
	c.busy = observe.Later(c.busy, done)
	r.release()
	if c.pending--; c.pending == 0 {
		c.endRound()
	}
}

// endRound pays for the round's reductions. On the host it runs inside an MPI call.
func (c *collective) endRound() {
	p := c.process
	at := p.work(c.agent, c.busy, c.reduce, observe.CauseOverhead, &c.Request)
	c.reduce = 0
	if c.agent != byHost {
		c.continueAt(at)
		return
	}
	c.setTrail(at.Trail)
	p.ready.push(&c.Request)
}
