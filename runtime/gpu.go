package runtime

// Here operations become kernels on a rank's GPU, and what the GPU did comes back.

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"commlab/coll"
	"commlab/coll/nccl"
	"commlab/internal/gpu"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
	"commlab/mpi/rma"
)

// gpuState is a rank's dealings with its GPU.
type gpuState struct {
	*gpu.Device
	lastSite observe.Site
	atCall   observe.GPUUse // when the current call began
	atEnd    observe.GPUUse // when the rank ended
}

// KernelCall is the Call that launches one of nccl.Collectives.
func KernelCall(kind coll.Kind) Call {
	call := KernelAllreduce
	for calls[call].kind != kind {
		call++
	}
	return call
}

// UsesStream reports whether the call launches work on a GPU, orders that, or waits for it.
func (c Call) UsesStream() bool { return c.class() == onStream }

// CheckGPU says why the rank cannot have streams or device buffers, or is nil.
func (s *Stream) CheckGPU() error { return s.shard.run.cluster.CheckGPU(s.world.Rank) }

// hasGPU fails the rank if it has none.
func (r *rank) hasGPU() bool {
	err := (*Stream)(r).CheckGPU()
	if err != nil {
		r.process.Fail(err)
	}
	return err == nil
}

func (r *rank) doOnStream(op *Op) {
	x, run := r.extras(), r.shard.run
	if x.gpu == nil {
		if !r.hasGPU() {
			return
		}
		x.gpu = &gpuState{Device: run.gpus.Device(r.world.Rank)}
		x.gpu.Start(r)
	}
	g := x.gpu
	switch g.lastSite = op.Site; op.Call {
	case EventRecord:
		g.Record(op.Tag, op.Slot)
	case StreamWait:
		g.Hold(op.Tag, g.Event(op.Slot), op.Site)
	case StreamSynchronize:
		r.synchronize(op.Site, g.End(op.Tag))
	case EventSynchronize:
		r.synchronize(op.Site, g.Event(op.Slot))
	case deviceSynchronize:
		r.synchronize(op.Site, g.Ends()...)
	default:
		r.launch(op)
	}
}

func (r *rank) launch(op *Op) {
	k := &gpu.Kernel{
		Work: gpu.Collective, Label: uint8(op.Call), Name: strings.TrimPrefix(op.Call.String(), "stream."), Site: op.Site, Stream: op.Tag,
		Comm: r.comm(op.Comm), Call: nccl.Call{Kind: calls[op.Call].kind, Type: op.Type, Root: op.Peer, Size: op.Size},
	}
	if op.Detail != nil {
		k.Wish = op.Detail.NCCL
	}
	switch op.Call {
	case KernelCompute:
		k.Work, k.Duration = gpu.Compute, op.Duration.Times(1/r.speed)
	case KernelSend, KernelSendrecv:
		k.Work, k.Dest, k.Source, k.Expected = gpu.PointToPoint, op.Peer, op.Source, NoSize
	case KernelRecv:
		k.Work, k.Dest, k.Source, k.Expected = gpu.PointToPoint, mpi.ProcNull, op.Source, NoSize
		if op.RecvTag != 0 {
			k.Expected = op.Size
		}
	}
	if err := r.extra.gpu.Launch(k); err != nil {
		r.process.Fail(err)
	} else if k.Work == gpu.Collective {
		r.shard.countKernel(k)
	}
}

func (o *observations) countKernel(k *gpu.Kernel) {
	count := MethodCount{Kind: k.Call.Kind, Within: k.Call.Kind, NCCL: k.Method}
	count.Requested.Algorithm, count.Ran.Algorithm = k.Method.Algorithm.String(), k.Method.Algorithm.String()
	for i := range o.methods {
		if count.Calls = o.methods[i].Calls; o.methods[i] == count {
			o.methods[i].Calls++
			return
		}
	}
	count.Calls = 1
	o.methods = append(o.methods, count)
}

// synchronize stops the host until its GPU has reached some points. It is in no MPI call, so the library makes no progress.
func (r *rank) synchronize(site observe.Site, marks ...gpu.Mark) {
	if g := r.extra.gpu; g.Await(marks...) {
		g.atCall = g.Use()
		r.shard.run.world.Suspend(r.world.Rank, site)
	}
}

// awaitGPU makes a rank whose program has ended wait for its kernels. It reports whether there are any.
func (r *rank) awaitGPU() bool {
	g := r.extra.gpu
	if g == nil || !g.Await(g.Ends()...) {
		return false
	}
	r.perform(&Op{Call: deviceSynchronize, Site: g.lastSite})
	return true
}

// Synchronized implements gpu.Host.
func (r *rank) Synchronized(cause *observe.Trail) {
	r.shard.run.world.Resume(r.world.Rank, cause)
}

// countGPUWait splits a wait for the GPU by what that was doing meanwhile.
func (s *CallSite) countGPUWait(g *gpuState, waited sim.Time) {
	book := func(cause WaitCause, d sim.Time) {
		if d = min(d, waited); d > 0 {
			s.Waits[cause].Add(d)
			waited -= d
		}
	}
	use := g.Use()
	book(gpuComputing, use.Compute-g.atCall.Compute)
	book(imbalance, use.Late-g.atCall.Late)
	book(transfer, waited)
}

// Communicated implements gpu.Host.
func (r *rank) Communicated(k *gpu.Kernel, seen *gpu.Overlap) {
	s := r.shard.at(k.Site, Call(k.Label))
	o := mpi.Overlap{Post: r.shard.run.cluster.GPUs().LaunchOverhead, Window: seen.Window, Stolen: seen.Stolen, Exposed: seen.Exposed}
	if k.Work == gpu.PointToPoint {
		o.Transfer = seen.Transfer.Plus(o.Post)
		s.Overlap.add(&o)
		s.Overlap.Hidden.Add(HiddenShare(float64(o.Post+o.Stolen+o.Exposed), float64(o.Transfer)))
		return
	}
	shape := CollectiveShape{Ranks: int(k.Comm.Size), SizeClass: bits.Len64(uint64(k.Call.Size)), Type: k.Call.Type, NCCL: k.Wish}
	sums := ofShape(&s.Collectives, shape, k.Comm.Group, coll.Method{})
	sums.add(&o)
	sums.Bytes.Add(sim.Time(k.Call.Size))
}

// hideBehindGPU counts the GPU's compute for an MPI request, as the host's is.
func (r *rank) hideBehindGPU(o *mpi.Overlap, request *mpi.Request) {
	g := r.extra.gpu
	o.Window = max(o.Window, g.ComputedBetween(request.PostedAt(), request.DoneAt()))
	o.Exposed = max(o.Exposed-g.ComputedBetween(r.current.start, request.DoneAt()), 0)
}

// settleGPUs runs between windows.
func (r *run) settleGPUs() error {
	err := r.gpus.Settle()
	if e, ok := errors.AsType[*gpu.SiteError](err); ok {
		return fmt.Errorf("rank %d failed in the kernel launched at %s: %w", e.Rank, r.sites.at(e.Site), e.Err)
	}
	m, ok := errors.AsType[*gpu.MismatchError](err)
	if !ok {
		return err
	}
	a, b := m.Callers[0], m.Callers[1]
	if b.Rank < a.Rank {
		a, b = b, a
	}
	return fmt.Errorf("deadlock: ranks %d and %d disagree on collective number %d that they launch on %s\n  rank %d launches %s\n  rank %d launches %s\n%s",
		a.Rank, b.Rank, m.Index+1, m.Group.Name, a.Rank, r.describeKernel(a.Kernel), b.Rank, r.describeKernel(b.Kernel),
		"NCCL hangs or gives wrong data unless all ranks launch the same collectives in the same order, with the same arguments")
}

func (r *run) describeKernel(k *gpu.Kernel) string {
	text := k.Name
	if k.Work == gpu.Compute {
		return fmt.Sprintf("%s (stream %d, launched at %s)", text, k.Stream, r.sites.at(k.Site))
	}
	if k.Work == gpu.Collective || k.Dest >= 0 {
		text += " of " + showBytes(k.Call.Size)
	}
	if k.Call.Type != nccl.DefaultType(k.Call.Kind, k.Call.Size) {
		text += " of " + k.Call.Type.String()
	}
	if k.Call.Kind.Rooted() {
		text += fmt.Sprint(" with root ", k.Call.Root)
	}
	if k.Wish != (nccl.Method{}) {
		text += fmt.Sprintf(" by %s, %s and %s", k.Method.Algorithm, k.Method.Protocol, counted(int(k.Method.Channels), "channel"))
	}
	if k.Work == gpu.PointToPoint && k.Dest >= 0 {
		text += fmt.Sprint(" to rank ", k.Comm.WorldRank(k.Dest))
	}
	if k.Work == gpu.PointToPoint && k.Source >= 0 {
		text += fmt.Sprint(" from rank ", k.Comm.WorldRank(k.Source))
	}
	return fmt.Sprintf("%s on %s (stream %d, launched at %s)", text, k.Comm.Name, k.Stream, r.sites.at(k.Site))
}

// gpuWaits is the chain of kernels that keeps a stuck rank's host waiting, if any does.
func (r *rank) gpuWaits() []gpu.Wait {
	if r.extra == nil || r.extra.gpu == nil {
		return nil
	}
	return r.extra.gpu.Waits()
}

// gpuObstacle is the first of them, or nil.
func (r *rank) gpuObstacle() *rma.Obstacle {
	chain := r.gpuWaits()
	if len(chain) == 0 {
		return nil
	}
	first := chain[0]
	o := &rma.Obstacle{Awaited: "its " + r.shard.run.describeKernel(first.Kernel), Rank: first.Peer, Missing: "launching its side of that " + first.Name}
	if o.Rank < 0 { // all have launched it, so one of them has died
		o.Rank = r.world.Rank
	}
	return o
}

// kernelOfTheDead explains the first stuck rank whose kernel needs a rank that was killed. It is "" if there is none.
func (r *run) kernelOfTheDead(stuck []int32) string {
	if !r.world.Disrupted() {
		return ""
	}
	for _, number := range stuck {
		for _, w := range r.ranks[number].gpuWaits() {
			if w.Work != gpu.Collective && w.Work != gpu.PointToPoint {
				continue
			}
			for _, member := range r.ranks[w.Rank].process.Dead(w.Comm.Group) {
				if dead := w.Comm.WorldRank(member); w.Work == gpu.Collective || member == w.Dest || member == w.Source {
					return fmt.Sprintf("missing partner: rank %d's %s needs rank %d, which was killed at %s; NCCL's kernels do not fail after a fault, but hang",
						w.Rank, w.Name, dead, showTime(r.ranks[dead].extras().killedAt))
				}
			}
		}
	}
	return ""
}

// kernelsInTheWay explains the first stuck rank whose kernel waits for one that has been launched, but cannot start.
func (r *run) kernelsInTheWay(stuck []int32) (lines []string) {
	const mostShown = 4
	for _, number := range stuck {
		chain := r.ranks[number].gpuWaits()
		for _, w := range chain[:min(len(chain), mostShown)] {
			if w.Behind != nil {
				lines = append(lines, fmt.Sprintf("rank %d has launched its side of rank %d's %s, but behind its %s", w.Peer, w.Rank, w.Name, r.describeKernel(w.Behind)))
			}
		}
		switch {
		case len(lines) == 0:
		case chain[len(chain)-1].Behind == nil:
			return lines
		case chain[0].Work == gpu.PointToPoint:
			return append(lines, "a long send waits for its receive, and a stream runs one kernel at a time; launch them in another order, or use sendrecv")
		default:
			return append(lines, "the ranks launched these in different orders, and a stream runs one kernel at a time; launch them in the same order, or on streams of their own")
		}
	}
	return nil
}

// checkKernelsMatched runs when all ranks have finished.
func (r *run) checkKernelsMatched() error {
	if site, rank, peer, found := r.gpus.Unmatched(); found && !r.world.Disrupted() {
		return fmt.Errorf("rank %d launches a kernel at %s, but rank %d finished without launching its side of it", rank, r.sites.at(site), peer)
	}
	return nil
}
