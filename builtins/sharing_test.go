package builtins

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

r = run(app, %s, record = ["traffic", "events"])
print(r.time, r.error, r.unreceived, r.returns, r.findings())
for t in [r.ranks, r.calls(by = ["site", "comm", "size"]), r.phases(), r.traffic(), r.methods(), r.queues("posted"), r.queues("unexpected"),
          r.waits(), r.overlap(), r.windows(), r.events(), r.message_log()]:
    print(t.columns, hash(str([t[column] for column in t.columns])))
if r.finished:
    print(r.critical_path())
`

// sharedJobs are the other arguments of run.
var sharedJobs = []string{
	`machine("xt5"), 32, ranks_per_node = 4`,
	`machine("slingshot"), 36, seed = 2, placement = "random", on_error = "keep"`,
	`machine("myrinet", noise = noise(20 * us, 2 * us, random = True)), 32, until = 60 * us`,
}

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
	"comm.gatherv([8 * i for i in range(n)], root = 1); comm.alltoall(8, algorithm = 'bruck')",
	"q = comm.irecv(left, tag = 7, into = a); comm.ssend(right, a, tag = 7); comm.wait(q); comm.compute(us, reads = a)",
	"comm.wait(comm.ibsend(above, KiB, tag = 8)); comm.recv(below, tag = 8)",
	"comm.sendrecv(right, 8, source = left, tag = 3000000)", // warns
	"comm.split(0)",
	"comm.split(None if x == 1 else 1, 5)",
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
	"comm.split(x)",
	"if x == 3:\n\t    comm.compute(comm.split(0, 1).rank * us)\n\telse:\n\t    comm.split(0)",
	"print(left)",
	"comm.isend(comm.rank + 1, 8)",
	"comm.compute(us if 8 // (comm.rank - 20) else 0)",
	"comm.compute(comm.now())",
	"comm.compute(us, jitter = 0.5); print(comm.random()) if x == 2 else None",
	"comm.compute(len(fmt('%s', comm.sendrecv(right, 8, source = left))) * us)",
	"comm.compute(us if type(x) == 'int' and json.encode(x) == '1' else 0)",
	"comm.compute(comm.bcast(8, data = 2) * us if x == 0 else comm.bcast(8) * us)",
	"comm.sendrecv(right, 8, source = min(left, 1) - 2)", // ANY_SOURCE or PROC_NULL
	"comm.reduce(8, root = n - 1 if comm.rank else 0)",
	"comm.barrier() if comm.rank != 9 else None",
	"comm.recv(left, tag = 99) if x == 3 else None",
	"comm.irecv(left, tag = 99); comm.isend(right, 8, tag = 98)",
	"comm.waitany([comm.irecv(left, tag = 9)]) if x == 0 else comm.send(right, 8, tag = 9) if x == 3 else None",
	"fail('gives up') if comm.rank > 20 else print('goes on')",
	"if x == 2:\n\t    return [seen] if comm.rank > 8 else left",
}

// drawShift exchanges messages round the ring, after a compute whose length depends on some arithmetic with the rank.
func drawShift(t *rapid.T) string {
	expression := "comm.rank"
	for range rapid.IntRange(0, 3).Draw(t, "operators") {
		operator := rapid.SampledFrom([]string{"+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>"}).Draw(t, "operator")
		expression = fmt.Sprintf("(%s %s %s)", expression, operator, rapid.SampledFrom([]string{"1", "3", "8", "-2", "n", "x", "right"}).Draw(t, "operand"))
	}
	comparison := rapid.SampledFrom([]string{"== 0", "!= x", "< 3", ">= left"}).Draw(t, "comparison")
	return fmt.Sprintf("comm.compute(us if %s %s else 0); comm.sendrecv((comm.rank + %d) %% n, 8, source = (comm.rank - %[3]d) %% n)",
		expression, comparison, rapid.IntRange(0, 40).Draw(t, "distance"))
}

func drawSharedStatements(t *rapid.T, depth int) (lines []string) {
	indent := strings.Repeat("    ", depth)
	for range rapid.IntRange(1, 3).Draw(t, "statements") {
		from := alikeStatements
		switch choice := rapid.IntRange(0, 9).Draw(t, "kind"); {
		case choice == 4:
			from = []string{drawShift(t)}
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
	check := func(t rapid.TB, body, job string, cores int) string {
		want := transcript(fmt.Sprintf(sharedApp, "True ", body, job), 1)
		if got := transcript(fmt.Sprintf(sharedApp, "False", body, job), cores); got != want {
			t.Fatalf("%s\non %s gave\n%s\nwant\n%s", body, job, got, want)
		}
		return want
	}
	for _, statement := range unlikeStatements {
		for _, job := range sharedJobs[:2] {
			check(t, "    "+strings.ReplaceAll(statement, "\t", "    "), job, 1)
		}
	}
	// Peers from 126 up take two bytes, and 512 ranks take two cores.
	light := slices.DeleteFunc(slices.Clone(alikeStatements), func(s string) bool { return strings.Contains(s, "alltoall") })
	if got := check(t, "    "+strings.Join(light, "\n    "), `machine("xt5"), 512, ranks_per_node = 1`, 2); strings.Contains(got, "Traceback") {
		t.Fatal(got)
	}
	rapid.Check(t, func(t *rapid.T) {
		runs.RunAhead = rapid.SampledFrom([]int{0, 12}).Draw(t, "runAhead")
		check(t, strings.Join(drawSharedStatements(t, 1), "\n"), rapid.SampledFrom(sharedJobs).Draw(t, "job"), 1)
	})
}

func TestASharedScriptIsSavedAsItsRanksWouldRunIt(t *testing.T) {
	saved := func(readsNode string) string {
		path := filepath.Join(t.TempDir(), "run.goal")
		source := fmt.Sprintf(sharedApp, readsNode, "    "+strings.Join(alikeStatements, "\n    "), sharedJobs[0])
		printed := transcript(strings.Replace(source, `"traffic",`, `"traffic", "goal",`, 1)+fmt.Sprintf("r.save_goal(%q)", path), 1)
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err, printed)
		}
		return string(text)
	}
	if saved("True") != saved("False") {
		t.Error("the GOAL files differ")
	}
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
