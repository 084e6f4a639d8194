package mpi

import (
	"commlab/coll"
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// Collectives that the network runs: dedicated networks, which take a call whole, and switches.

// dedicatedNetwork is the one that runs the collective, if any does.
func (c *collective) dedicatedNetwork(spec *Collective) hardware.Dedicated {
	w := c.process.world
	if w.config.Collectives != OnNetwork || spec.Internal || spec.Method.Algorithm != nil {
		return hardware.NoDedicated
	}
	return w.cluster.DedicatedFor(&c.call)
}

// runOnNetwork completes a collective that all ranks have entered. It runs between windows.
func (w *World) runOnNetwork(members []*collective) {
	last := members[0]
	for _, c := range members {
		if c.busy.At > last.busy.At {
			last = c
		}
	}
	end, entered := w.cluster.RunDedicated(&last.call, last.busy, last.process.rank, last.Site), last.latestEntry
	for _, c := range members {
		if !c.failed {
			c.latestEntry, c.doneAt = entered, end.At
			c.setTrail(end.Trail)
			c.process.cpu.Node().At(end.At, (*completion)(&c.Request))
		}
	}
}

// Under collectives="switch", one rank of each node, its leader, deals with the switches.
//
//	within the node:  reduce to the leader                     bcast or scatter from it
//	in the switches:                        up the tree, down
//
// The stages within a node are the host's, by the algorithms that the decision picks.
// A communicator's first call waits one latency for its tree, and may be refused one.

// Refusal says why the switches did not take a collective.
type Refusal uint8

// The refusals, in the order of RefusalReasons.
const (
	NotRefused Refusal = iota
	refusedKind
	refusedAlgorithm
	refusedOrder
	refusedOneNode
	refusedEmpty
	refusedSize
	refusedTree
)

// RefusalReasons are the words that scripts see.
var RefusalReasons = []string{
	"", "switches do not run this collective", "the call names an algorithm", "the operation is not commutative",
	"its ranks are on one node", "it has no data", "it does not fit switch_buffer", "no tree is free within switch_trees",
}

// SwitchAlgorithm is what methods() calls the way in which switches run a collective.
const SwitchAlgorithm = "switch_tree"

// Decider is an App that wants the Choice of a collective for which Icollective gave Undecided.
type Decider interface {
	Decided(kind coll.Kind, choice Choice, request *Request)
}

// switchedCall is a collective's state while the switches have a part in it.
type switchedCall struct {
	whole       coll.Call // the collective's own call is that of the stage within the node
	tree        *commTree
	node        *nodeRanks
	place       int  // of the rank within its node
	leader      int  // likewise
	isSpreading bool // the result, as opposed to gathering the input
}

// vectorBytes is the size of what goes up the tree.
func vectorBytes(call *coll.Call) int64 {
	switch {
	case call.Kind == coll.Barrier:
		return 0
	case call.Kind.Blocked():
		return call.Total()
	}
	return call.Size
}

// switchRefusal is the same on all ranks, as it rests only on what they must agree on.
func (c *collective) switchRefusal(spec *Collective) Refusal {
	w, call := c.process.world, &c.call
	switch call.Kind {
	case coll.Barrier, coll.Bcast, coll.Reduce, coll.Allreduce, coll.ReduceScatter, coll.ReduceScatterBlock:
	default:
		return refusedKind
	}
	switch tree := w.switches.trees[c.comm.Group]; {
	case spec.Method.Algorithm != nil:
		return refusedAlgorithm
	case call.NonCommutative:
		return refusedOrder
	case c.comm.onOneNode(w):
		return refusedOneNode
	case call.Check() != nil || call.Kind != coll.Barrier && vectorBytes(call) == 0:
		return refusedEmpty // the host also words the error of a call that is wrong
	case !w.cluster.SwitchesTake(vectorBytes(call)):
		return refusedSize
	case tree != nil && tree.SwitchTree == nil:
		return refusedTree
	}
	return NotRefused
}

var ranInSwitches = Choice{Requested: MethodName{Algorithm: SwitchAlgorithm}, Ran: MethodName{Algorithm: SwitchAlgorithm}, Executor: OnSwitch}

// offerToSwitches starts the collective, unless the Choice has a Refusal.
func (c *collective) offerToSwitches(spec *Collective) Choice {
	p := c.process
	if refusal := c.switchRefusal(spec); refusal != NotRefused {
		return Choice{Refusal: refusal}
	}
	c.awaitsEntries, c.scheduleOver = spec.AwaitEntries, false
	c.enter(spec, coll.Method{}, OnSwitch)
	p.spend(p.world.config.OffloadOverhead, observe.CauseOverhead, &c.Request)
	if tree := p.world.switches.trees[c.comm.Group]; tree != nil {
		c.gatherInNode(tree, p.cpu.Stamp())
		return ranInSwitches
	}
	notes := p.world.switches.notesOf(p)
	notes.requests = append(notes.requests, switchNote{collective: c, at: p.cpu.Stamp()})
	return Choice{Executor: Undecided}
}

// treeAnswered goes on with a call that had to ask for its communicator's tree.
func (c *collective) treeAnswered(tree *commTree, at stamp) {
	if c.failed {
		return
	}
	p, kind, choice := c.process, c.call.Kind, ranInSwitches
	if tree.SwitchTree == nil {
		requested, ran, err := c.startSchedule(c.method)
		if err != nil {
			p.Fail(err)
			return
		}
		choice = Choice{Requested: NameOf(requested), Ran: NameOf(ran), Executor: OnHost, Refusal: refusedTree}
	}
	if app, ok := p.app.(Decider); ok {
		app.Decided(kind, choice, &c.Request)
	}
	if tree.SwitchTree == nil {
		c.resumeOnHost(at)
	} else {
		c.gatherInNode(tree, at)
	}
}

func (c *collective) startSchedule(method coll.Method) (requested, ran coll.Method, err error) {
	if c.process.sharesNode {
		c.workingSet = c.call.WorkingSet()
	}
	return c.schedule.Start(&c.call, method, c.process.world.config.Decision)
}

// resumeOnHost has the host start the schedule's next round when it is next in MPI.
func (c *collective) resumeOnHost(at stamp) {
	c.busy = at
	c.setTrail(at.Trail)
	c.process.toHost(&c.Request)
}

// gatherInNode starts the first stage.
func (c *collective) gatherInNode(tree *commTree, at stamp) {
	seat := tree.seats[c.comm.Rank]
	s := &switchedCall{whole: c.call, tree: tree, node: &tree.nodes[seat.node], place: int(seat.place)}
	if root := tree.seats[c.call.Root]; c.call.Kind.Rooted() && root.node == seat.node {
		s.leader = int(root.place)
	}
	c.switched = s
	switch c.call.Kind {
	case coll.Bcast:
		c.endStage(at)
	case coll.Barrier:
		c.startStage(coll.Call{Kind: coll.Reduce, Size: 1}, at)
	default:
		c.startStage(coll.Call{Kind: coll.Reduce, Type: c.call.Type, Size: vectorBytes(&c.call)}, at)
	}
}

// spreadInNode starts the last stage.
func (c *collective) spreadInNode(at stamp) {
	s := c.switched
	s.isSpreading = true
	switch whole := &s.whole; {
	case whole.Kind == coll.Reduce:
		c.endStage(at)
	case !whole.Kind.Blocked():
		c.startStage(coll.Call{Kind: coll.Bcast, Size: max(vectorBytes(whole), 1)}, at)
	case whole.Sizes == nil:
		c.startStage(coll.Call{Kind: coll.Scatter, Size: whole.Size}, at)
	default:
		sizes := make([]int64, len(s.node.ranks))
		for place, rank := range s.node.ranks {
			sizes[place] = whole.Sizes[rank]
		}
		c.startStage(coll.Call{Kind: coll.Scatterv, Sizes: sizes}, at)
	}
}

// startStage runs a collective among the node's ranks. A rank that is alone needs no host for that.
func (c *collective) startStage(call coll.Call, at stamp) {
	p, s := c.process, c.switched
	if len(s.node.ranks) == 1 {
		c.endStage(at)
		return
	}
	call.Rank, call.Ranks, call.Root, call.Nonblocking = s.place, len(s.node.ranks), s.leader, s.whole.Nonblocking
	c.call = call
	c.call.Layout = s.node.group.layoutIn(p.world)
	if _, _, err := c.startSchedule(coll.Method{}); err != nil {
		p.Fail(err)
		return
	}
	c.resumeOnHost(at)
}

// addressSteps turns the peers of a stage's steps into ranks of the whole communicator.
func (s *switchedCall) addressSteps(steps []coll.Step) {
	for i := range steps {
		steps[i].Peer = int(s.node.ranks[steps[i].Peer])
	}
}

// endStage runs when a stage within the node is over.
func (c *collective) endStage(at stamp) {
	p, s := c.process, c.switched
	switch {
	case s.isSpreading:
		c.call, c.switched = s.whole, nil
		c.endSchedule(at)
	case s.place != s.leader:
		c.spreadInNode(at)
	default:
		member := hardware.SwitchMember{Rank: p.rank, Site: c.Site, Entered: at}
		member.Entered.At = max(at.At, p.cpu.Now())
		member.Sends, member.Gets = s.nodeBytes()
		notes := p.world.switches.notesOf(p)
		notes.entries = append(notes.entries, switchNote{collective: c, member: member})
	}
}

// nodeBytes is what a leader sends up the tree, and what it gets back.
func (s *switchedCall) nodeBytes() (sends, gets int64) {
	whole := &s.whole
	vector, isRoot := vectorBytes(whole), whole.Rank == whole.Root
	switch {
	case whole.Kind == coll.Bcast && !isRoot:
		return 0, vector
	case whole.Kind == coll.Bcast, whole.Kind == coll.Reduce && !isRoot:
		return vector, 0
	case whole.Kind.Blocked():
		for _, rank := range s.node.ranks {
			gets += whole.BlockSize(int(rank))
		}
		return vector, gets
	}
	return vector, vector
}

// switchesAnswered runs on a leader's node when its result is there.
func (c *collective) switchesAnswered(at stamp, latestEntry sim.Time) {
	if !c.failed {
		c.latestEntry = max(c.latestEntry, latestEntry)
		c.spreadInNode(at)
	}
}
