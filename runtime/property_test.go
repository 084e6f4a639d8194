package runtime_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"commlab/internal/analysis"
	"commlab/internal/hardware"
	"commlab/internal/observe"
	"commlab/internal/table"
	"commlab/runtime"
)

func recordAll(j *runtime.Job) { j.Record.Events, j.Record.Traffic = true, true }

func total(t *table.Table, columns ...string) (sum float64) {
	for _, name := range columns {
		for row := range t.Len() {
			sum += t.Find(name).At(row).Float()
		}
	}
	return sum
}

// everything writes out all of a result's tables that need no recording.
func everything(t *rapid.T, r *runtime.Result) string {
	overlap, err := analysis.Overlap(context.Background(), r)
	if err != nil {
		t.Fatal(err)
	}
	unexpected, _ := analysis.Queues(r, observe.UnexpectedQueue, observe.AllTraffic, nil)
	posted, _ := analysis.Queues(r, observe.PostedQueue, observe.AllTraffic, nil)
	var text strings.Builder
	for _, tab := range []*table.Table{
		analysis.RankTimes(r), unexpected, posted, analysis.Arrivals(r, observe.AllTraffic), analysis.Calls(r, -1, analysis.Grouping{Site: true, Comm: true, Size: true, Type: true}),
		analysis.Methods(r), analysis.Waits(r), analysis.Links(r), analysis.NICs(r), overlap,
	} {
		for _, column := range tab.Columns {
			fmt.Fprint(&text, "\n", column.Name)
			for row := range column.Len() {
				fmt.Fprint(&text, " ", column.At(row))
			}
		}
	}
	return text.String()
}

func TestCorrectProgramsFinishWithPossibleStatistics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := runtime.DrawProgram(t)(true, recordAll)
		arrivals := total(analysis.Arrivals(r, observe.AllTraffic), "short_expected", "short_unexpected", "long_expected", "long_unexpected")
		if sent := total(analysis.Traffic(r), "messages"); sent != float64(r.Messages) || arrivals > sent {
			t.Errorf("%d messages, %v in the traffic table, %v arrived", r.Messages, sent, arrivals)
		}
		if got, want := total(analysis.Waits(r), "time"), analysis.TotalTimes(r).Wait; math.Abs(got-want) > 1e-13 {
			t.Errorf("the causes of waiting add up to %v, want %v", got, want)
		}
		if got := total(analysis.CriticalPath(r), "time"); math.Abs(got-r.Time.Seconds()) > 1e-13 {
			t.Errorf("the critical path takes %v, want %v", got, r.Time.Seconds())
		}
	})
}

func TestResultsDoNotDependOnCoresShortcutsOrRecording(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := runtime.DrawProgram(t)
		var want string
		for i, change := range []func(*runtime.Job){
			func(*runtime.Job) {},
			func(j *runtime.Job) { j.Cores, j.MinShardRanks = 3, 1 },
			func(j *runtime.Job) { j.RunAhead = 1 },
			func(j *runtime.Job) { j.Forgetful = true },
			// A job with faults reuses no request, message or handshake. This one slows nothing.
			func(j *runtime.Job) {
				j.Faults = &runtime.Faults{List: []hardware.Fault{{Kind: hardware.SlowNIC, Target: hardware.AnyTarget, Factor: 1}}}
			},
			recordAll,
		} {
			r := run(false, change)
			if got := everything(t, r); i == 0 {
				want = got
			} else if got != want {
				t.Fatalf("variant %d gave%s\nwant%s", i, got, want)
			}
		}
	})
}
