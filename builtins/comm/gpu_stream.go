package comm

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"commlab/builtins/bind"
	"commlab/internal/sim"
	"commlab/runtime"
)

var streamsPage = &bind.Page{Name: "comm-streams", Title: "GPU streams", Intro: "A stream is a queue of kernels on the rank's GPU. They run in order, beside the host and the other streams. " +
	"A call only launches its kernel, which costs the host `launch_overhead`. [GPUs](../gpus.md) is the guide. The calls that communicate are NCCL's, and take these arguments.\n\n" +
	"| argument | meaning |\n|---|---|\n" +
	"| `size` | bytes, or a device buffer: the whole vector for allreduce, bcast and reduce, else one rank's or one pair's block |\n" +
	"| `comm` | the communicator, if not the one that made the stream |\n" +
	"| `algorithm` | `\"ring\"`; for allreduce also `\"tree\"`, `\"nvls\"`, `\"nvls_tree\"` or `\"collnet\"`. An alltoall and a send are `\"direct\"` |\n" +
	"| `protocol` | `\"ll\"`, `\"ll128\"` or `\"simple\"`, in any case |\n" +
	"| `channels` | from 1 to 64. NCCL's tuning model chooses whichever of these three is left out |\n" +
	"| `type` | as for `comm`; a reduction's default is `\"float32\"` where that divides the size |"}

var (
	streamClass = bind.NewClass[*streamValue](streamsPage, "stream")
	eventClass  = bind.NewClass[*eventValue](streamsPage, "event")
)

// A streamValue is one of the streams of a rank's GPU.
type streamValue struct {
	bind.Immutable
	comm   *commValue
	number int32
}

func (s *streamValue) Type() string                             { return "stream" }
func (s *streamValue) String() string                           { return fmt.Sprintf("<stream %d>", s.number) }
func (s *streamValue) Attr(name string) (starlark.Value, error) { return streamClass.Attr(s, name) }
func (s *streamValue) AttrNames() []string                      { return streamClass.AttrNames() }

// An eventValue is a point in a stream.
type eventValue struct {
	bind.Immutable
	rank   *scriptRank
	number int32
}

func (e *eventValue) Type() string                             { return "event" }
func (e *eventValue) String() string                           { return fmt.Sprintf("<event %d>", e.number) }
func (e *eventValue) Attr(name string) (starlark.Value, error) { return eventClass.Attr(e, name) }
func (e *eventValue) AttrNames() []string                      { return eventClass.AttrNames() }

// onGPUs makes an example of the body of an app that has a stream, s.
func onGPUs(body ...string) string {
	example := "def app(comm):\n    s = comm.stream()\n"
	for _, line := range body {
		example += "    " + line + "\n"
	}
	return example + "\nprint(run(app, machine(\"dgx_a100\"), ranks = 4).time)"
}

type streamBody = func(*streamValue, bind.Call) (starlark.Value, error)

func ownStreamOnly(body streamBody) streamBody {
	return func(s *streamValue, c bind.Call) (starlark.Value, error) {
		if err := s.comm.rank.check(c); err != nil {
			return nil, err
		}
		return body(s, c)
	}
}

func init() {
	commClass.In(streamsPage).Method(bind.Doc{Signature: "stream()", Example: onGPUs("s.compute(1 * ms)", "s.allreduce(16 * MiB)", "s.synchronize()"),
		Help: "Makes a stream on this rank's GPU. A rank that ends waits for all of its streams first."}, ownRankOnly((*commValue).stream))
	streamClass.Folding().Method(bind.Doc{Signature: "compute(seconds=None, *, flops=None, jitter=0)", Example: onGPUs("s.compute(1 * ms)", "s.compute(flops = 1e12)"),
		Help: "Launches a kernel that computes for `seconds`, or for so many `flops` at the machine's `gpu_flops`. NCCL kernels that run beside it slow it down. `jitter` is as for `comm.compute`."},
		ownStreamOnly((*streamValue).compute))
	declareKernels()

	ordered := onGPUs("other = comm.stream()", "s.compute(1 * ms)", "done = s.record()", "other.wait(done)", "other.allreduce(1 * MiB)", "done.synchronize()")
	streamClass.Method(bind.Doc{Signature: "record()", Help: "Gives an event, which happens when all that has been launched on the stream so far has ended.", Example: ordered},
		ownStreamOnly(func(s *streamValue, c bind.Call) (starlark.Value, error) {
			r := s.comm.rank
			e := &eventValue{rank: r, number: r.events}
			r.events++
			return e, s.order(c, runtime.EventRecord, e.number, c.Unpack())
		}))
	streamClass.Folding().Method(bind.Doc{Signature: "wait(event)", Help: "Holds back what is launched on the stream from now on, until `event` has happened. The host goes on.", Example: ordered},
		ownStreamOnly((*streamValue).wait))
	streamClass.Folding().Method(bind.Doc{Signature: "synchronize()", Example: onGPUs("s.compute(1 * ms)", "s.synchronize()"),
		Help: "Makes the host wait until all that has been launched on the stream has ended. It is no MPI call, so the library makes no progress in it."},
		ownStreamOnly(func(s *streamValue, c bind.Call) (starlark.Value, error) {
			return starlark.None, s.order(c, runtime.StreamSynchronize, 0, c.Unpack())
		}))
	eventClass.Folding().Method(bind.Doc{Signature: "synchronize()", Help: "Makes the host wait until the event has happened.", Example: ordered},
		func(e *eventValue, c bind.Call) (starlark.Value, error) {
			if err := errors.Join(e.rank.check(c), c.Unpack()); err != nil {
				return nil, err
			}
			op, _ := e.rank.begin(c, runtime.EventSynchronize)
			op.Slot = e.number
			_, err := e.rank.add(op)
			return starlark.None, err
		})
}

func (v *commValue) stream(c bind.Call) (starlark.Value, error) {
	// Each kernel that ends looks at every stream of its GPU.
	const mostStreams = 1024
	r := v.rank
	if err := errors.Join(c.Unpack(), r.checkGPU()); err != nil {
		return nil, err
	}
	if r.streams++; r.streams > mostStreams {
		return nil, fmt.Errorf("a rank can have %d streams; make them once, outside the loop", mostStreams)
	}
	return &streamValue{comm: v, number: r.streams - 1}, nil
}

// order adds an operation that launches nothing, unless reading its arguments has failed.
func (s *streamValue) order(c bind.Call, kind runtime.Call, event int32, err error) error {
	if err != nil {
		return err
	}
	op, _ := s.comm.rank.begin(c, kind)
	op.Tag, op.Slot = s.number, event
	_, err = s.comm.rank.add(op)
	return err
}

func (s *streamValue) wait(c bind.Call) (starlark.Value, error) {
	var value starlark.Value
	if err := c.Unpack(&value); err != nil {
		return nil, err
	}
	e, ok := value.(*eventValue)
	switch {
	case !ok:
		return nil, bind.BadArgument("event", fmt.Errorf("got %s, want an event from stream.record()", value.Type()))
	case e.rank != s.comm.rank:
		return nil, errForeign
	}
	return starlark.None, s.order(c, runtime.StreamWait, e.number, nil)
}

func (s *streamValue) compute(c bind.Call) (starlark.Value, error) {
	var a [3]starlark.Value
	if err := c.Bind(a[:]); err != nil {
		return nil, err
	}
	if (a[0] == nil) == (a[1] == nil) {
		return nil, errors.New("give exactly one of seconds and flops")
	}
	r, given := s.comm.rank, 0
	if a[0] == nil {
		given = 1
	}
	amount, err := bind.ToNonNegative(a[given])
	if err != nil {
		return nil, bind.BadArgument(c.Names[given], err)
	}
	op, _ := r.begin(c, runtime.KernelCompute)
	if rate := r.run.platform.GPU.Flops; a[0] == nil {
		amount /= cmp.Or(rate, math.Inf(1))
	}
	op.Tag, op.Duration = s.number, sim.FromSeconds(amount)
	if err := setJitter(op, amount, a[2]); err != nil {
		return nil, err
	}
	_, err = r.add(op)
	return starlark.None, err
}

func (r *scriptRank) checkGPU() error {
	if r.run.IsReal {
		return errors.New("only a simulation has GPUs")
	}
	r.abandonTrial() // not every rank need have one
	return r.stream.CheckGPU()
}
