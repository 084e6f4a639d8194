package trace

import (
	"math"
	"strings"

	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
	"commlab/mpi/rma"
	"commlab/runtime"
)

// Options change how a trace is replayed.
type Options struct {
	ComputeScale float64 // multiplies all compute times
	// FreeWildcards lets wildcard receives match what comes first in the simulation.
	// Otherwise each takes the message that it took in the real run, since the rest
	// of the trace followed from that.
	FreeWildcards bool
	Selection     Selection // for Trace.Part

	asMeasured bool // a call's Duration is what it took in the real run
}

// Programs gives the ranks' programs for one run.
func (t *Trace) Programs(platform *runtime.Platform, options Options) func(rank int) runtime.Program {
	groups, windows := make([]*mpi.Group, len(t.groups)), make([]*rma.Shared, len(t.groups))
	for i, g := range t.groups {
		if g.members != nil && g.whole() {
			members := make([]int32, g.size)
			for rank, inWorld := range g.members {
				members[rank] = inWorld
			}
			if groups[i] = mpi.NewGroup(g.name, members); g.isWindow {
				windows[i] = rma.NewShared(groups[i])
				windows[i].Lenient = true
			}
		}
	}
	return func(rank int) runtime.Program {
		return &player{
			trace: t, survey: &t.ranks[rank], part: t.partOf(rank), platform: platform, options: options, groups: groups, windows: windows,
		}
	}
}

// player turns one rank's calls into operations.
type player struct {
	trace    *Trace
	survey   *rankSurvey
	part     *rankPart
	source   source
	platform *runtime.Platform
	options  Options
	groups   []*mpi.Group
	windows  []*rma.Shared // of the groups that are windows
	stream   *runtime.Stream

	world         *playedComm // as in comms
	comms         map[int64]*playedComm
	joined        int // communicators
	sites         map[int]playedSite
	pending       pending[request]
	claims        map[int64]*runtime.Detail // of matched probes, by message
	slots         []int32                   // scratch, for Op.Slots
	buffered      []int32                   // the slots of the latest buffered sends, if the rank flushes them
	calls, irecvs int64
	marked        int                     // see overlap.go
	choices       []pendingEntry[request] // of the last operation, if it was a waitany that the simulation decides
}

type playedComm struct {
	membership
	number int32           // for Op.Comm
	alike  *runtime.Detail // of its neighbourhood collectives with one size
}

// A playedSite is where a call is, and where the compute that leads to it is.
type playedSite struct{ call, compute observe.Site }

type request struct {
	slot             int32 // none for a buffered send, which is complete at once
	cancel, buffered bool
}

// Fill implements runtime.Program.
func (p *player) Fill(s *runtime.Stream) bool {
	if p.stream == nil {
		p.start(s)
	}
	s.ForgetStatuses()
	for _, e := range p.choices {
		if e.value.slot == s.Completed()[0] {
			s.Release(e.value.slot)
		} else {
			p.pending.add(e.id, e.value)
		}
	}
	p.choices = nil
	for c := new(call); !s.Full() && len(p.choices) == 0; {
		more, err := p.source.next(c)
		if err != nil {
			p.fail(err)
		}
		if !more || !p.play(c) {
			return false
		}
	}
	return true
}

// start is put off until the rank's first operations, as most short traces are played before the next rank starts.
func (p *player) start(s *runtime.Stream) {
	p.stream, p.source, p.sites = s, p.trace.openForRun(s.Rank()), map[int]playedSite{}
	p.world = &playedComm{membership: membership{group: p.trace.groups[0], rank: int32(s.Rank())}}
	p.comms = map[int64]*playedComm{world: p.world}
}

func (p *player) fail(err error) {
	p.stream.Add(&runtime.Op{Call: runtime.Fail, Detail: &runtime.Detail{Err: err}})
}

var operations = [...]runtime.Call{
	send: runtime.Send, ssend: runtime.Ssend, bsend: runtime.Bsend, isend: runtime.Isend, issend: runtime.Issend,
	recv: runtime.Recv, irecv: runtime.Irecv, sendrecv: runtime.Sendrecv, probe: runtime.Probe, poll: runtime.Testall,
	wait: runtime.Wait, waitall: runtime.Waitall, waitany: runtime.Waitany, waitsome: runtime.Waitall,
}

// play adds a call's operations, and reports whether the rank goes on.
func (p *player) play(c *call) bool {
	if len(p.survey.unawaited) > 0 && p.survey.unawaited[p.calls] {
		c.unawaited, c.blocking = true, c.blocking || c.request == none
	}
	kept := p.part.trim(p.calls, c)
	p.calls++
	if c.verb == matched || c.verb == cancelled {
		return true
	}
	site := p.site(c.site)
	op := runtime.Op{Site: site.call}
	if p.options.asMeasured {
		op.Duration = sim.FromSeconds(c.spent)
	}
	if p.survey.instructions {
		p.computeWithMarks(c, site.compute)
	} else if seconds := c.seconds + p.platform.FlopsTime(c.flops).Seconds(); seconds > 0 {
		p.stream.Add(&runtime.Op{Call: runtime.Compute, Site: site.compute, Duration: sim.FromSeconds(seconds * p.options.ComputeScale)})
	}
	comm := p.comm(c.comm)
	if comm != nil {
		op.Comm = comm.number
	} else if c.comm != none {
		p.fail(p.source.at().Errorf("the trace has changed since replay() read it"))
		return false
	}
	if !kept && !c.outlastsCuts() {
		return p.skip(c, comm)
	}
	switch c.verb {
	case compute, unmodelled, started:
	case phase:
		nested := strings.Split(c.name, phaseSeparator)
		op.Call, op.Detail = runtime.Phase, &runtime.Detail{Text: nested[len(nested)-1]}
		p.stream.Add(&op)
	case flush:
		p.flush(op)
	case finalize:
		p.finalize(op)
		return false
	case communicator:
		if op.Call = runtime.Split; c.call == runtime.WinCreate {
			op.Call, op.Size = c.call, max(c.size, 0)
		}
		if comm != nil {
			c.blocking = c.blocking || c.request != none
			p.post(&op, c, false)
		}
		return c.made.id == none || p.join(c)
	case openFile:
		return p.join(c)
	case collectiveInit:
		return p.join(c) && p.collective(op, c, p.comms[c.made.id])
	case collective, neighborCollective:
		return p.collective(op, c, comm)
	case neighbors:
		comm.neighbors, comm.alike = c.neighbors, nil
	case access, epoch:
		op.Call, op.Peer, op.Size, op.Type, op.Tag, op.Slots = c.call, c.to.rank, c.size, c.typ, int32(c.mode), c.group
		p.post(&op, c, false)
	case fileIO:
		p.fileIO(op, c, comm)
	case wait, waitall, waitany, waitsome, free:
		p.complete(op, c)
	default:
		p.pointToPoint(&op, c)
	}
	return true
}

// site says that compute is before its call, since a recording does not know where the work was done. A region does hold it.
func (p *player) site(id int) playedSite {
	site, ok := p.sites[id]
	if !ok {
		at := p.trace.position(p.survey, id)
		site.call = p.stream.Site(at)
		if p.trace.HasSites() && p.survey.sites[id].offset != namedSite {
			at.Path = "before " + at.Path
		}
		site.compute = p.stream.Site(at)
		p.sites[id] = site
	}
	return site
}

func (p *player) comm(id int64) *playedComm {
	if id == world {
		return p.world
	}
	if id == self && p.comms[id] == nil {
		p.comms[id] = &playedComm{number: p.stream.AddComm(mpi.NewGroup("self", []int32{int32(p.stream.Rank())}), 0)}
	}
	return p.comms[id]
}

// join reports false for a communicator that a killed job did not finish making.
func (p *player) join(c *call) bool {
	if p.joined == len(p.survey.made) {
		return false
	}
	m := p.survey.made[p.joined]
	p.joined++
	if m.whole() {
		var number int32
		if m.isWindow {
			number = p.stream.AddWindow(p.windows[m.number], m.rank, c.size)
		} else {
			number = p.stream.AddComm(p.groups[m.number], m.rank)
		}
		p.comms[c.made.id] = &playedComm{membership: m, number: number}
		p.world = p.comms[world]
	}
	return m.whole()
}

func (p *player) pointToPoint(op *runtime.Op, c *call) {
	from, got, cancel := c.from, c.got, false
	if c.verb == irecv {
		got = p.survey.matchOf(p.irecvs, from)
		cancel = got == withdrawn
		p.irecvs++
	}
	switch {
	case cancel:
		from.tag = math.MaxInt32 // it must not match what, this time, comes sooner
	case from.rank == unnamed:
		from.rank = p.survey.unnamed
	case !p.options.FreeWildcards:
		from = got
	}
	op.Call, op.Peer, op.Tag, op.Size, op.Source, op.RecvTag = operations[c.verb], c.to.rank, c.to.tag, c.size, from.rank, from.tag
	switch {
	case c.message != 0:
		p.claim(op, c)
	case c.verb == bsend:
		if c.blocking = true; c.request >= 0 {
			op.Call = runtime.Ibsend
		}
	}
	p.post(op, c, cancel)
}

// claim makes an operation a matched probe, or the receive of that probe's message.
func (p *player) claim(op *runtime.Op, c *call) {
	if c.verb == probe {
		if p.claims == nil {
			p.claims = map[int64]*runtime.Detail{}
		}
		op.Call, op.Detail = runtime.Mprobe, &runtime.Detail{Claim: new(mpi.Claim)}
		p.claims[c.message] = op.Detail
		return
	}
	if op.Call, op.Detail = runtime.Mrecv, p.claims[c.message]; c.verb == irecv {
		op.Call = runtime.Imrecv
	}
	delete(p.claims, c.message)
}

func (p *player) post(op *runtime.Op, c *call, cancel bool) {
	unawaited := c.unawaited || c.verb == bsend
	if c.request != none || unawaited {
		op.Slot = p.stream.NewRequest()
	}
	if c.blocking {
		p.stream.Start(*op)
	} else {
		p.stream.Add(op)
	}
	r := request{op.Slot, cancel, op.Call == runtime.Ibsend}
	if unawaited {
		r.slot = none
		if c.verb == bsend {
			p.buffer(*op)
		} else {
			p.abandon(*op)
		}
	}
	if c.request != none {
		p.pending.add(c.request, r)
	}
}

// buffer keeps a buffered send for a flush. The latest few stand for all, which bounds the memory.
func (p *player) buffer(op runtime.Op) {
	const mostKept = 1024
	if p.survey.flushes {
		if p.buffered = append(p.buffered, op.Slot); len(p.buffered) <= mostKept {
			return
		}
		op.Slot, p.buffered = p.buffered[0], p.buffered[1:]
	}
	p.abandon(op)
}

func (p *player) flush(op runtime.Op) {
	if op.Call, op.Slots, p.buffered = runtime.Waitall, p.buffered, nil; len(op.Slots) > 0 {
		p.stream.Add(&op)
	}
	for _, slot := range op.Slots {
		p.stream.Release(slot)
	}
}

func (p *player) abandon(op runtime.Op) {
	p.stream.Add(&runtime.Op{Call: runtime.Free, Site: op.Site, Slot: op.Slot})
	p.stream.Release(op.Slot)
}

// collective reports false where a killed job's root did not get as far.
func (p *player) collective(op runtime.Op, c *call, comm *playedComm) bool {
	form := runtime.Blocking
	switch {
	case c.verb == collectiveInit:
		form = runtime.Init
	case c.persistent:
		form = runtime.Restart
	case c.request != none && !c.blocking:
		form = runtime.Nonblocking
	}
	op.Call, op.Comm, op.Peer, op.Type, op.Size = form.Collective(c.kind), comm.number, c.root, c.typ, c.size
	if c.amongNeighbors {
		op.Call, op.Detail = form.Neighbor(c.neighborKind), p.neighborDetail(comm, c.sizes)
		p.post(&op, c, false)
		return true
	}
	p.lendBuffers(&op, c)
	sizes := c.sizes
	if sizesAtRootOnly(c.kind) && comm.ranks() > 1 && form != runtime.Init {
		var known bool
		if sizes, known = comm.rootSizes[comm.collectives]; !known && p.trace.Partial {
			return false
		}
	}
	if form != runtime.Init {
		comm.collectives++
	}
	if sizes != nil {
		op.Size, op.Detail = 0, &runtime.Detail{Sizes: sizes}
	}
	p.post(&op, c, false)
	return true
}

func (p *player) neighborDetail(comm *playedComm, sizes []int64) *runtime.Detail {
	group := p.stream.World() // only its holes matter, and no recording has any
	if sizes != nil {
		return comm.neighbors.Detail(group, sizes)
	}
	if comm.alike == nil {
		comm.alike = comm.neighbors.Detail(group, nil)
	}
	return comm.alike
}

func (p *player) complete(op runtime.Op, c *call) {
	op.Slots = p.slots[:0]
	buffered := false
	include := func(r request) {
		buffered = buffered || r.buffered
		if r.cancel {
			p.stream.Add(&runtime.Op{Call: runtime.Cancel, Site: op.Site, Slot: r.slot})
		}
		if r.slot != none {
			op.Slots = append(op.Slots, r.slot)
		}
	}
	for _, id := range c.requests {
		if r, ok := p.pending.take(id); ok { // SimGrid also names requests that a waitany has taken
			include(r)
		}
	}
	if c.requests == nil {
		all := p.pending.takeAll()
		for _, e := range all {
			include(e.value)
		}
		if c.verb == waitany {
			p.choices = all
		}
	}
	p.slots = op.Slots
	switch {
	case len(op.Slots) == 0 && (!buffered || c.verb == free || c.verb == waitany):
	case c.verb == free:
		p.abandon(runtime.Op{Site: op.Site, Slot: op.Slots[0]})
	case p.choices != nil:
		op.Call = runtime.Waitany
		p.stream.Add(&op)
	default:
		op.Call = operations[c.verb]
		p.stream.Add(&op)
		for _, slot := range op.Slots {
			p.stream.Release(slot)
		}
	}
}

// finalize awaits what a SimGrid trace completed by tests, whose outcomes it lacks.
func (p *player) finalize(op runtime.Op) {
	for _, op.Slot = range p.buffered {
		p.abandon(op)
	}
	if _, ok := p.source.(*simgrid); ok {
		p.complete(op, &call{verb: waitall})
	}
}
