package runtime

import (
	"errors"
	"slices"

	"commlab/internal/hardware"
	"commlab/internal/sim"
	"commlab/mpi"
)

// Program is the source of one rank's operations: a script, a recording or a graph.
type Program interface {
	// Fill adds operations, and reports whether more will follow. It is called
	// again when all of them have been carried out, so a Program that needs to
	// know an outcome returns, and reads it from the Stream on the next call.
	// It should also return once the Stream is Full.
	//
	// Programs whose streams have different Shard numbers may be called at once.
	Fill(*Stream) (more bool)
}

// Stream is how a Program talks to its rank. It is the same value on every call.
type Stream rank

// DefaultRunAhead is how many operations a Program may be ahead of the simulation.
const DefaultRunAhead = 1024

// Add appends a copy of an operation. For one that receives, it returns where the status
// will be; in a job with faults, also for one that posts a request or is a collective.
func (s *Stream) Add(op *Op) Receipt {
	shard := s.shard
	if op.Jitter.Spread != 0 && (shard.run.job.SplitPhase || s.IsRelayed()) {
		(*rank)(s).drawJitter(op) // they read durations from the tape
	}
	shard.tape.append(op)
	shard.added++
	s.planned++
	if half := calls[op.Call].half; half != 0 {
		shard.tape.append(&Op{Call: half, Site: op.Site, Comm: op.Comm, Peer: op.Peer, Duration: op.Duration, Slot: op.Slot, split: op.split})
		s.planned++
	}
	if shard.forgetful || !(*rank)(s).hasReceipt(op.Call) {
		return Receipt{}
	}
	if s.statuses == nil {
		s.statuses = new(statusLog)
	}
	s.statuses.expected++
	return Receipt{s.statuses, s.statuses.expected - 1}
}

// Start adds a blocking collective, a Fence or WinFree, a Bsend, or the making of a communicator, that is only started
// here, in op.Slot, and awaited by a later Wait. Other ranks may make the same call with Add.
func (s *Stream) Start(op Op) {
	op.split = true
	s.Add(&op)
}

func (r *rank) hasReceipt(c Call) bool {
	return c.Receives() || r.shard.run.job.Faults != nil && (c.PostsRequest() || c.class() == collective || c.class() == neighborhood || c.class() == makesComm)
}

// Full reports whether the Program is as far ahead as it should get.
func (s *Stream) Full() bool {
	const perStatus = 2 // operations take as much memory
	ahead := s.shard.added
	if s.statuses != nil {
		ahead += perStatus * int(s.statuses.expected)
	}
	return ahead >= s.shard.run.runAhead
}

// Empty reports whether the simulation has caught up with the Program.
func (s *Stream) Empty() bool { return s.shard.added == 0 }

// Abort fails the run now, ahead of the operations already added, and spares
// other Programs the work that they might be about to waste.
func (s *Stream) Abort(err error) {
	if s.shard.aborted = true; s.IsRelayed() {
		s.extra.relayed.aborted = err
		return
	}
	s.process.Fail(&ProgramError{Err: err})
}

// Rank is the rank's number in the world.
func (s *Stream) Rank() int { return int(s.world.Rank) }

// World is the group of all ranks.
func (s *Stream) World() *mpi.Group { return s.world.Group }

// Node is the number of the rank's node in the machine.
func (s *Stream) Node() int {
	if s.IsRelayed() {
		return int(s.extra.relayed.Node)
	}
	return int(s.process.CPU().Node().Number)
}

// Domain names the part of its node that the rank shares with those on a path, by the part's first core.
func (s *Stream) Domain(path hardware.Path) int32 {
	if s.IsRelayed() {
		return s.extra.relayed.Domains[path]
	}
	cluster := s.shard.run.cluster
	return cluster.Shape().Domain(cluster.CoreOf(s.world.Rank), path)
}

// Shard is a small number. Streams with the same one are never filled at once.
func (s *Stream) Shard() int { return s.shard.number }

// Now is the rank's time after the operations that have been carried out.
func (s *Stream) Now() sim.Time {
	if s.IsRelayed() {
		return s.extra.relayed.now
	}
	return s.process.CPU().Clock()
}

// Random is the next of the rank's random numbers, from 0 up to 1. Jitters take theirs from
// the same sequence, so a Program must first wait for the simulation if it has JitterAhead.
func (s *Stream) Random() float64 {
	x := s.extras()
	if x.draws == 0 {
		x.random = sim.NewRandom(s.shard.run.job.Seed, sim.ForScript, uint64(x.respawns)<<32|uint64(s.Rank()))
	}
	x.draws++
	return x.random.Float()
}

// JitterAhead reports whether an operation that has not been carried out has a Jitter to draw.
func (s *Stream) JitterAhead() bool { return s.shard.tape.jitters }

func (r *rank) drawJitter(op *Op) {
	// The conversion keeps a fused multiply-add from changing the result on other processors.
	factor := 1 + float64(op.Jitter.Spread*(2*(*Stream)(r).Random()-1))
	op.Duration, op.Jitter = sim.FromSeconds(op.Jitter.Seconds*factor), Jitter{}
}

// Completed lists the slots of the requests that the last operation completed, if it answers.
func (s *Stream) Completed() []int32 { return s.extras().completed }

// SameRequests is the Slot of a test, a Waitany or a Waitsome that has no Slots, and asks about what the
// last such call has left. Only computes, prints, sends and receives may have come between.
const SameRequests = 1

// TakesSameRequests reports whether an operation may have that Slot.
func (s *Stream) TakesSameRequests() bool { return !s.shard.run.job.SplitPhase && !s.IsRelayed() }

// Probed is what the last probe found, or nil.
func (s *Stream) Probed() *mpi.Status {
	if s.IsRelayed() {
		return s.extra.relayed.probed
	}
	return s.process.Probed()
}

// NewRequest reserves a slot for a request.
func (s *Stream) NewRequest() int32 {
	if n := len(s.freeSlots) - 1; n >= 0 {
		slot := s.freeSlots[n]
		s.freeSlots = s.freeSlots[:n]
		return slot
	}
	s.slotCount++
	return s.slotCount - 1
}

// Release frees a slot, once an operation that surely completes or frees its request has been added.
func (s *Stream) Release(slot int32) {
	s.freeSlots = append(s.freeSlots, slot)
	// With all free, numbering starts afresh, so that the steps of a loop come out alike.
	if all := s.slotCount; len(s.freeSlots) == int(all) {
		for i := range all {
			s.freeSlots[i] = all - 1 - i
		}
	}
}

// NewBuffer names a piece of the rank's memory, for windows and the registration cache.
func (s *Stream) NewBuffer() int32 {
	x := s.extras()
	x.bufferCount++
	return x.bufferCount
}

// AddComm makes the rank a member of a communicator, and returns the number for Op.Comm.
// All members must pass the same Group.
func (s *Stream) AddComm(group *mpi.Group, rank int32) int32 {
	x := s.extras()
	x.comms = append(x.comms, &mpi.Comm{Group: group, Rank: rank})
	if s.IsRelayed() {
		s.Add(&Op{Call: JoinComm, Comm: int32(len(x.comms))})
	}
	return int32(len(x.comms))
}

// UseCPUs gives the rank several CPUs, before its first operation. A Compute
// then runs on Detail.CPU, and posts a request in Slot.
func (s *Stream) UseCPUs(count int) {
	if s.IsRelayed() {
		s.Abort(errors.New("only a simulated rank can have several CPUs"))
		return
	}
	s.shard.run.cluster.GiveCPUs(s.process.CPU(), count)
}

// ForgetStatuses says that no Receipt of this Fill will be read, which saves keeping them.
func (s *Stream) ForgetStatuses() { s.statuses, s.shard.forgetful = nil, true }

func (s *Stream) extras() *rankExtra { return (*rank)(s).extras() }

// Receipt is where a receive's status appears once a call has completed it.
type Receipt struct {
	log   *statusLog
	index int32
}

// statusLog holds the statuses of one Fill's receives, for as long as a Receipt does.
type statusLog struct {
	expected int32
	// The receives of a loop mostly get the same few statuses again and again. While they do, entries
	// has each once, and places says which is a Receipt's. Otherwise places is nil, and each has its own.
	entries  []loggedStatus
	places   []uint8
	payloads map[int32]mpi.Payload
}

// mostDistinctStatuses covers the 26 neighbours in a grid, and is still quick to search.
const mostDistinctStatuses = 32

func (log *statusLog) get(index int32) loggedStatus {
	if log.places != nil {
		index = int32(log.places[index])
	}
	return log.entries[index]
}

func (log *statusLog) set(index int32, e loggedStatus) {
	if log.entries == nil && log.expected > 2*mostDistinctStatuses {
		log.entries, log.places = make([]loggedStatus, 1, 8), make([]uint8, log.expected) // the first is "not yet known"
	} else if log.entries == nil {
		log.entries = make([]loggedStatus, log.expected)
	}
	if log.places == nil {
		log.entries[index] = e
		return
	}
	place := slices.Index(log.entries, e)
	if place < 0 {
		place, log.entries = len(log.entries), append(log.entries, e)
	}
	if log.places[index] = uint8(place); place == mostDistinctStatuses {
		log.writeOut()
	}
}

// writeOut gives each Receipt an entry of its own.
func (log *statusLog) writeOut() {
	all := make([]loggedStatus, log.expected)
	for i, place := range log.places {
		all[i] = log.entries[place]
	}
	log.entries, log.places = all, nil
}

type loggedStatus struct {
	source, tag int32
	sizePlusOne int64 // 0 until it is known
}

const cancelledSize, failedSize = -1, -2

// Given reports whether the operation has a status to read.
func (r Receipt) Given() bool { return r.log != nil }

// Status is the receive's status, if it has been completed.
func (r Receipt) Status() (status mpi.Status, ok bool) {
	if r.log.entries == nil {
		return status, false
	}
	e := r.log.get(r.index)
	return mpi.Status{
		Source: e.source, Tag: e.tag, Size: max(e.sizePlusOne-1, 0),
		Payload: r.log.payloads[r.index], Cancelled: e.sizePlusOne == cancelledSize, Failed: e.sizePlusOne == failedSize,
	}, e.sizePlusOne != 0
}

func (r Receipt) fill(status mpi.Status) {
	log := r.log
	e := loggedStatus{status.Source, status.Tag, status.Size + 1}
	if status.Cancelled {
		e.sizePlusOne = cancelledSize
	} else if status.Failed {
		e.sizePlusOne = failedSize
	}
	log.set(r.index, e)
	if status.Payload != nil {
		if log.payloads == nil {
			log.payloads = map[int32]mpi.Payload{}
		}
		log.payloads[r.index] = status.Payload
	}
}
