package comm

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"commlab/builtins/bind"
	"commlab/builtins/machines"
	"commlab/internal/hardware"
	"commlab/internal/hint"
	"commlab/internal/sim"
	"commlab/mpi"
	"commlab/runtime"
)

var faultsPage = &bind.Page{Name: "faults", Title: "Faults", Intro: "These make the entries of `run`'s `faults` list; [Faults](../faults.md) says what follows from them. " +
	"A fault happens once, `at` a time in seconds, or at random times with a mean `rate` a second, from `at` on. If the rank, node or link is `None`, one is picked at random each time, as the run's `seed` fixes. " +
	"A node is given by its number, or by its host name; a node list such as `\"n[05-08]\"` gives each of its nodes the fault."}

// A faultValue is one entry of run's faults.
type faultValue struct {
	bind.Immutable
	fault hardware.Fault
	hosts []string // unless nil, it strikes each of these nodes
}

func (f *faultValue) Type() string { return "fault" }

// String is the call that makes the fault.
func (f *faultValue) String() string {
	var arguments []string
	add := func(given bool, format string, value any) {
		if given {
			arguments = append(arguments, fmt.Sprintf(format, value))
		}
	}
	add(f.fault.Target != hardware.AnyTarget, "%d", f.fault.Target)
	add(f.hosts != nil, "%q", strings.Join(f.hosts, ","))
	add(f.fault.Link != "", "%q", f.fault.Link)
	add(f.fault.At > 0 || f.fault.Rate == 0, "at=%g", f.fault.At.Seconds())
	add(f.fault.Rate > 0, "rate=%g", f.fault.Rate)
	add(f.fault.Factor > 0, "factor=%g", f.fault.Factor)
	add(f.fault.Duration > 0, "duration=%g", f.fault.Duration.Seconds())
	return hardware.FaultNames[f.fault.Kind] + "(" + strings.Join(arguments, ", ") + ")"
}

func faultExample(fault, response, result string) string {
	return `def app(comm):
    for _ in range(4):
        comm.compute(1 * ms)
        comm.alltoall(100 * KiB)
        if comm.failed():
            comm = comm.recover()
            break
    return ` + result + `

r = run(app, machine("ideal", topology = mesh([4]), link_bandwidth = 1 * GB), ranks = 4, faults = [` + fault + `], on_failure = "` + response + `")
print(r.returns)
print(r.faults())`
}

func init() {
	const when, howSlow = "*, at=None, rate=None", ", factor=10, duration=None"
	const slower = " `factor` times slower, for `duration` seconds or for good."
	for kind, d := range []bind.Doc{
		hardware.KillRank: {Signature: "(rank=None, " + when + ")", Help: "Kills a rank.", Example: "kill_rank(1, at = 2 * ms)"},
		hardware.KillNode: {Signature: "(node=None, " + when + ")", Help: "Kills every rank of a node.", Example: "kill_node(at = 2 * ms)"},
		hardware.SlowNIC:  {Signature: "(node=None, " + when + howSlow + ")", Help: "Makes the packets that a node's NIC sends and takes in" + slower, Example: "slow_nic(0, at = 0)"},
		hardware.SlowLink: {Signature: "(link=None, " + when + howSlow + ")", Help: "Makes a link, named as in `r.links()`," + slower + " `None` picks a random link among those that the job has used.",
			Example: "slow_link(rate = 1000, duration = 1 * ms)"},
	} {
		bind.Function(faultsPage, bind.Doc{Signature: hardware.FaultNames[kind] + d.Signature, Help: d.Help, Example: faultExample(d.Example, "shrink", "comm.size")},
			func(c bind.Call) (starlark.Value, error) { return makeFault(c, hardware.FaultKind(kind)) })
	}

	methods := commClass.In(faultsPage)
	example := func(response, result string) string {
		return faultExample("kill_rank(1, at = 2 * ms)", response, result)
	}
	know := func(d bind.Doc, answer func(*commValue) starlark.Value) {
		methods.Method(d, ownRankOnly(func(v *commValue, c bind.Call) (starlark.Value, error) {
			if err := cmp.Or(c.Bind(nil), v.rank.catchUp()); err != nil {
				return nil, err
			}
			return answer(v), nil
		}))
	}
	know(bind.Doc{Signature: "failed()", Help: "Whether this rank knows that the communicator has lost a rank, or that another rank has called `recover`. It takes no time.", Example: example("shrink", "comm.failed()")},
		func(v *commValue) starlark.Value { return starlark.Bool(v.rank.stream.Broken(v.group)) })
	know(bind.Doc{Signature: "failed_ranks()", Help: "A list of the communicator's ranks that this rank knows to be dead. It includes the holes that `on_failure=\"hole\"` left.", Example: example("hole", "comm.failed_ranks()")},
		func(v *commValue) starlark.Value {
			return rankList(v.group.Holes(v.rank.stream.Dead(v.group)))
		})
	methods.Method(bind.Doc{Signature: "recover()", Help: "Gives a new world communicator after a fault. It revokes all existing communicators, and waits until every living rank has called it too. The run's `on_failure` says what becomes of the dead ranks' places.",
		Example: example("shrink", "comm.rank")}, ownRankOnly((*commValue).recover))
	methods.Folding().Attribute(bind.Doc{Signature: "respawns", Help: "How many times this rank has been killed and started again.", Example: example("respawn", "comm.respawns")},
		func(v *commValue) (starlark.Value, error) { return starlark.MakeInt(v.rank.respawns), nil })
}

func rankList(ranks []int32) *starlark.List {
	return bind.ListOf(ranks, func(n int32) starlark.Value { return starlark.MakeInt(int(n)) })
}

func makeFault(c bind.Call, kind hardware.FaultKind) (starlark.Value, error) {
	var target starlark.Value
	at, rate, factor, duration := bind.NonNegativeArg(-1), bind.NonNegativeArg(-1), bind.NonNegativeArg(0), bind.NonNegativeArg(-1)
	if err := c.Unpack([]any{&target, &at, &rate, &factor, &duration}[:len(c.Names)]...); err != nil {
		return nil, err
	}
	const mostRate = 1e7 // with more, a run would make no progress between faults
	switch {
	case at < 0 && rate < 0:
		return nil, errors.New("give at=, a time in seconds, or rate=, faults a second")
	case rate == 0 || rate > mostRate:
		return nil, bind.BadArgument("rate", fmt.Errorf("got %g, want more than 0 and at most %g", rate, mostRate))
	case kind.Slows() && factor <= 1:
		return nil, bind.BadArgument("factor", fmt.Errorf("got %g, want more than 1", factor))
	case duration == 0:
		return nil, bind.BadArgument("duration", errors.New("got 0, want a time, or None for good"))
	}
	f := hardware.Fault{
		Kind: kind, Target: hardware.AnyTarget, At: sim.FromSeconds(float64(max(at, 0))), Rate: float64(max(rate, 0)),
		Factor: float64(factor), Duration: sim.FromSeconds(float64(max(duration, 0))),
	}
	var hosts []string
	var err error
	switch _, isName := target.(starlark.String); {
	case target == nil:
	case isName && (kind == hardware.KillNode || kind == hardware.SlowNIC):
		hosts, err = machines.ToHosts(target)
	case kind == hardware.SlowLink:
		f.Link, err = bind.ToString(target)
	default:
		f.Target, err = bind.ToInt32(target)
	}
	if err != nil {
		return nil, bind.BadArgument(c.Names[0], err)
	}
	return &faultValue{fault: f, hosts: hosts}, nil
}

// FaultArguments are run's arguments about faults.
type FaultArguments struct {
	List               starlark.Value
	Response, InFlight string
	Detection, Restart bind.NonNegativeArg
}

// Faults is nil unless the run has any.
func (a *FaultArguments) Faults() (*runtime.Faults, error) {
	response, err := hint.Choose[mpi.Response]("on_failure", a.Response, mpi.ResponseNames)
	if err != nil {
		return nil, err
	}
	cancel, err := hint.Choose[uint8]("in_flight", a.InFlight, []string{"deliver", "cancel"})
	if err != nil {
		return nil, err
	}
	f := &runtime.Faults{Hosts: map[int]string{}, FailurePolicy: mpi.FailurePolicy{
		Response: response, CancelInFlight: cancel == 1,
		DetectionDelay: sim.FromSeconds(float64(a.Detection)), RestartDelay: sim.FromSeconds(float64(a.Restart)),
	}}
	var values []*faultValue
	if a.List != nil {
		values, err = bind.ToList(a.List, func(value starlark.Value) (*faultValue, error) {
			if f, ok := value.(*faultValue); ok {
				return f, nil
			}
			return nil, fmt.Errorf("got %s, want a fault such as kill_rank(3, at = 1 * ms)", value.Type())
		})
	}
	if err != nil {
		return nil, bind.BadArgument("faults", err)
	}
	for _, value := range values {
		for _, host := range value.hosts {
			f.Hosts[len(f.List)] = host
			f.List = append(f.List, value.fault)
		}
		if value.hosts == nil {
			f.List = append(f.List, value.fault)
		}
	}
	if len(f.List) == 0 {
		return nil, nil
	}
	return f, nil
}

func (v *commValue) recover(c bind.Call) (starlark.Value, error) {
	if err := c.Bind(nil); err != nil {
		return nil, err
	}
	if !v.rank.run.hasFaults {
		return nil, errors.New("the run has no faults to recover from; call it only if comm.failed()")
	}
	op, _ := v.begin(c, runtime.Recover)
	if err := v.rank.ask(op); err != nil {
		return nil, err
	}
	group, rank := v.rank.stream.Recovered()
	world := v.child(membership{group, rank}, nil)
	// Agreeing on the new world takes a small collective's time.
	op, _ = world.begin(c, runtime.Dup)
	_, err := v.rank.add(op)
	return world, err
}
