package builtins

import (
	"errors"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"commlab/internal/formats/benchfile"
	"commlab/internal/report"
	"commlab/internal/runtime/machine"
	"commlab/internal/study/calibrate"
	"commlab/internal/table"
)

var calibrationGroup = &group{"calibration", "Calibration", "These read the output of MPI benchmarks, and fit a machine to it. " +
	"[Calibrating a machine](../calibration.md) is the guide."}

const (
	measuredExample = `measured = bench.pingpong(machine("myrinet"))
measured.save("pingpong.csv")
`
	// dataParameters say what benchmark files leave out.
	dataParameters = "intranode=None, ranks=None, ranks_per_node=None, time_unit=None"
	dataHelp       = "`paths` is a file or a list of them. `intranode` likewise names files that were measured within one node. " +
		"`ranks` is that of the collectives whose files do not say, as OSU's do not, and `ranks_per_node` how they were packed. " +
		"`time_unit` is as for `read_benchmark`."
)

func init() {
	declare(calibrationGroup, doc{
		signature: "read_benchmark(path, *, ranks=None, benchmark=None, time_unit=None)",
		help: "Reads the output of OSU, the Intel MPI Benchmarks, NetPIPE or `commlab probe`, or a plain table, and gives a table: " +
			"`benchmark` (`\"pingpong\"`, `\"bandwidth\"` or a collective's name), `ranks`, `size`, `time` and `bandwidth` (size / time), in bytes and seconds. " +
			"`curve` numbers the file's curves. Columns such as `min_time`, `max_time` and `algorithm` follow where the file has them. " +
			"`ranks`, `benchmark` and `time_unit` (`\"s\"`, `\"ms\"`, `\"us\"` or `\"ns\"`) supply what the file leaves out.",
		example: measuredExample + `print(read_benchmark("pingpong.csv"))`,
	}, readBenchmark)

	declare(calibrationGroup, doc{
		signature: `calibrate(paths, base="ideal", *, ` + dataParameters + `, show=False)`,
		help: "Gives a machine whose simulated benchmarks follow the measured ones. What the data cannot determine comes from `base`, and is marked so. " +
			dataHelp + " Printing the machine shows the errors; `show=True` prints measured against simulated for each size.",
		example: measuredExample + `m = calibrate("pingpong.csv", "myrinet")
print(m.latency, m.bandwidth, m.eager_limit)`,
	}, calibrateMachine)

	declare(calibrationGroup, doc{
		signature: "accuracy(paths, machine, *, " + dataParameters + ")",
		help: "Runs the measured benchmarks on a machine, each in the loop of the tool that measured it, and gives a table: `benchmark`, " +
			"`variant` (the path, or a collective's algorithm and mapping), `ranks`, `size`, `measured`, `simulated`, " +
			"`error` (simulated / measured − 1) and `outlier`. " + dataHelp,
		example: measuredExample + `print(accuracy("pingpong.csv", machine("mx")))`,
	}, measureAccuracy)
}

// positiveArg is a whole number from 1 up, for call.unpack.
type positiveArg int

func (a *positiveArg) Unpack(value starlark.Value) (err error) {
	*(*int)(a), err = toPositive(value)
	return err
}

func warnAll(c call, warnings []string) {
	for _, warning := range warnings {
		c.env().Warn(warning)
	}
}

func readBenchmark(c call) (starlark.Value, error) {
	var path string
	var options benchfile.Options
	if err := c.unpack(&path, (*positiveArg)(&options.Ranks), &options.Benchmark, &options.TimeUnit); err != nil {
		return nil, err
	}
	file, err := benchfile.Read(c.env().Context, path, options)
	if err != nil {
		return nil, err
	}
	warnAll(c, file.Warnings)
	return newTable(benchmarkTable(file.Series)), nil
}

func benchmarkTable(all []benchfile.Series) *table.Table {
	t := table.New(table.Col("benchmark", table.Plain), table.Col("ranks", table.Count), table.Col("size", table.Bytes),
		table.Col("time", table.Seconds), table.Col("bandwidth", table.Rate), table.Col("curve", table.Plain))
	spread := slices.ContainsFunc(all, func(s benchfile.Series) bool { return s.Rows[0].Max > 0 })
	if spread {
		t.Columns = append(t.Columns, table.Col("min_time", table.Seconds), table.Col("max_time", table.Seconds))
	}
	var labels []string
	for _, s := range all {
		for _, label := range s.Labels {
			if t.Find(label.Name) == nil {
				t.Columns, labels = append(t.Columns, table.Col(label.Name, table.Plain)), append(labels, label.Name)
			}
		}
	}
	known := func(given bool, cell table.Cell) table.Cell {
		if given {
			return cell
		}
		return table.Missing
	}
	for curve, s := range all {
		for _, r := range s.Rows {
			row := []table.Cell{
				table.Text(s.Benchmark), known(s.Ranks > 0, table.Int(s.Ranks)), table.Int(r.Size), table.Float(r.Time), table.Float(r.Bandwidth), table.Int(curve),
			}
			if spread {
				row = append(row, known(r.Max > 0, table.Float(r.Min)), known(r.Max > 0, table.Float(r.Max)))
			}
			for _, name := range labels {
				row = append(row, known(s.Label(name) != "", table.Text(s.Label(name))))
			}
			t.Add(row...)
		}
	}
	return t
}

// unpackMeasured reads the files of calibrate and accuracy. more are the arguments after the shared ones.
func unpackMeasured(c call, m *machineArg, more ...any) (calibrate.Data, error) {
	var paths, intranode stringsArg
	var perNode positiveArg
	var options benchfile.Options
	if err := c.unpack(append([]any{&paths, m, &intranode, (*positiveArg)(&options.Ranks), &perNode, &options.TimeUnit}, more...)...); err != nil {
		return calibrate.Data{}, err
	}
	if len(paths)+len(intranode) == 0 {
		return calibrate.Data{}, errors.New("for paths: got no file, want the output of a benchmark")
	}
	data, warnings, err := calibrate.Read(c.env().Context, paths, intranode, options)
	data.RanksPerNode = int(perNode)
	warnAll(c, warnings)
	return data, err
}

func calibrateMachine(c call) (starlark.Value, error) {
	var base machineArg
	var show bool
	data, err := unpackMeasured(c, &base, &show)
	if err != nil {
		return nil, err
	}
	result, err := calibrate.Calibrate(c.env().Context, data, base.Machine)
	if err != nil {
		return nil, err
	}
	warnAll(c, result.Comparison.Warnings)
	if show {
		c.env().Print(CalibrationReport(c.env().Style, result))
	}
	return &machineValue{machine: result.Machine}, nil
}

func measureAccuracy(c call) (starlark.Value, error) {
	var m machineArg
	data, err := unpackMeasured(c, &m)
	if err != nil {
		return nil, err
	}
	comparison, err := calibrate.Compare(c.env().Context, data, m.Machine)
	if err != nil {
		return nil, err
	}
	warnAll(c, comparison.Warnings)
	return newTable(comparison.Table()), nil
}

// CalibrationReport shows measured against simulated, and where each parameter came from.
func CalibrationReport(style report.Style, result *calibrate.Result) string {
	const longest = 200
	compared := result.Comparison.Table()
	rows := style.Table(compared)
	if compared.Len() <= longest {
		rows = style.WholeTable(compared)
	}
	fields := func(names []string, note func(machine.Setting) string) string {
		var all []report.Field
		for _, name := range names {
			p := machine.MustLookup(name)
			setting := result.Machine.Setting(p)
			all = append(all, report.Field{Name: name, Value: showRange(p, setting.Value), Note: note(setting)})
		}
		return style.Fields(all...)
	}
	return strings.Join([]string{
		style.Title("Measured against simulated"), rows, "",
		style.Title("Errors, without outliers"), style.WholeTable(result.Comparison.Summary()), "",
		style.Title("Set from the data"), fields(result.Fitted, provenance), "",
		style.Title("From the base machine, as the data cannot determine them"), fields(result.Inherited, func(machine.Setting) string { return "" }),
	}, "\n")
}
