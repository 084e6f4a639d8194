package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"commlab/internal/coll"
	"commlab/internal/coll/decide"
	"commlab/internal/coll/model"
	"commlab/internal/formats/benchfile"
	"commlab/internal/hint"
	"commlab/internal/study/tune"
	"commlab/internal/table"
)

// A measurementReader collects a user's timings of some collectives.
type measurementReader struct {
	call
	kinds []coll.Kind
	times *tune.Measurements
	// setups has what else was said of the times so far, such as how ranks were bound.
	setups map[string]string
}

// facts say what a time is of, as text: collective, ranks, algorithm, segment and fanout.
type facts map[string]string

var factNames = []string{"collective", "ranks", "algorithm", "segment", "fanout"}

func (t *tuning) setMeasurements(c call, kinds []coll.Kind, timings, fill starlark.Value) (err error) {
	r := measurementReader{c, kinds, &tune.Measurements{}, map[string]string{}}
	sources := oneOrMany(timings)
	if _, isTable := timings.(*tableValue); isTable {
		sources = starlark.Tuple{timings}
	}
	for source := range starlark.Elements(sources.(starlark.Iterable)) {
		if err := r.read(source); err != nil {
			return badArgument("timings", err)
		}
	}
	for _, kind := range kinds {
		if len(r.times.Methods(kind)) == 0 {
			return badArgument("timings", fmt.Errorf("there is no time for %s", kind))
		}
	}
	t.study.Timer, t.source = r.times, "measurements"
	if fill == nil {
		return nil
	}
	if t.machine == nil {
		return errors.New("fill needs a machine, such as one from calibrate")
	}
	name, err := toString(fill)
	if err == nil {
		r.times.Fill, err = timerFor(c.env().Context, t.machine, name, t.perNode)
	}
	if err != nil {
		return badArgument("fill", err)
	}
	t.source += " filled by " + name
	return nil
}

func (r measurementReader) read(source starlark.Value) error {
	switch source := source.(type) {
	case *tableValue:
		return r.readTable(source.table)
	case starlark.String:
		name := string(source)
		if _, err := os.Stat(name); err != nil && !strings.ContainsAny(name, `./\`) {
			return hint.Unknown("file or source of timings", name, append([]string{simulation}, model.Names...))
		}
		return r.readFile(facts{"path": name})
	case *starlark.Dict:
		given, keys := facts{}, append([]string{"path", "time_unit"}, factNames...)
		for key, value := range source.Entries() {
			name, _ := starlark.AsString(key)
			if !slices.Contains(keys, name) {
				return hint.Unknown("key", name, keys)
			}
			given[name] = toCell(value).String()
		}
		if given["path"] == "" {
			return errors.New(`a dict describes a file, and needs its "path"; pass rows of times as table(rows)`)
		}
		return r.readFile(given)
	}
	return fmt.Errorf("got %s, want a file's path, a dict that describes a file, or a table", source.Type())
}

func (r measurementReader) readFile(given facts) error {
	file, err := benchfile.Read(r.env().Context, given["path"], benchfile.Options{TimeUnit: given["time_unit"], Benchmark: given["collective"]})
	if err != nil {
		return err
	}
	warnAll(r.call, file.Warnings)
	for _, series := range file.Series {
		f := maps.Clone(given)
		for _, label := range series.Labels {
			f[label.Name] = label.Value
		}
		if series.Ranks > 0 {
			f["ranks"] = strconv.Itoa(series.Ranks)
		}
		// A plain table's benchmark is only a guess, unless that is a collective.
		if benchfile.IsCollective(series.Benchmark) {
			f["collective"] = series.Benchmark
		} else if series.Tool != benchfile.Plain {
			continue
		}
		for _, row := range series.Rows {
			if row.Max == 0 && series.Tool == benchfile.OSU {
				r.env().Warn("OSU's average over ranks can be far below the time of the slowest; run it with -f, and the maximum is used")
			}
			if err := r.add(f, row.Size, cmp.Or(row.Max, row.Time)); err != nil {
				return series.Errorf("%w", err)
			}
		}
	}
	return nil
}

func (r measurementReader) readTable(t *table.Table) error {
	times := cmp.Or(t.Find("max_time"), t.Find("max"), t.Find("time"))
	if times == nil {
		return errors.New(`the table has no column "time", nor "max"`)
	}
	for row := range t.Len() {
		f, size := facts{}, int64(0)
		for _, column := range t.Columns {
			if cell := column.At(row); cell.Kind() == table.KindText || slices.Contains(factNames, column.Name) {
				f[column.Name] = cell.String()
			}
		}
		if name := f["benchmark"]; benchfile.IsCollective(name) { // as read_benchmark gives it
			f["collective"] = name
		} else if name != "" && name != benchfile.Unknown {
			continue
		}
		cell := times.At(row)
		if plain := t.Find("time"); cell == table.Missing && plain != nil {
			cell = plain.At(row)
		}
		if cell == table.Missing {
			continue
		}
		seconds, err := toAmount(fromCell(cell))
		if column := t.Find("size"); err == nil && column != nil {
			size, err = toSize(fromCell(column.At(row)))
		} else if err == nil && !slices.Equal(r.kinds, []coll.Kind{coll.Barrier}) {
			return errors.New(`the table has no column "size"`)
		}
		if err == nil {
			err = r.add(f, size, seconds)
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
	}
	return nil
}

// add notes a time, unless it is of another collective or of the library's own choice.
func (r measurementReader) add(f facts, size int64, seconds float64) error {
	place, err := decide.Place{Kind: r.kinds[0], Size: size}, error(nil)
	if f["collective"] != "" {
		place.Kind, err = coll.ParseKind(f["collective"])
	} else if len(r.kinds) > 1 {
		err = missingFact("collective")
	}
	if err != nil || !slices.Contains(r.kinds, place.Kind) {
		return err
	}
	if place.Kind == coll.Barrier {
		place.Size = 0
	}
	var numbers [3]int64
	for i, name := range []string{"ranks", "segment", "fanout"} {
		x, err := strconv.ParseFloat(cmp.Or(f[name], "0"), 64)
		if err == nil {
			numbers[i], err = toSize(starlark.Float(x))
		}
		if err != nil {
			return fmt.Errorf("got %q for %s, want a whole number", f[name], name)
		}
	}
	if place.Ranks = int(numbers[0]); place.Ranks == 0 {
		return missingFact("ranks")
	}
	if f["algorithm"] == "" {
		return missingFact("algorithm")
	}
	a, err := benchfile.Algorithm(place.Kind, f["algorithm"])
	if a != nil {
		r.checkSetup(f)
		r.times.Add(place, coll.Method{Algorithm: a, Segment: numbers[1], Fanout: int(numbers[2])}, seconds)
	} else if err == nil {
		r.env().Warn("left out the times of the library's own choice, which is no one algorithm")
	}
	return err
}

// checkSetup warns of times that differ in something that a decision cannot know.
func (r measurementReader) checkSetup(f facts) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if slices.Contains(factNames, name) || slices.Contains([]string{"path", "time_unit", "benchmark"}, name) {
			continue
		}
		if earlier, seen := r.setups[name]; !seen {
			r.setups[name] = f[name]
		} else if earlier != f[name] {
			r.env().Warn(fmt.Sprintf("the times differ in %q, and the median is taken; to pick one, pass read_benchmark(path).filter(...)", name))
		}
	}
}

func missingFact(name string) error {
	return fmt.Errorf(`the times do not say their %s; add a column %[1]q, or give a file as {"path": ..., %[1]q: ...}`, name)
}
