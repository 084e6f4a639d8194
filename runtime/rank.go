package runtime

import (
	"unsafe"

	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
	"commlab/mpi/rma"
)

// rank carries out one Program's operations on its process.
type rank struct {
	process *mpi.Process
	shard   *shardState
	current currentCall

	tape      tape
	next      int // offset in the tape
	statuses  *statusLog
	played    int64 // operations
	received  int32 // operations with receipts read from the tape
	slotCount int32
	slots     []slot
	calls     callTable
	world     mpi.Comm
	speed     float64
	extra     *rankExtra

	program   Program // nil once it has ended
	freeSlots []int32 // the Program's
	fills     int
	planned   float64 // operations, with loops written out
	finished  bool
	polls     uint32        // since the watchdog started counting
	times     observe.Times // when it finished
}

// rankExtra is the state that most ranks of most runs never need.
type rankExtra struct {
	comms        []*mpi.Comm
	windows      []*rma.Window // by the number of their communicators; nil for others
	completed    []int32
	splitSlots   []int32 // for split collectives
	bufferCount  int32
	respawns     int
	killedAt     sim.Time   // the last time
	random       sim.Random // see Stream.Random
	draws        int        // from it
	dead         bool
	cutShort     bool
	firstBuffers []bufferUse          // those that it had made when it first used one
	buffers      map[int32]*bufferUse // the others
	posted       map[int32]Op         // by slot, under Job.SplitPhase
	transcript   transcript
	gpu          *gpuState // nil until it uses a stream
	relayed      *relayed  // nil unless the rank belongs to a Relay
}

func (r *rank) extras() *rankExtra {
	if r.extra == nil {
		r.extra = new(rankExtra)
	}
	return r.extra
}

// currentCall is the MPI call that the rank is in.
type currentCall struct {
	Call
	listedAs       Call // in the call table
	active         bool
	count          uint8 // 0 for the rest of a call that has been counted
	site           observe.Site
	entry          int32 // in the call table
	start          sim.Time
	bytes, largest int64
	// The rank's times before the call.
	waited, computed sim.Time

	requests [2]*mpi.Request // of a blocking call
	receipt  Receipt
	blame    blame
}

// slot is a request that the Program holds.
type slot struct {
	request *mpi.Request
	log     *statusLog
	index   int32 // in the log
	entry   int32 // in the call table, of the call that posted it
	call    Call  // as the table lists it
	loan    loan
}

// Values of Request.Slot besides the slots and mpi.NoSlot.
const (
	blockingSlot = -1
	freedSlot    = -2
)

// Step implements mpi.App.
func (r *rank) Step() {
	if r.process.CPU().Clock() > r.shard.until {
		r.shard.pastUntil = true
		r.process.Halt()
		return
	}
	if r.shard.stopping() {
		r.process.Halt()
		return
	}
	r.endCall()
	next, rewound := r.tape.follow(r.next)
	r.next, r.received = next, r.received-rewound
	if r.next == len(r.tape.bytes) && !r.refill() {
		return
	}
	op := &r.shard.op
	r.next = r.tape.read(r.next, op)
	if r.played++; op.Jitter.Spread != 0 {
		r.drawJitter(op)
	}
	if r.shard.run.job.Record.Transcript {
		r.transcribe(op)
	}
	r.perform(op)
}

// Prefetch implements sim.Prefetcher.
func (r *rank) Prefetch(stage sim.Stage) {
	const someBytes, someSlots = 64, 12
	if stage == sim.Near {
		sim.PrefetchFrom(r, unsafe.Offsetof(r.program))
		return
	}
	sim.PrefetchAll(r.tape.bytes[r.next:], someBytes)
	sim.PrefetchAll(r.slots, someSlots)
	sim.Prefetch(r.extra)
}

// refill asks the Program for operations, and reports whether there are any.
func (r *rank) refill() bool {
	shard := r.shard
	if r.program == nil {
		if r.extra == nil || !r.awaitGPU() {
			r.finish()
		}
		return false
	}
	if shard.stopping() {
		r.process.Halt()
		return false
	}
	more := r.fill()
	if !more {
		r.program, r.freeSlots = nil, nil
	}
	shard.tape.fold(&shard.op)
	if r.tape.bytes == nil && !more {
		r.tape.bytes = shard.tapes.Make(len(shard.tape.bytes))
	}
	r.tape.bytes = append(r.tape.bytes[:0], shard.tape.bytes...)
	r.tape.details = append(r.tape.details[:0], shard.tape.details...)
	r.next, r.received = 0, 0
	if r.slots == nil {
		r.slots = shard.slots.Make(int(r.slotCount))
	}
	if missing := int(r.slotCount) - len(r.slots); missing > 0 {
		r.slots = append(r.slots, make([]slot, missing)...)
	}
	return len(r.tape.bytes) > 0
}

// fill puts the Program's next operations on the shard's tape.
func (r *rank) fill() (more bool) {
	shard := r.shard
	shard.tape.reset()
	shard.added, shard.forgetful, r.statuses = 0, false, nil
	r.fills++
	more = r.program.Fill((*Stream)(r))
	if shard.run.job.SplitPhase {
		r.splitPhases(more)
	}
	return more
}

func (r *rank) finish() {
	if r.end(); r.extra != nil && !r.shard.run.job.Partial {
		r.checkEpochsClosed()
	}
	r.process.Finalize()
}

// end closes the rank's statistics.
func (r *rank) end() {
	cpu := r.process.CPU()
	r.finished, r.times, r.tape, r.next, r.statuses = true, cpu.Times, tape{}, 0, nil
	if r.process.Observer().Finished(cpu.Stamp()); r.extra != nil {
		r.closeWindows()
		if g := r.extra.gpu; g != nil {
			g.atEnd = g.Use()
		}
	}
}

func (r *rank) comm(number int32) *mpi.Comm {
	if number == 0 {
		return &r.world
	}
	return r.extra.comms[number-1]
}
