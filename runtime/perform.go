package runtime

import (
	"commlab/coll"
	"commlab/internal/observe"
	"commlab/mpi"
)

// Here an operation becomes a call of the library, and the call's requests come back.

func (r *rank) perform(op *Op) {
	class := op.Call.class()
	if class == local {
		r.doLocal(op)
		return
	}
	r.beginCall(op)
	if r.hasReceipt(op.Call) {
		r.current.receipt = Receipt{r.statuses, r.received}
		r.received++
	}
	switch class {
	case pointToPoint:
		r.doPointToPoint(op)
	case onRequests:
		r.doOnRequests(op)
	case collective, neighborhood, setsUp, makesComm, barrier:
		r.doCollective(op)
	case accessing:
		r.doAccess(op)
	case onWindow:
		r.doOnWindow(op)
	case onFile:
		r.process.DoIO(op.Site, op.Duration)
	case onStream:
		r.doOnStream(op)
	case probing:
		r.doProbe(op)
	case recovering:
		r.await(r.process.Recover(op.Site), 0)
	}
}

func (r *rank) doLocal(op *Op) {
	p := r.process
	switch op.Call {
	case Compute:
		d := op.Duration.Times(1 / r.speed)
		if run := r.shard.run; run.job.Rework != nil {
			d = run.job.Rework(int(r.world.Rank), run.sites.lookUp(op.Site), d)
		}
		if p.CPU().HasSeveral() {
			r.hold(op.Slot, p.Icompute(op.Site, op.Detail.CPU, d), Receipt{})
			return
		}
		before := p.CPU().Compute
		p.Observer().BeginSpan(observe.Computing, op.Site, &p.CPU().Times)
		p.Compute(op.Site, d)
		if r.extra != nil && r.extra.gpu != nil {
			r.extra.gpu.HostComputes()
		}
		if len(op.Slots)+len(op.Writes) > 0 {
			r.checkIdle(op, op.Slots, op.Writes)
			r.touchAll(op.Slots, op.Writes, before)
		}
	case Phase:
		p.Observer().EnterPhase(op.Detail.Text, p.CPU().Clock())
	case Print, Warn:
		r.shard.output = append(r.shard.output, line{p.CPU().Clock(), r.world.Rank, op.Call == Warn, op.Detail.Text})
	case Fail:
		p.Fail(&ProgramError{Err: op.Detail.Err})
	case Allocate:
		*r.buffer(op.Buffer) = bufferUse{sized: true, size: op.Size, touched: p.CPU().Compute}
		if op.Peer == 0 || r.hasGPU() {
			p.Allocate(op.Buffer, op.Tag, op.Peer != 0)
		}
	case FreeComm:
		p.FreeComm(r.comm(op.Comm))
	case Free:
		r.returnBuffers(op.Slot)
		r.slots[op.Slot].request.Slot = freedSlot
		r.slots[op.Slot] = slot{}
	}
}

func (r *rank) doProbe(op *Op) {
	want := mpi.Recv{Comm: r.comm(op.Comm), Source: op.Source, Tag: op.RecvTag}
	if op.Call.has(claims) {
		r.process.Mprobe(op.Site, &want, !op.Call.Polls(), op.Detail.Claim)
	} else {
		r.process.Probe(op.Site, &want, !op.Call.Polls())
	}
}

func (r *rank) doPointToPoint(op *Op) {
	p := r.process
	r.useBuffers(op)
	switch {
	case op.Call == Sendrecv:
		receiving, sending := p.Sendrecv(op.Site, r.recvOf(op), r.sendOf(op))
		r.await(receiving, 0)
		r.await(sending, 1)
	case op.Call.has(claims):
		r.holdOrAwait(op, p.Imrecv(op.Site, op.Detail.Claim, op.Into))
	case op.Call.IsBuffered():
		request := p.Bsend(op.Site, r.sendOf(op))
		if request.Slot = freedSlot; op.split {
			r.hold(op.Slot, request, Receipt{})
		}
	case op.Call.Sends():
		r.holdOrAwait(op, p.Isend(op.Site, r.sendOf(op)))
	default:
		r.holdOrAwait(op, p.Irecv(op.Site, r.recvOf(op)))
	}
}

// sendOf is valid until the shard's next operation.
func (r *rank) sendOf(op *Op) *mpi.Send {
	s := &r.shard.send
	s.Comm, s.Dest, s.Tag, s.Size, s.Buffer, s.Synchronous = r.comm(op.Comm), op.Peer, op.Tag, op.Size, op.Buffer, op.Call.IsSynchronous()
	if s.Payload, s.Posting = nil, (mpi.Posting{}); op.Detail != nil {
		s.Payload, s.Posting = op.Detail.Payload, op.Detail.Posting
	}
	return s
}

func (r *rank) recvOf(op *Op) *mpi.Recv {
	recv := &r.shard.recv
	recv.Comm, recv.Source, recv.Tag, recv.Buffer, recv.Posting = r.comm(op.Comm), op.Source, op.RecvTag, op.Into, mpi.Posting{}
	if op.Detail != nil {
		recv.Posting = op.Detail.Posting
	}
	return recv
}

// useBuffers notes that a call reads its Buffer and writes its Into.
func (r *rank) useBuffers(op *Op) {
	if op.Buffer > 0 || op.Into > 0 {
		r.lendBuffers(op, op.Buffer, op.Into)
		r.touchByCall(op.Buffer, op.Into)
	}
}

func (r *rank) holdOrAwait(op *Op, request *mpi.Request) {
	if op.nonblocking() {
		r.hold(op.Slot, request, r.current.receipt)
	} else {
		r.await(request, 0)
	}
}

// await makes the current call wait for a request that it posted.
func (r *rank) await(request *mpi.Request, which int) {
	request.Slot, r.current.requests[which] = blockingSlot, request
	r.process.Await(request)
}

// hold keeps a request for a later call to complete.
func (r *rank) hold(number int32, request *mpi.Request, receipt Receipt) {
	request.Slot = number
	s := &r.slots[number]
	s.request, s.log, s.index, s.entry, s.call = request, receipt.log, receipt.index, r.current.entry, r.current.listedAs
}

func (r *rank) doOnRequests(op *Op) {
	switch p := r.process; {
	case op.Call == Cancel:
		p.Cancel(op.Site, r.slots[op.Slot].request)
	case op.Call.Answers() && op.Slot == SameRequests:
		r.extra.completed = r.extra.completed[:0]
		p.AskAgain(op.Site, calls[op.Call].question, !op.Call.Polls())
	case op.Call.Answers():
		requests := r.shard.requests[:0]
		for _, number := range op.Slots {
			requests = append(requests, r.slots[number].request)
		}
		r.shard.requests = requests
		x := r.extras()
		x.completed = x.completed[:0]
		p.Ask(op.Site, calls[op.Call].question, !op.Call.Polls(), requests)
	default:
		p.BeginWait(op.Site)
		for _, number := range op.Slots {
			p.Await(r.slots[number].request)
		}
	}
}

// makingCall is the small collective whose time making a communicator takes.
var makingCall = coll.Call{Kind: coll.Allreduce, Type: coll.Int32, Size: 8}

func (r *rank) doCollective(op *Op) {
	class, kind := op.Call.class(), calls[op.Call].kind
	spec := mpi.Collective{
		Comm: r.comm(op.Comm), Label: uint8(op.Call), Buffer: op.Buffer, Into: op.Into,
		Call:        coll.Call{Kind: kind, Type: op.Type, Root: int(op.Peer), Size: op.Size, Nonblocking: op.Call.PostsRequest()},
		Nonblocking: op.nonblocking(), Persistent: op.Call.has(persistent),
	}
	if d := op.Detail; d != nil {
		spec.Method, spec.Call.Sizes, spec.Call.NonCommutative = d.Method, d.Sizes, d.NonCommutative
		spec.Call.List, spec.Terms, spec.AwaitEntries = d.List, d.Terms, d.AwaitEntries
	}
	job := &r.shard.run.job
	if job.Overruled[kind] && class == collective {
		spec.Method = coll.Method{}
	}
	switch class {
	case setsUp:
		r.process.InitCollective(op.Site, &spec)
		return
	case makesComm:
		spec.Call, spec.Internal = makingCall, true
	case barrier:
		spec.Call, spec.Internal = coll.Call{Kind: coll.Barrier}, true
	case neighborhood:
		r.prepareNeighbors(op, &spec)
	}
	request, choice := r.process.Icollective(op.Site, &spec)
	switch {
	case request.Failed():
	case class == collective:
		r.shard.countMethods(kind, choice, request)
		r.noteCollective(op, &spec)
		if job.Record.Events || job.Record.Collectives {
			r.shard.at(op.Site, op.Call).noteRun(&spec, choice)
		}
	case op.Call == WinCreate:
		mpi.WindowHost{Process: r.process}.RegisterWindow(spec.Comm.Group, op.Size)
	}
	r.holdOrAwait(op, request)
}

// Reaped implements mpi.App.
func (r *rank) Reaped(request *mpi.Request) {
	if request.Slot == mpi.NoSlot {
		r.reapedByWindow(request)
		return
	}
	if r.shard.run.job.Record.Transcript {
		r.transcribeReaped(request)
	}
	c := &r.current
	receipt, entry, call := c.receipt, c.entry, c.listedAs
	if request.Slot == blockingSlot {
		if c.requests[0] == request {
			c.requests[0] = nil
		} else {
			c.requests[1] = nil
		}
	} else {
		s := &r.slots[request.Slot]
		receipt, entry, call = Receipt{s.log, s.index}, s.entry, s.call
		r.returnBuffers(request.Slot)
		*s = slot{}
		if c.Answers() {
			r.extra.completed = append(r.extra.completed, request.Slot)
		}
		if request.Kind == mpi.ComputeRequest {
			return
		}
		r.countOverlap(request, call)
	}
	c.blame.note(request)
	if request.Kind != mpi.RecvRequest {
		if receipt.log != nil && (c.Call != Sendrecv || request.Slot != blockingSlot) {
			receipt.fill(request.Status())
		}
		return
	}
	status := request.Status()
	if call != Sendrecv {
		r.shard.callBooks.charge(&r.calls.entries[entry], 0, status.Size, status.Size, 0)
	}
	if into := request.Buffer(); into > 0 {
		r.checkRoom(request.Site, into, status.Size)
		r.touchByCall(0, into)
	}
	if receipt.log != nil {
		receipt.fill(status)
	}
}
