package fabric

import "commlab/internal/sim"

// Transfer is a packet or message on its way between two of the job's nodes.
type Transfer[P any] struct {
	Start    sim.Time // when its first byte leaves the NIC; may be in the future
	Order    uint64   // breaks ties of time
	Bytes    int64
	Duration sim.Time // of all its bytes at the NIC's rate
	Payload  *P

	// These count only where the network HoldsBack.
	Gap     sim.Time // that the sending NIC needs after it
	Intake  sim.Time // of all its bytes at the receiving NIC's rate
	Watcher Watcher  // may be nil

	Src, Dst         int32
	SrcRail, DstRail uint8
	IsBulk           bool // moves in at most bulkQuanta, however long it is
	Ordered          bool // must not pass another that is, at a NIC that is held back
	PassesData       bool // takes no turn at such a NIC, and waits only behind Ordered transfers
}

func (t *Transfer[P]) from() Port { return Port{t.Src, t.SrcRail} }
func (t *Transfer[P]) to() Port   { return Port{t.Dst, t.DstRail} }

// Passage says when a transfer's first and last bytes got through the links,
// latency left out. A transfer that moves in one piece has one Passage; any
// other has one for its head and later one for its tail.
type Passage[P any] struct {
	Payload          *P
	Order            uint64
	Src, Dst         int32
	Head, Tail       sim.Time
	Delay            sim.Time // of its hops on an idle network. What a longer route adds is in Head and Tail.
	Waited           sim.Time // with the tail: how much later it is than on an idle route
	HasHead, HasTail bool
}

// Links shares a network's links among transfers, with no event for each hop.
//
// A transfer moves in quanta. A quantum joins the queue of every link on its
// route at once, and is through when the slowest has served it. The next one
// enters then, or later if the NIC is slower. So flows split a link, a short
// message waits for at most one quantum of each, and the heads of one pair of
// nodes stay in order. On an idle route Head is Start, and Tail is later by the
// larger of Duration and the bytes' time on a link.
//
// Finite buffers change when a quantum enters (backpressure.go), and adaptive
// routing which links it takes (adaptive.go). Heads stay in order under both.
// A flow that meets no other skips its turns (coasting.go).
type Links[P any] struct {
	network      *Network
	areShared    bool
	mayCoast     bool
	isPlain      bool  // routes are fixed, and buffers endless
	route        []int // scratch
	links        paged[link]
	flows        paged[flow[P]]
	flowCount    int32   // places that have been used
	spare        []int32 // unused places in flows
	spareCourses []*course
	agenda       agenda
	passage      Passage[P]             // that is being told
	latest       turn                   // all before it have been served
	slowed       map[int]*sim.Slowdowns // by link; nil unless some may be slowed

	rails    railWiring            // nil where a node's NICs share a router
	valiant  *dragonflyWiring      // nil under other routings
	adaptive *adaptiveRouting      // likewise
	pressure *backPressure         // nil unless the network HoldsBack
	trees    map[int32]treeFlow[P] // by flow

	congestion       paged[linkCongestion]
	routed, detoured int64 // bytes
}

type link struct {
	free    sim.Time // when all that has joined its queue is through
	busy    sim.Time
	bytes   int64
	coaster mark
}

// linkCongestion is apart from link, as most links of most runs have none.
type linkCongestion struct {
	detoured int64
	blocked  sim.Time
}

type flow[P any] struct {
	Transfer[P]
	course     *course // once it moves
	next       int32   // that waits for the same NIC
	edition    uint16  // of its turn: those of another have been called off
	hasWaited  bool    // for its NIC, and now has it
	isOverTree bool
}

// progress says what became of a quantum.
type progress struct {
	head, through sim.Time // of its first and last bytes
	next          sim.Time // when what follows it may enter
}

// NewLinks starts with all links idle. Links is not safe for concurrent use.
func NewLinks[P any](network *Network) *Links[P] {
	count := network.wiring.linkCount()
	l := &Links[P]{network: network, areShared: network.sharesLinks(), links: newPaged[link](count), congestion: newPaged[linkCongestion](count)}
	l.rails, l.mayCoast = network.rails, l.areShared
	l.agenda.comingUp = l.prefetch
	if w, ok := network.wiring.(*dragonflyWiring); ok && w.valiant {
		l.valiant = w
	}
	if w, ok := network.wiring.(adaptiveWiring); ok && w.adapts() && network.sharesLinks() {
		l.adaptive = newAdaptiveRouting(network, w, l.links, l.catchUp)
	}
	if network.HoldsBack() {
		l.pressure = newBackPressure(network)
	}
	l.isPlain = l.valiant == nil && l.adaptive == nil && l.pressure == nil
	return l
}

// Inject adds a transfer, which must not start before activity already settled.
func (l *Links[P]) Inject(t *Transfer[P]) { l.addFlow(t) }

func (l *Links[P]) addFlow(t *Transfer[P]) int32 {
	index := l.flowCount
	if last := len(l.spare) - 1; last >= 0 {
		const ahead = 8
		if index, l.spare = l.spare[last], l.spare[:last]; last > manyFlows {
			sim.Prefetch(l.flows.of(l.spare[last-ahead]))
		}
	} else {
		l.flowCount++
		l.flows.add(index)
	}
	f := l.flows.of(index)
	f.Transfer, f.hasWaited, f.isOverTree = *t, false, false
	l.agenda.add(turn{t.Start, t.Order, index, f.edition})
	return index
}

// manyFlows are more than the cache holds.
const manyFlows = 2048

func (l *Links[P]) prefetch(turns []turn) {
	if l.flowCount > manyFlows {
		for _, t := range turns {
			sim.Prefetch(l.flows.of(t.flow))
		}
	}
}

// Next is the time of the earliest unsettled activity, or sim.Never.
func (l *Links[P]) Next() sim.Time { return l.agenda.next() }

// Settle handles all activity before until, in order of time and Order. No time
// in a Passage is earlier than the activity that gave it.
func (l *Links[P]) Settle(until sim.Time, emit func(*Passage[P])) {
	for l.agenda.hasBefore(until) {
		t := l.agenda.take()
		if l.latest.before(t) {
			l.latest = t
		}
		switch f := l.flows.of(t.flow); {
		case t.edition != f.edition:
		case f.isOverTree:
			l.serveTree(t, f)
		case l.isPlain && f.Bytes <= l.network.cfg.Quantum:
			l.serveWhole(t, f, emit)
		case f.course != nil || l.pressure == nil || l.admit(t, f):
			l.serve(t, f, emit)
		}
	}
	l.latest = turn{time: until}
}

// serve moves a flow's next quantum.
func (l *Links[P]) serve(t turn, f *flow[P], emit func(*Passage[P])) {
	c, isFirst := f.course, f.course == nil
	if isFirst {
		c = l.begin(f)
	} else if c.size > 0 {
		l.endCoasting(f)
	}
	if l.pressure != nil && !f.PassesData {
		if coaster := l.pressure.port(f.to()).coaster; coaster != 0 {
			l.disturb(coaster)
		}
	}
	var q quantum
	c.cut(&q, l.quantumSize(f, t.time))
	adapts := l.adaptive != nil && c.idleHops > 0
	if adapts {
		src, dst := l.endpoints(f)
		l.adaptive.steer(c, src, dst, &q, t.time)
	}
	l.count(c, q.bytes)

	var p progress
	if l.pressure != nil {
		p = l.crossBuffered(f, &q, t.time)
	} else {
		p = l.cross(c.route, &q, t.time)
	}
	isUndisturbed := p.head == t.time && p.through == p.next
	if l.adaptive != nil {
		src, dst := l.endpoints(f)
		p = l.adaptive.restoreOrder(c, src, dst, p, t.time, isFirst)
	}
	if c.done < c.bytes && !(isUndisturbed && l.coast(t.flow, f, &q, p.next)) {
		l.schedule(t.flow, p.next)
	}
	if isFirst || c.done == c.bytes {
		l.tell(t.flow, f, p, isFirst, emit)
	}
}

// serveWhole is serve for a flow of one quantum over plain links, which needs no course.
func (l *Links[P]) serveWhole(t turn, f *flow[P], emit func(*Passage[P])) {
	src, dst := l.endpoints(f)
	route, q, delay := l.network.wiring.route(l.route[:0], src, dst), quantum{bytes: f.Bytes, pace: f.Duration}, sim.Time(0)
	if l.route = route; len(route) > 0 {
		q.service, delay = sim.AtRate(f.Bytes, l.network.cfg.LinkBandwidth), l.network.delayOf(len(route))
		q.pace, l.routed = max(q.pace, q.service), l.routed+f.Bytes
	}
	p, passage := l.cross(route, &q, t.time), l.passageOf(f)
	passage.Head, passage.Tail, passage.Delay, passage.Waited = p.head, p.through, delay, p.through-f.Start.Plus(q.pace)
	passage.HasHead, passage.HasTail, f.Payload, l.spare = true, true, nil, append(l.spare, t.flow)
	emit(passage)
}

func (l *Links[P]) passageOf(f *flow[P]) *Passage[P] {
	p := &l.passage
	p.Payload, p.Order, p.Src, p.Dst = f.Payload, f.Order, f.Src, f.Dst
	return p
}

// tell reports a flow's first or last quantum, and after the last retires the flow.
func (l *Links[P]) tell(index int32, f *flow[P], p progress, isFirst bool, emit func(*Passage[P])) {
	c, passage := f.course, l.passageOf(f)
	passage.Delay, passage.Waited = c.delay, 0
	passage.Head, passage.HasHead, passage.Tail, passage.HasTail = p.head, isFirst, p.through, c.done == c.bytes
	if passage.HasTail {
		passage.Waited = p.through - f.Start.Plus(max(c.service.total, c.sending.total))
		f.Payload, f.course = nil, nil
		l.spare, l.spareCourses = append(l.spare, index), append(l.spareCourses, c)
	}
	emit(passage)
}

func (l *Links[P]) schedule(index int32, at sim.Time) {
	f := l.flows.of(index)
	l.agenda.add(turn{at, f.Order, index, f.edition})
}

// bulkQuanta is enough for bulk transfers to share a link evenly, and to change their routes.
const bulkQuanta, leastBulkQuantum = 8, 256 << 10

// quantumSize is the most that a flow moves in a turn. One that meets no other needs no turns.
func (l *Links[P]) quantumSize(f *flow[P], now sim.Time) int64 {
	switch usual := l.network.cfg.Quantum; {
	case f.IsBulk:
		return max(usual, leastBulkQuantum, (f.Bytes+bulkQuanta-1)/bulkQuanta)
	case f.Bytes <= usual || l.slowed != nil || f.course.idleHops > 0 && l.areShared:
		return usual
	case l.pressure != nil:
		return l.pressure.sizeWithinRouter(f.to(), now)
	}
	return f.Bytes
}

// cross moves a quantum, which enters now, over links whose buffers are endless.
func (l *Links[P]) cross(route []int, q *quantum, now sim.Time) progress {
	p := progress{head: now, through: now.Plus(q.pace)}
	for _, number := range route {
		start, end := l.use(number, q, now)
		p.head, p.through = max(p.head, start), max(p.through, end)
	}
	p.next = p.through
	return p
}

// link is a link that is about to be used.
func (l *Links[P]) link(number int) *link {
	link := l.links.at(number)
	if link.coaster != 0 {
		l.disturb(link.coaster)
	}
	return link
}

// use gives a quantum that is ready at a time its turn on one link.
func (l *Links[P]) use(number int, q *quantum, ready sim.Time) (start, end sim.Time) {
	link := l.link(number)
	start = max(link.free, ready)
	if end = start.Plus(q.service); l.slowed != nil && l.slowed[number] != nil {
		end = l.slowed[number].Finish(start, q.service)
	}
	if l.areShared {
		link.free = end
	}
	link.bytes += q.bytes
	link.busy = link.busy.Plus(end - start)
	return start, end
}
