package gpu

import (
	"slices"

	"commlab/coll/nccl"
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
)

// Host is a rank's program, as its Device sees it.
type Host interface {
	// Synchronized tells that what Await asked for has finished.
	Synchronized(cause *observe.Trail)
	// Communicated tells that a communicating kernel has ended.
	Communicated(*Kernel, *Overlap)
}

// Overlap says how much of a communicating kernel's time compute hid.
type Overlap struct {
	Window, Stolen, Exposed sim.Time
	Transfer                sim.Time // of a send or a receive, on the idle machine
}

// Work is what a Kernel does.
type Work uint8

// The kinds of work.
const (
	Compute Work = iota
	Collective
	PointToPoint
	awaitEvent
)

// Kernel is a piece of work on a stream.
type Kernel struct {
	Work     Work
	Label    uint8 // the Host's name for the call
	Name     string
	Site     observe.Site
	Stream   int32
	Duration sim.Time // of a Compute, on a GPU that does nothing else

	Comm   *mpi.Comm
	Call   nccl.Call
	Wish   nccl.Method
	Method nccl.Method // is set by Launch
	// Of a PointToPoint: its peers, which may be mpi.ProcNull, and the size that the receive names, if not negative.
	Dest, Source int32
	Expected     int64

	device   *Device
	next     *Kernel
	launched observe.Stamp
	started  observe.Stamp
	awaits   Mark
	member   *member
	exchange *exchange // while it communicates
	numbers  [2]uint32 // among the communicator's collectives; or among the sends to Dest, and the receives from Source
	left     sim.Time  // of a Compute's work
	end      sim.Time  // of a Compute, if nothing changes
}

// Mark is a point in a stream: the end of so many of its kernels.
type Mark struct {
	stream  int32
	kernels int64
}

// stream runs its kernels one at a time, in order.
type stream struct {
	device             *Device
	first, last        *Kernel
	launched, finished int64
	isRunning          bool
	free               observe.Stamp
}

// Device is one rank's GPU.
type Device struct {
	world    *World
	shard    *shardState
	rank     int32
	cpu      *hardware.CPU
	observer *observe.Observer
	host     Host

	streams []*stream
	events  []Mark
	members map[*mpi.Group]*member
	awaited []Mark // by the host; empty unless it waits
	sharing
}

// Start gives the device its program.
func (d *Device) Start(host Host) { d.host = host }

// Stop drops all work, as the rank has died. Kernels of other ranks that need it never end.
func (d *Device) Stop() {
	d.account()
	for _, s := range d.streams {
		for k := s.first; k != nil; k = k.next {
			k.device = nil
		}
	}
	d.streams, d.events, d.awaited, d.computing, d.channels = nil, nil, nil, nil, 0
}

func (d *Device) stream(number int32) *stream {
	for len(d.streams) <= int(number) {
		d.streams = append(d.streams, &stream{device: d})
	}
	return d.streams[number]
}

// Launch has the host pay to put a kernel on its stream.
func (d *Device) Launch(k *Kernel) error {
	if k.Work != Compute {
		if err := d.prepare(k); err != nil {
			return err
		}
	}
	d.cpu.Work(d.world.cluster.GPUs().LaunchOverhead, observe.CauseOverhead, k.Site)
	d.enqueue(k)
	return nil
}

func (d *Device) enqueue(k *Kernel) {
	s := d.stream(k.Stream)
	k.device, k.launched = d, d.cpu.Stamp()
	if s.launched++; s.first != nil {
		s.last.next, s.last = k, k
		return
	}
	s.first, s.last = k, k
	d.cpu.Node().At(k.launched.At, s)
}

// End is the point that a stream reaches when all that it has been given is done.
func (d *Device) End(stream int32) Mark { return Mark{stream, d.stream(stream).launched} }

// Ends lists the End of every stream.
func (d *Device) Ends() (all []Mark) {
	for number := range d.streams {
		all = append(all, d.End(int32(number)))
	}
	return all
}

// Record makes an event stand for the End of a stream.
func (d *Device) Record(stream, event int32) {
	d.events = append(d.events, make([]Mark, max(int(event)+1-len(d.events), 0))...)
	d.events[event] = d.End(stream)
}

// Event is the point that an event stands for.
func (d *Device) Event(event int32) Mark { return d.events[event] }

// Hold keeps a stream's later kernels back until another has reached a point.
func (d *Device) Hold(stream int32, until Mark, site observe.Site) {
	if !d.hasReached(until) {
		d.enqueue(&Kernel{Work: awaitEvent, Stream: stream, Site: site, awaits: until})
	}
}

func (d *Device) hasReached(m Mark) bool { return d.streams[m.stream].finished >= m.kernels }

// Await reports whether the host has to wait for some points. If so, it is told when they have been reached.
func (d *Device) Await(marks ...Mark) bool {
	d.awaited = slices.DeleteFunc(append(d.awaited[:0], marks...), d.hasReached)
	return len(d.awaited) > 0
}

// Fire runs when the stream's first kernel has been launched.
func (s *stream) Fire() {
	if s.first != nil && s.first.device != nil {
		s.advance(observe.Stamp{})
		s.device.advanceAll(s.free)
	}
}

// advance starts the stream's first kernel, if nothing holds it back. It reports whether the stream has passed an event.
func (s *stream) advance(cause observe.Stamp) (passed bool) {
	d := s.device
	for k := s.first; k != nil && !s.isRunning && k.launched.At <= d.cpu.Now(); k = s.first {
		if k.Work == awaitEvent && !d.hasReached(k.awaits) || k.Work == Collective && !k.member.isNext(k) {
			break
		}
		k.started = observe.Later(observe.Later(k.launched, s.free), cause)
		switch k.started.At, s.isRunning = d.cpu.Now(), true; k.Work {
		case Compute:
			d.startCompute(k)
		case awaitEvent:
			s.pop(k.started)
			passed = true
		default:
			d.startCommunicating(k)
		}
	}
	return passed
}

// pop ends the stream's first kernel.
func (s *stream) pop(at observe.Stamp) {
	s.first, s.isRunning, s.free = s.first.next, false, at
	if s.finished++; s.first != nil && s.first.launched.At > at.At {
		s.device.cpu.Node().At(s.first.launched.At, s)
	}
}

// finish ends a kernel now, and starts what waited for it.
func (d *Device) finish(k *Kernel, at observe.Stamp) {
	d.report(k, at.At)
	d.streams[k.Stream].pop(at)
	k.device, k.next, k.exchange = nil, nil, nil
	d.advanceAll(at)
}

func (d *Device) report(k *Kernel, end sim.Time) {
	d.observer.Kernel(&observe.Kernel{Span: observe.Span{Start: k.started.At, End: end, Call: k.Name, Site: k.Site}, Stream: k.Stream, Computes: k.Work == Compute})
}

func (d *Device) advanceAll(cause observe.Stamp) {
	for again := true; again; {
		again = false
		for _, s := range d.streams {
			again = s.advance(cause) || again
		}
	}
	if len(d.awaited) > 0 {
		if d.awaited = slices.DeleteFunc(d.awaited, d.hasReached); len(d.awaited) == 0 {
			d.host.Synchronized(cause.Trail)
		}
	}
}
