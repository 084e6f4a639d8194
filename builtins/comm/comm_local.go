package comm

import (
	"errors"
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"commlab/builtins/bind"
	"commlab/internal/sim"
	"commlab/runtime"
)

var bufferClass = bind.NewClass[*bufferValue](commPage, "buffer")

// A bufferValue names a piece of a rank's memory.
type bufferValue struct {
	bind.Immutable
	rank    *scriptRank
	id      int32
	size    int64
	isOnGPU bool
}

func (b *bufferValue) Type() string                             { return "buffer" }
func (b *bufferValue) String() string                           { return fmt.Sprintf("<buffer of %d bytes>", b.size) }
func (b *bufferValue) Attr(name string) (starlark.Value, error) { return bufferClass.Attr(b, name) }
func (b *bufferValue) AttrNames() []string                      { return bufferClass.AttrNames() }

func init() {
	foldingCommMethod(bind.Doc{Signature: "compute(seconds=None, *, flops=None, instructions=None, reads=None, writes=None, jitter=0)",
		Help: "Keeps the CPU busy outside MPI, for `seconds` or for so many `flops` or `instructions` at the machine's rate. " +
			"Interrupts, noise and a slow rank lengthen it. `reads` and `writes` are the buffers that it uses: one, or a list. " +
			"`jitter` scales it by a random factor that is uniform within 1 ± `jitter`. That takes one number from the sequence of `comm.random()`, but lets a loop [fold](../performance.md#making-a-run-quick).",
		Example: inApp(1, "comm.compute(100 * us)", "comm.compute(flops = 1e6, jitter = 0.05)")}, (*commValue).compute)
	bufferExample := inApp(2, "b = comm.buffer(1 * KiB)", "comm.compute(10 * us, writes = b)", "comm.allreduce(b)", "comm.compute(10 * us, reads = b)", "return b.size")
	// The stream itself refuses to fold a loop that makes buffers.
	foldingCommMethod(bind.Doc{Signature: "buffer(size, *, blocks=1, device=False)", Help: "Makes a buffer of `size` bytes, which any call takes in place of a size. It holds no data. It tells the simulator which calls and which `compute` use the same memory, for `r.windows()` and for the registration cache. " +
		"With `blocks`, it lies in so many pieces, as with a derived datatype, and each send and receive pays to pack or unpack them. With `device=True` it is in the memory of the rank's [GPU](../gpus.md).", Example: bufferExample},
		func(v *commValue, c bind.Call) (starlark.Value, error) {
			var size, blocks bind.CountArg
			var onGPU bool
			if err := c.Unpack(&size, &blocks, &onGPU); err != nil {
				return nil, err
			}
			if onGPU {
				if err := v.rank.checkGPU(); err != nil {
					return nil, err
				}
			}
			if most := min(max(size, 1), math.MaxInt32); blocks < 1 || blocks > most {
				return nil, bind.BadArgument("blocks", fmt.Errorf("got %d, want 1 to %d", blocks, most))
			}
			b := &bufferValue{rank: v.rank, id: v.rank.stream.NewBuffer(), size: int64(size), isOnGPU: onGPU}
			op, _ := v.rank.begin(c, runtime.Allocate)
			if op.Buffer, op.Size, op.Tag = b.id, b.size, int32(blocks); onGPU {
				op.Peer = 1
			}
			_, err := v.rank.add(op)
			return b, err
		})
	bufferClass.Folding().Attribute(bind.Doc{Signature: "size", Help: "The buffer's size in bytes.", Example: bufferExample},
		func(b *bufferValue) (starlark.Value, error) { return starlark.MakeInt64(b.size), nil })
	commMethod(bind.Doc{Signature: "now()", Help: "This rank's time, in seconds. Unlike an MPI call, it takes no time and lets no message advance.", Example: inApp(2, "comm.barrier()", "return comm.now()")},
		func(v *commValue, c bind.Call) (starlark.Value, error) {
			if err := c.Bind(nil); err != nil {
				return nil, err
			}
			if now, ok := v.rank.stream.ClockAhead(); ok {
				return starlark.Float(now.Seconds()), nil
			}
			if err := v.rank.catchUp(); err != nil {
				return nil, err
			}
			return starlark.Float(v.rank.stream.Now().Seconds()), nil
		})
	commClass.Folding().Attribute(bind.Doc{Signature: "is_real", Help: "Whether the run is on `real()`, where a benchmark needs more rounds than in a simulation.", Example: inApp(1, "return comm.is_real")},
		func(v *commValue) (starlark.Value, error) { return starlark.Bool(v.rank.run.IsReal), nil })
	foldingCommMethod(bind.Doc{Signature: "phase(name)", Help: "Starts a named phase of this rank, which lasts until the next. Queue statistics and times are also kept by phase.",
		Example: inApp(2, "comm.phase(\"solve\")", "comm.allreduce(8)")}, (*commValue).phase)
	commMethod(bind.Doc{Signature: "random()", Help: "A random number from 0 up to 1. Each rank has a sequence of its own, which the run's `seed` fixes.", Example: inApp(2, "return comm.random()")},
		func(v *commValue, c bind.Call) (starlark.Value, error) {
			if v.rank.stream.JitterAhead() {
				if err := v.rank.catchUp(); err != nil {
					return nil, err
				}
			}
			return starlark.Float(v.rank.stream.Random()), c.Bind(nil)
		})
}

func (r *scriptRank) toBuffer(value starlark.Value) (int32, error) {
	b, ok := value.(*bufferValue)
	switch {
	case !ok:
		return 0, fmt.Errorf("got %s, want a buffer from comm.buffer(size)", value.Type())
	case b.rank != r:
		return 0, errForeign
	}
	return b.id, nil
}

// toSize accepts a number of bytes or a buffer.
func (r *scriptRank) toSize(value starlark.Value) (size int64, buffer int32, err error) {
	if b, ok := value.(*bufferValue); ok {
		buffer, err = r.toBuffer(b)
		return b.size, buffer, err
	}
	size, err = bind.ToCount(value)
	return size, 0, err
}

func (v *commValue) compute(c bind.Call) (starlark.Value, error) {
	var a [6]starlark.Value
	if err := c.Bind(a[:]); err != nil {
		return nil, err
	}
	r, platform, given, seconds := v.rank, v.rank.run.platform, 0, 0.0
	op, _ := r.begin(c, runtime.Compute)
	for i, value := range a[:3] {
		if value == nil {
			continue
		}
		amount, err := bind.ToNonNegative(value)
		if err != nil {
			return nil, bind.BadArgument(c.Names[i], err)
		}
		switch given++; i {
		case 0:
			seconds = amount
		case 1:
			seconds = platform.WorkSeconds(amount, platform.Flops)
		default:
			seconds = platform.WorkSeconds(amount, platform.Instructions)
		}
	}
	if given != 1 {
		return nil, errors.New("give exactly one of seconds, flops and instructions")
	}
	var err error
	op.Duration = sim.FromSeconds(seconds)
	if err = setJitter(op, seconds, a[5]); err != nil {
		return nil, err
	}
	if reads := a[3]; reads != nil {
		if op.Slots, err = r.toBuffers(reads); err != nil {
			return nil, bind.BadArgument("reads", err)
		}
	}
	if writes := a[4]; writes != nil {
		if op.Writes, err = r.toBuffers(writes); err != nil {
			return nil, bind.BadArgument("writes", err)
		}
	}
	_, err = r.add(op)
	return starlark.None, err
}

func (r *scriptRank) toBuffers(value starlark.Value) ([]int32, error) {
	if _, isList := value.(starlark.Iterable); isList {
		return bind.ToList(value, r.toBuffer)
	}
	id, err := r.toBuffer(value)
	return []int32{id}, err
}

func (v *commValue) phase(c bind.Call) (starlark.Value, error) {
	var name string
	if err := c.Unpack(&name); err != nil {
		return nil, err
	}
	if name == "" {
		return nil, errors.New("a phase needs a name")
	}
	op, _ := v.rank.begin(c, runtime.Phase)
	op.Detail = v.rank.shard.phaseDetail(name)
	_, err := v.rank.add(op)
	return starlark.None, err
}

// phaseDetail is shared by all who enter a phase.
func (s *scriptShard) phaseDetail(name string) *runtime.Detail {
	const mostCached = 1 << 14
	d := s.phases[name]
	if d == nil {
		if s.phases == nil || len(s.phases) >= mostCached {
			s.phases = map[string]*runtime.Detail{}
		}
		d = &runtime.Detail{Text: name}
		s.phases[name] = d
	}
	return d
}

// setJitter reads the argument jitter, which may be nil, of a compute of so many seconds.
func setJitter(op *runtime.Op, seconds float64, jitter starlark.Value) (err error) {
	if jitter == nil {
		return nil
	}
	if op.Jitter.Spread, err = bind.ToNonNegative(jitter); err == nil && op.Jitter.Spread > 1 {
		err = fmt.Errorf("got %v, want a fraction from 0 to 1, such as 0.05 for 5%%", jitter)
	}
	if op.Jitter.Seconds = min(seconds, sim.End.Seconds()); err != nil {
		return bind.BadArgument("jitter", err)
	}
	return nil
}
