package builtins

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"commlab/builtins/runs"
	"commlab/lang"
)

// talkative prints from every rank, reads the simulation now and then, and fails in two ranks at once.
const talkative = `
def app(comm):
    grid = comm.cart([0, 0], True)
    row = comm.split(grid.coords[0])
    for step in range(3):
        source, dest = grid.shift(step % 2)
        requests = [grid.irecv(source), grid.isend(dest, 100 * KiB if step else 8, data = comm.rank)]
        comm.compute(comm.random() * 50 * us)
        if comm.rank % 97 == 0:
            print("rank", comm.rank, "step", step)
        got = comm.waitall(requests)[0]
        if comm.rank % 101 == 0:
            print(comm.rank, got.data, comm.now())
        total = row.allreduce(8, data = got.data)
    if FAIL and comm.rank in (7, 500):
        fail("rank", comm.rank, "gives up")
    comm.compute(1 * ms)
    print(comm.rank, "is done") if comm.rank < 3 else None
    return total

FAIL = False
r = run(app, machine("xt5", noise = noise(100 * us, 5 * us, random = True)), ranks = 576, record = RECORD)
print(r, r.ranks, r.queues("posted"), r.calls(by = ["site", "comm"]), r.overlap(), r.waits(), r.links(), r.time, sum(r.returns))

def survivor(comm):
    for step in range(6):
        comm.sendrecv((comm.rank + 1) % comm.size, 200 * KiB, source = (comm.rank - 1) % comm.size)
        total = comm.allreduce(8, data = 1)
        if comm.failed():
            break
    while comm.failed():
        comm = comm.recover()
        total = comm.allreduce(8, data = 1)
    return total

faults = [kill_rank(300, at = 400 * us), kill_node(rate = 2000), slow_link(rate = 5000)]
r = run(survivor, machine("xt5"), ranks = 576, faults = faults, on_failure = "respawn", detection_delay = 50 * us, record = RECORD)
print(r.faults(), r.time, r.cancelled, set(r.returns))
FAIL = True
run(app, machine("myrinet", nodes = 1024), ranks = 576, record = RECORD)
`

func transcript(source string, cores int) string {
	var text strings.Builder
	say := func(line string) { text.WriteString(line + "\n") }
	env := &lang.Env{Context: context.Background(), Print: say, Warn: say, Cores: cores}
	if err := lang.New(Predeclared()).NewModule().Exec(env, "test.star", source); err != nil {
		say(lang.Describe(err))
	}
	return text.String()
}

func TestOutputIsTheSameForAnyCoresRecordingAndRunAhead(t *testing.T) {
	plain, recorded := "RECORD = []"+talkative, `RECORD = ["events", "traffic"]`+talkative
	want := transcript(plain, 1)
	if !regexp.MustCompile(`(?s)rank 97 step 2.*is done.*overlap.*kill_rank.*gives up`).MatchString(want) {
		t.Fatalf("the script did not get to its end:\n%s", want)
	}
	check := func(variant, got string) {
		if got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", variant, got, want)
		}
	}
	check("on two cores", transcript(plain, 2))
	check("recorded", transcript(recorded, 2))
	defer func(usual int) { runs.RunAhead = usual }(runs.RunAhead)
	runs.RunAhead = 1
	check("one operation ahead", transcript(plain, 2))
}

// A run this large prefetches, which reads the state of ranks whose turn is still to come.
func TestALargeRunIsTheSameForAnyCores(t *testing.T) {
	const script = `
def app(comm):
    for step, size in enumerate([8, 200 * KiB]):
        comm.compute(comm.random() * 5 * us)
        requests = [comm.irecv((comm.rank - 700) % comm.size), comm.isend((comm.rank + 700) % comm.size, size), comm.ibarrier()]
        comm.allreduce(8)
        comm.waitall(requests)

for changes, faults in [({}, []), ({"collectives": "nic"}, []), ({"progress": "library"}, [kill_node(at = 30 * us)])]:
    r = run(app, machine("xt5", **changes), ranks = 2100, ranks_per_node = 3, faults = faults, on_failure = "hole")
    print(r.time, r.messages, r.cancelled, r.waits())
`
	one, two := transcript(script, 1), transcript(script, 2)
	if one != two || strings.Contains(one, "Traceback") {
		t.Errorf("one core gives\n%s\nand two\n%s", one, two)
	}
}

func BenchmarkWorkloads(b *testing.B) {
	source, err := os.ReadFile(filepath.Join("..", "benchmarks", "workloads.star"))
	if err != nil {
		b.Fatal(err)
	}
	for _, w := range []struct {
		name, machine, ranks string
		messages             float64
	}{
		{"halo", "loggp", "4096", 737280}, {"halo", "xt5", "4096", 737280}, {"allreduce", "loggp", "4096", 983040},
		{"alltoall", "loggp", "1024", 1047552}, {"fanin", "loggp", "32768", 32767},
	} {
		script := strings.NewReplacer(`"workload", "halo"`, `"workload", "`+w.name+`"`, `"ranks", 512`, `"ranks", `+w.ranks,
			`"machine", "loggp"`, `"machine", "`+w.machine+`"`).Replace(string(source))
		b.Run(w.name+"/"+w.machine, func(b *testing.B) {
			benchmarkScript(b, script)
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/w.messages, "ns/message")
		})
	}
}

// BenchmarkSkeletons covers what the workloads do not: full nodes, shared links, long messages, progress in the library and GOAL.
func BenchmarkSkeletons(b *testing.B) {
	goal := filepath.Join(b.TempDir(), "halo.goal")
	transcript(fmt.Sprintf(`run(apps.halo(size = 8), machine("ideal"), 512, record = ["goal"]).save_goal(%q)`, goal), 1)
	for _, s := range []struct{ name, script string }{
		{"s3d", `run(apps.s3d(steps = 1), machine("xt5"), 96)`},
		{"cg", `run(npb.cg("A"), machine("myrinet"), 32)`},
		{"lu", `run(npb.lu("A", iterations = 20), machine("myrinet"), 32, ranks_per_node = 1)`},
		{"cg-packed", `run(npb.cg("A", iterations = 4), machine("slingshot"), 256)`},
		{"halo", `run(apps.halo(steps = 5), machine("slingshot"), 4096)`},
		{"lammps", `run(apps.lammps(steps = 20), machine("slingshot"), 1024)`},
		{"gtc", `run(apps.gtc(steps = 1), machine("xt5"), 1024, ranks_per_node = 4)`},
		{"transpose", `run(apps.transpose(steps = 1), machine("infiniband_hdr"), 384)`},
		{"training", `run(apps.training(), machine("infiniband_hdr"), 512, ranks_per_node = 8)`},
		{"goal", fmt.Sprintf(`run(replay(%q), machine("ideal"))`, goal)},
	} {
		b.Run(s.name, func(b *testing.B) { benchmarkScript(b, s.script) })
	}
}

func benchmarkScript(b *testing.B, script string) {
	b.ReportAllocs()
	for b.Loop() {
		if output := transcript(script, 1); strings.Contains(output, "Traceback") {
			b.Fatal(output)
		}
	}
}
