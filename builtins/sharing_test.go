package builtins

import (
	"fmt"
	"strings"
	"testing"

	"go.starlark.net/starlark"
	"pgregory.net/rapid"

	"commlab/builtins/bind"
	"commlab/builtins/language"
	"commlab/builtins/runs"
)

// Reading comm.node makes each rank run the script for itself.
const sharedApp = `
def app(comm):
    node = comm.node if %s else None
    n, a, seen = comm.size, comm.buffer(64), 0
    left, right, x = (comm.rank - 1) %% n, (comm.rank + 1) %% n, comm.rank %% 4
    below, above = comm.rank - 4 if comm.rank >= 4 else PROC_NULL, comm.rank + 4 if comm.rank + 4 < n else PROC_NULL
%s
    return seen

r = run(app, machine("xt5"), ranks = %d, ranks_per_node = 4, record = ["traffic"])
print(r.time, r.returns, list(r.ranks), list(r.calls(by = ["site", "comm", "size"])), r.phases(), list(r.traffic()))
`

// alikeStatements let ranks share a run of the script.
var alikeStatements = []string{
	"comm.waitall([comm.irecv(left, tag = 0), comm.isend(right, 64 * KiB)])",
	"comm.sendrecv(above, 16, source = below)",
	"comm.sendrecv(comm.rank ^ 1, 8, source = comm.rank ^ 1, tag = 5)",
	"comm.sendrecv(n - 1 - comm.rank, 8, source = ANY_SOURCE, tag = 6); comm.barrier()",
	"comm.sendrecv(max(comm.rank - 1, -1) * 2 if comm.rank == 0 else left, 8, source = right if right else PROC_NULL)",
	"seen += 1; comm.sendrecv((comm.rank + seen) % n, seen, source = (comm.rank - seen) % n)",
	"comm.compute(3 * us, writes = a, jitter = 0.5); comm.allreduce(a)",
	"comm.compute(2 * us if x == 1 else us); comm.phase('odd' if x & 1 else 'even')",
	"print('last') if comm.rank == n - 1 else None",
	"comm.wait(comm.ireduce(8, root = 2))",
}

// unlikeStatements do not, at least for some ranks.
var unlikeStatements = []string{
	"comm.compute(comm.rank * us)",
	"comm.compute(us if x == 1.0 else 0)",
	"comm.compute(us if 1 < x else 0)",
	"comm.compute(us if x in {1: 1} else 0)",
	"comm.compute([us, 2 * us][x % 2])",
	"comm.compute(len(str(comm)) * us)",
	"comm.compute(comm.node * us)",
	"comm.compute(comm.random() * us if x == 2 else 0)",
	"comm.compute(comm.sendrecv(right, 8, source = left).source * us)",
	"comm.sendrecv(right, 8, source = left, tag = x, recv_tag = ANY_TAG)",
	"comm.compute(comm.allreduce(8, data = 1) * us)",
	"comm.dup().barrier()",
	"comm.split(0)",
	"if x == 3:\n\t    comm.compute(comm.split(0, 1).rank * us)\n\telse:\n\t    comm.split(0)",
	"print(left)",
	"comm.isend(comm.rank + 1, 8)",
	"comm.compute(us if 8 // (comm.rank - 20) else 0)",
}

func drawSharedStatements(t *rapid.T, depth int) (lines []string) {
	indent := strings.Repeat("    ", depth)
	for range rapid.IntRange(1, 3).Draw(t, "statements") {
		from := alikeStatements
		switch choice := rapid.IntRange(0, 9).Draw(t, "kind"); {
		case choice == 5:
			from = unlikeStatements
		case choice > 6 && depth < 3:
			lines = append(lines, fmt.Sprintf("%sfor _ in range(%d):", indent, rapid.IntRange(2, 6).Draw(t, "passes")))
			lines = append(lines, drawSharedStatements(t, depth+1)...)
			continue
		}
		lines = append(lines, indent+strings.ReplaceAll(rapid.SampledFrom(from).Draw(t, "statement"), "\t", indent))
	}
	return lines
}

func TestSharingAScriptGivesWhatRunningItDoes(t *testing.T) {
	defer func(usual int) { runs.RunAhead = usual }(runs.RunAhead)
	check := func(t rapid.TB, body string, ranks int) string {
		want := transcript(fmt.Sprintf(sharedApp, "True ", body, ranks), 1)
		if got := transcript(fmt.Sprintf(sharedApp, "False", body, ranks), 1); got != want {
			t.Fatalf("%s\ngave\n%s\nwant\n%s", body, got, want)
		}
		return want
	}
	for _, statement := range unlikeStatements {
		check(t, "    "+strings.ReplaceAll(statement, "\t", "    "), 32)
	}
	// Peers from 126 up take two bytes.
	if got := check(t, "    "+strings.Join(alikeStatements, "\n    "), 140); strings.Contains(got, "Traceback") {
		t.Fatal(got)
	}
	rapid.Check(t, func(t *rapid.T) {
		runs.RunAhead = rapid.SampledFrom([]int{0, 12}).Draw(t, "runAhead")
		check(t, strings.Join(drawSharedStatements(t, 1), "\n"), rapid.SampledFrom([]int{32, 36}).Draw(t, "ranks"))
	})
}

func TestRanksThatDifferInTheirPeersShareARunOfTheScript(t *testing.T) {
	defer func(declared []*bind.Entry) { bind.Entries = declared }(bind.Entries)
	defer delete(bind.Predeclared, "count")
	calls := 0
	bind.FoldingFunction(language.Page, bind.Doc{Signature: "count()"}, func(bind.Call) (starlark.Value, error) { calls++; return starlark.None, nil })
	// Besides rank 0's, each way through a script's branches takes a run.
	for app, want := range map[string]int{
		"apps.halo(2)": 2, "apps.halo(2, periodic = False)": 9, "apps.halo(steps = 500, reduce_every = None)": 2, "apps.lammps(steps = 2)": 2, "apps.s3d(steps = 1, stages = 1)": 27,
	} {
		calls = 0
		if got := transcript("shipped = "+app+"\ndef app(comm):\n  count(); shipped(comm)\nrun(app, 'ideal', 64)", 1); got != "" || calls > want {
			t.Errorf("%s ran %d times, want at most %d\n%s", app, calls, want, got)
		}
	}
}
