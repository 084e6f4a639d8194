package goal

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"commlab/internal/observe"
	"commlab/runtime"
)

// drawRing gives a schedule in which all ranks have one graph, and exchange messages round a ring.
func drawRing(t *rapid.T, ranks int) string {
	blocks, labels := make([]string, ranks), 0
	add := func(line func(rank int) string, after []int) {
		for rank := range blocks {
			blocks[rank] += fmt.Sprintf("l%d: %s\n", labels, line(rank))
			for _, before := range after {
				blocks[rank] += fmt.Sprintf("l%d requires l%d\n", labels, before)
			}
		}
		labels++
	}
	for step := range rapid.IntRange(1, 8).Draw(t, "steps") {
		var after []int
		for before := max(labels-3, 0); before < labels; before++ {
			if rapid.IntRange(0, 7).Draw(t, "requires") < 7 {
				after = append(after, before)
			}
		}
		distance, size := rapid.IntRange(0, ranks-1).Draw(t, "distance"), rapid.SampledFrom([]int{8, 1 << 20}).Draw(t, "size")
		isWild := rapid.Bool().Draw(t, "some ranks take any source")
		add(func(rank int) string { return fmt.Sprintf("send %db to %d tag %d", size, (rank+distance)%ranks, step) }, after)
		add(func(rank int) string {
			if isWild && rank%2 == 0 {
				return fmt.Sprintf("recv %db from -1 tag %d", size, step)
			}
			return fmt.Sprintf("recv %db from %d tag %d", size, (rank+ranks-distance)%ranks, step)
		}, after)
		add(func(rank int) string { return fmt.Sprint("calc ", 100+rank/16) }, after)
	}
	var text strings.Builder
	fmt.Fprintln(&text, "num_ranks", ranks)
	for rank, block := range blocks {
		fmt.Fprintf(&text, "rank %d {\n%s}\n", rank, block)
	}
	return text.String()
}

func TestFollowingATemplateGivesWhatPlayingAGraphDoes(t *testing.T) {
	platform, shared := ideal(t).Platform(), 0
	rapid.Check(t, func(t *rapid.T) {
		s, err := parse("x.goal", strings.NewReader(drawRing(t, rapid.SampledFrom([]int{8, 20, 130}).Draw(t, "ranks"))))
		if err != nil {
			t.Fatal(err)
		}
		options, runAhead := &playing{file: "x.goal", scale: 1}, rapid.SampledFrom([]int{0, 3}).Draw(t, "runAhead")
		simulate := func(program func(rank int) runtime.Program) *runtime.Result {
			result, err := runtime.Run(context.Background(), runtime.Job{Platform: platform, Ranks: s.Ranks(), RanksPerNode: 1, RunAhead: runAhead,
				Program: program, Record: runtime.Record{Options: observe.Options{Events: true}}})
			if err != nil {
				t.Fatal(err)
			}
			return result
		}
		programs := options.programs(s.ranks)
		got, want := simulate(programs), simulate(func(rank int) runtime.Program { return options.newPlayer(s.ranks[rank]) })
		if !reflect.DeepEqual(got.Ranks, want.Ranks) {
			t.Fatalf("the ranks differ; the run took %d, want %d", got.Time, want.Time)
		}
		if programs(0).(*follower).template != nil {
			shared++
		}
	})
	if shared == 0 {
		t.Error("no graph made a template")
	}
}
