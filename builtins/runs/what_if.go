package runs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"go.starlark.net/starlark"

	"commlab/builtins/bind"
	"commlab/builtins/machines"
	"commlab/builtins/tables"
	"commlab/internal/machine"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/internal/study"
	"commlab/internal/study/mapping"
	"commlab/internal/table"
	"commlab/lang"
	"commlab/runtime"
)

const placing = `ranks_per_node=None, placement="block", bind="core", threads=1`

func init() {
	bind.Function(explainingPage, bind.Doc{Signature: "what_if(app, machine, ranks=None, *, " + placing + ", seeds=5)",
		Help: "Finds which change would speed an app up most. It runs the app once with each change, called a lever, and ranks the levers by the time saved. " +
			"Some need only a setting: ranks for each node, binding, the mapping of ranks to nodes, each collective's algorithm, eager limits, a progress thread. " +
			"Perfect balance and split phases need other code. The best of all those are also tried `\"together\"`. Others need hardware: latency, bandwidth, overhead, offload.\n\n" +
			"The table has `lever`, `change`, `time`, `saved`, `gain`, `spread`, `verdict`, in `confirm` the launcher's option or library's setting that would test the gain on a real machine, " +
			"and what the lever `needs`: a `\"setting\"`, `\"code\"` or `\"hardware\"`. A gain under 0.5% is `\"no change\"`. " +
			"If the time depends on the seed, as with noise or random imbalance, each figure is the mean of `seeds` runs, " +
			"which are compared seed by seed. `spread` is half of the 95% confidence interval of `saved`, and a gain within it is `\"indistinguishable\"`. What the app prints is dropped.",
		Example: exchangeExample("", `print(what_if(app, machine("myrinet"), 16))`)}, whatIf)
	bind.Function(explainingPage, bind.Doc{Signature: "tolerance(app, machine, ranks, parameter, *, slowdown=0.05, " + placing + ", seed=1)",
		Help: "Finds how much of a cost an app can bear: the value of the machine's `parameter` at which the run is slower by the share `slowdown`. " +
			"Times and slowdowns are raised; rates, and limits such as `nic_entries`, are lowered. A run that fails counts as too slow. " +
			"`(size, value)` points are scaled together. It gives `None` if no value slows the run that much. For a replay, `ranks` may be `None`.",
		Example: exchangeExample("", `print(tolerance(app, machine("myrinet"), 16, "latency"))`)}, tolerance)
	bind.Function(explainingPage, bind.Doc{Signature: "sensitivity(app, machine, ranks=None, *, " + placing + ", seed=1)",
		Help: "Shows how far a run's time rests on estimates. The table has a row for each `parameter` that is a cost and whose `origin` is an estimate. " +
			"`low` is the run's time with that cost halved, and `high` with it doubled; for a rate, half the cost is twice the rate. " +
			"`swing` is their difference as a share of the run's time, and the largest comes first.",
		Example: exchangeExample("", `print(sensitivity(app, machine("myrinet"), 16).head(3))`)}, sensitivity)
	resultClass.In(explainingPage).Method(bind.Doc{Signature: "mapping()",
		Help: "Gives a `placement` that keeps ranks which talk much on one node, or on near ones: a list of each rank's node. It uses the run's own nodes, each with as many ranks as before. " +
			"Without `record=[\"traffic\"]`, the run is simulated once more.",
		Example: `r = run(apps.halo(), "slingshot", 64, ranks_per_node = 8)
print(run(apps.halo(), "slingshot", 64, placement = r.mapping()).time / r.time)`}, mapRanks)
}

// An experiment runs one app under many setups.
type experiment struct {
	bind.Call
	Spec
	seeds []uint64
}

func newExperiment(c bind.Call, app starlark.Value, m machines.Arg, shape JobArguments, seed uint64) (*experiment, error) {
	job, err := shape.Job()
	job.Seed = seed
	return &experiment{c, Spec{App: app, Machine: m.Machine, Job: job}, []uint64{seed}}, err
}

// run drops what the app prints.
func (e *experiment) run(env lang.Env, s study.Setup) (*runtime.Result, error) {
	spec := e.Spec
	spec.Machine, spec.Job, env.Print = s.Machine, s.Job, func(string) {}
	execute := func(rework func(int, runtime.Position, sim.Time) sim.Time) (*runtime.Result, error) {
		spec.Job.Rework = rework
		r, err := spec.Execute(&env)
		if err != nil {
			return nil, err
		}
		return r.Result, nil
	}
	if s.Balanced {
		return study.RunBalanced(s.Ranks(), execute)
	}
	return execute(nil)
}

// measure times each setup with each seed, on all cores. The failure of an unchanged run is an error.
// A change may break the app, as a lower eager limit does one that relies on buffering, and that is an outcome.
func (e *experiment) measure(setups []study.Setup, unchanged bool) ([]study.Trial, error) {
	seeds, shared := len(e.seeds), []starlark.Value{e.App, &machines.Value{Machine: e.Machine}}
	runs, err := tables.MeasurePoints(e.Call, len(setups)*seeds, shared, func(env *lang.Env, i int) (*table.Table, error) {
		s := setups[i/seeds]
		if s.Job.Seed = e.seeds[i%seeds]; !unchanged {
			env.Warn = func(string) {}
		}
		res, err := e.run(*env, s)
		switch {
		case err == nil:
			return table.New(tables.GuessedColumn("time", []table.Cell{table.Float(res.Time.Seconds())})), nil
		case unchanged || env.Context.Err() != nil:
			return nil, err
		}
		_, message := lang.Explain(err)
		return table.New(tables.GuessedColumn("failure", []table.Cell{table.Text(firstLine(message))})), nil
	})
	if err != nil {
		return nil, err
	}
	trials := make([]study.Trial, len(setups))
	for i, run := range runs {
		trial := &trials[i/seeds]
		if failure := run.Find("failure"); failure != nil {
			trial.Failure = failure.At(0).String()
		} else {
			trial.Times = append(trial.Times, run.Find("time").At(0).Float())
		}
	}
	return trials, nil
}

func (e *experiment) setup() study.Setup { return study.Setup{Machine: e.Machine, Job: e.Job} }

// baseline is the unchanged run's time with each seed.
func (e *experiment) baseline() ([]float64, error) {
	trials, err := e.measure([]study.Setup{e.setup()}, true)
	if err != nil {
		return nil, err
	}
	return trials[0].Times, nil
}

// quietEnv is for further runs, whose warnings the baseline has given.
func (e *experiment) quietEnv() lang.Env {
	env := *e.Env()
	env.Warn = func(string) {}
	return env
}

func whatIf(c bind.Call) (starlark.Value, error) {
	const mostSeeds = 1000
	var app starlark.Value
	var m machines.Arg
	var shape JobArguments
	var seeds bind.CountArg
	if err := c.Unpack(&app, &m, &shape.Ranks, &shape.PerNode, &shape.Placement, &shape.Bind, &shape.Threads, &seeds); err != nil {
		return nil, err
	}
	if seeds < 1 || seeds > mostSeeds {
		return nil, bind.BadArgument("seeds", fmt.Errorf("got %d, want 1 to %d", seeds, mostSeeds))
	}
	e, err := newExperiment(c, app, m, shape, 1)
	if err != nil {
		return nil, err
	}
	for seed := uint64(2); seed <= uint64(seeds); seed++ {
		e.seeds = append(e.seeds, seed)
	}
	baseline, err := e.baseline()
	if err != nil {
		return nil, err
	}
	if slices.Min(baseline) == slices.Max(baseline) {
		baseline, e.seeds = baseline[:1], e.seeds[:1]
	}
	trials, err := e.tryLevers(baseline)
	if err != nil {
		return nil, err
	}
	return tables.New(study.RankLevers(baseline, trials)), nil
}

func (e *experiment) tryLevers(baseline []float64) ([]study.Trial, error) {
	recorded := e.setup()
	recorded.Job.Record.Traffic, recorded.Job.Record.Collectives = true, true
	survey, err := e.run(e.quietEnv(), recorded)
	if err != nil {
		return nil, err
	}
	base, levers, err := study.Levers(e.Env().Context, e.Machine, e.Job, survey)
	if err != nil {
		return nil, err
	}
	try := func(levers ...study.Lever) ([]study.Trial, error) {
		setups := make([]study.Setup, len(levers))
		for i, lever := range levers {
			if setups[i], err = lever.Move(base); err != nil {
				return nil, err
			}
		}
		trials, err := e.measure(setups, false)
		for i := range trials {
			trials[i].Lever = levers[i]
		}
		return trials, err
	}
	trials, err := try(levers...)
	if err != nil {
		return nil, err
	}
	combined, err := study.Combine(baseline, trials, func(lever study.Lever) (study.Trial, error) {
		one, err := try(lever)
		if err != nil {
			return study.Trial{}, err
		}
		return one[0], nil
	})
	return append(trials, combined...), err
}

func tolerance(c bind.Call) (starlark.Value, error) {
	var app starlark.Value
	var m machines.Arg
	var shape JobArguments
	var name string
	var slowdown bind.NonNegativeArg
	var seed bind.IntegerArg
	if err := c.Unpack(&app, &m, &shape.Ranks, &name, &slowdown, &shape.PerNode, &shape.Placement, &shape.Bind, &shape.Threads, &seed); err != nil {
		return nil, err
	}
	p, err := machine.Lookup(name)
	if err != nil {
		return nil, err
	}
	if slowdown == 0 {
		return nil, bind.BadArgument("slowdown", errors.New("got 0, want a share above it, such as 0.05 for 5%"))
	}
	if shape.Ranks == starlark.None {
		shape.Ranks = nil
	}
	e, err := newExperiment(c, app, m, shape, uint64(seed))
	if err != nil {
		return nil, err
	}
	baseline, err := e.baseline()
	if err != nil {
		return nil, err
	}
	value, err := study.Tolerance(e.Machine, p, baseline[0], float64(slowdown), func(m *machine.Machine, limit float64) (float64, error) {
		s := e.setup()
		s.Machine, s.Job.Until = m, sim.FromSeconds(limit)
		res, err := e.run(e.quietEnv(), s)
		if err != nil || res.Stopped {
			return math.Inf(1), context.Cause(c.Env().Context)
		}
		return res.Time.Seconds(), nil
	})
	return machines.FromParameter(value, p.Whole()), err
}

func sensitivity(c bind.Call) (starlark.Value, error) {
	var app starlark.Value
	var m machines.Arg
	var shape JobArguments
	var seed bind.IntegerArg
	if err := c.Unpack(&app, &m, &shape.Ranks, &shape.PerNode, &shape.Placement, &shape.Bind, &shape.Threads, &seed); err != nil {
		return nil, err
	}
	e, err := newExperiment(c, app, m, shape, uint64(seed))
	if err != nil {
		return nil, err
	}
	times, err := e.baseline()
	if err != nil {
		return nil, err
	}
	plan, err := study.PlanSensitivity(e.Machine)
	if err != nil {
		return nil, err
	}
	var setups []study.Setup
	for _, m := range plan.Machines {
		setups = append(setups, study.Setup{Machine: m, Job: e.Job})
	}
	trials, err := e.measure(setups, false)
	if err != nil {
		return nil, err
	}
	for _, trial := range trials {
		times = append(times, append(trial.Times, math.NaN())[0])
	}
	return tables.New(plan.Table(times)), nil
}

func mapRanks(r *Result, c bind.Call) (starlark.Value, error) {
	if err := c.Unpack(); err != nil {
		return nil, err
	}
	res, err := r.withRecord(observe.Options{Traffic: true}, 0)
	if err != nil {
		return nil, err
	}
	var nodeOf []int32
	for i := range res.Ranks {
		nodeOf = append(nodeOf, res.Ranks[i].Node)
	}
	return bind.ListOf(mapping.GraphOf(res).Map(nodeOf), func(node int32) starlark.Value { return starlark.MakeInt(int(node)) }), nil
}
