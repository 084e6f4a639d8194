package trace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"commlab/internal/analysis"
	"commlab/internal/machine"
	"commlab/internal/sim"
	"commlab/runtime"
)

var asRecorded = Options{ComputeScale: 1}

// idealJob replays a trace on the ideal machine: 1 µs of latency, 1 ns a byte and 1 ns a flop.
func idealJob(t *Trace, options Options) runtime.Job {
	m, err := machine.Preset("ideal")
	if err != nil {
		panic(err)
	}
	job := runtime.Job{Platform: m.Platform(), Ranks: t.Ranks(), Partial: t.Partial}
	job.Program = t.Programs(&job.Platform, options)
	return job
}

func play(t *Trace, options Options) (*runtime.Result, error) {
	return runtime.Run(context.Background(), idealJob(t, options))
}

func write(t testing.TB, path, contents string) {
	if err := os.WriteFile(path, []byte(contents), 0o666); err != nil {
		t.Fatal(err)
	}
}

// record opens a recording in which each rank has these lines after its header of four.
func record(t testing.TB, ranks ...string) (*Trace, error) {
	directory := t.TempDir()
	for rank, lines := range ranks {
		write(t, rankFile(directory, rank), fmt.Sprintf("commlab-trace 1\nrank %d\nranks %d\nhost node%d\n%s", rank, len(ranks), rank, lines))
	}
	trace, err := OpenRecording(t.Context(), directory)
	if err == nil {
		checkKeptCalls(t, trace)
	}
	return trace, err
}

const end = "0 0 finalize 1\n"

func TestReplayedTimes(t *testing.T) {
	for _, c := range []struct {
		name        string
		ranks       []string
		options     Options
		nanoseconds sim.Time
	}{
		{"compute, then a message", []string{"500 0 send 0 1 7 100\n" + end, "0 0 recv 0 0 7 0 7\n30 0 finalize 1\n"}, asRecorded, 500 + 1100 + 30},
		{"scaled compute", []string{"500 0 send 0 1 7 100\n" + end, "0 0 recv 0 0 7 0 7\n30 0 finalize 1\n"}, Options{ComputeScale: 2}, 1000 + 1100 + 60},
		{"reused request ids", []string{
			strings.Repeat("0 0 isend 0 1 0 0 5\n0 0 irecv 0 1 0 5\n0 0 waitall 5,5\n", 3) + end,
			strings.Repeat("0 0 recv 0 0 0 0 0\n0 0 send 0 0 0 0\n", 3) + end,
		}, asRecorded, 6000},
		{"many requests at once", []string{
			strings.Repeat("0 0 irecv 0 1 0 5\n", 2*fewPending) + strings.Repeat("0 0 wait 5\n", 2*fewPending) + end,
			strings.Repeat("10 0 send 0 0 0 0\n", 2*fewPending) + end,
		}, asRecorded, 2*fewPending*10 + 1000},
		{"a spin is waiting", []string{"0 0 send 0 1 0 0\n" + end, "0 0 irecv 0 0 0 1\n0 0 poll MPI_Test\nspin 9000 900000\n0 0 test 1\n" + end}, asRecorded, 1000},
		{"polls amid work are not", []string{"0 0 poll MPI_Iprobe\nspin 9000 900000\n" + end}, asRecorded, 900000},
		{"an unmodelled call takes its time", []string{"10 0 unmodelled MPI_Put 70\n" + end}, asRecorded, 80},
		{"a buffered send does not wait", []string{"0 0 bsend 0 1 0 1000000\n0 0 send 0 1 1 0\n" + end, "0 0 recv 0 0 1 0 1\n0 0 recv 0 0 0 0 0\n" + end},
			asRecorded, 1000 + 2000 + 1000000},
		{"a flush waits for it", []string{"0 0 ibsend 0 1 0 1000000 1\n0 0 wait 1\n0 0 flush\n5000000 0 finalize 1\n", "0 0 recv 0 0 0 0 0\n" + end}, asRecorded, 2000 + 1000000 + 5000000},
		{"a duplicate is awaited", []string{"0 0 communicator 0 2 2 0 7 1\n300 0 wait 1\n9000 0 finalize 1\n", "5000 0 communicator 0 2 2 1 7 1\n0 0 wait 1\n" + end},
			asRecorded, 5000 + 1008 + 9000},
		{"a wildcard takes what it took", race, asRecorded, 9000 + 1000 + 500},
		{"a free wildcard takes the first", race, Options{ComputeScale: 1, FreeWildcards: true}, 9000 + 1000},
	} {
		t.Run(c.name, func(t *testing.T) {
			trace, err := record(t, c.ranks...)
			if err != nil {
				t.Fatal(err)
			}
			result, err := play(trace, c.options)
			if err != nil || result.Time != c.nanoseconds*sim.Nanosecond || result.Warnings != nil {
				t.Errorf("got %+v, %v; want %d ns", result, err, c.nanoseconds)
			}
		})
	}
}

// In the recorded run, rank 0's first wildcard took the message that now comes last.
var race = []string{
	"0 0 irecv 0 -1 0 1\nmatched 1 1 0\n0 0 wait 1\n500 0 recv 0 -1 0 2 0\n" + end,
	"9000 0 send 0 0 0 0\n" + end,
	"0 0 send 0 0 0 0\n" + end,
}

// Each of these ran to its end, and deadlocks if its lines are taken as one thread's.
func TestThreadsDoNotBlockEachOther(t *testing.T) {
	both := func(lines string) []string {
		return []string{strings.ReplaceAll(lines, "P", "1"), strings.ReplaceAll(lines, "P", "0")}
	}
	for name, c := range map[string]struct {
		ranks    []string
		messages int64
	}{
		"a send ends first":    {both("0 0 started 1\n0 0 ssend 0 P 0 8\nresumed 1\n0 0 recv 0 -1 0 P 0\n"), 2},
		"a receive ends first": {both("0 0 started 1\n0 0 recv 0 P 0 P 0\nresumed 1\n0 0 isend 0 P 0 8 0\n0 0 wait 0\n"), 2},
		"the library buffered": {both("0 0 send 0 P 0 500000\n0 0 recv 0 P 0 P 0\n"), 2},
		"the root's library buffered": {[]string{
			"0 0 bcast 0 -1 0 byte 500000\n0 0 send 0 1 0 8\n", "0 0 recv 0 0 0 0 0\n9000 0 bcast 0 -1 0 byte 500000\n",
		}, 2},
		"the later receive matched first": {[]string{
			"0 0 started 1\n0 0 recv 0 1 0 1 0\n0 0 send 0 1 0 8\nresumed 1\n0 0 recv 0 1 0 1 0\n",
			"0 0 send 0 0 0 8\n0 0 recv 0 0 0 0 0\n0 0 send 0 0 0 8\n",
		}, 3},
		"a fence is overtaken": {[]string{
			"0 0 win 0 2 8\n0 0 started 1\n0 0 recv 0 1 0 1 0\nresumed 1\n0 0 fence 2\n", "0 0 win 0 2 8\n0 0 fence 2\n0 0 send 0 0 0 8\n",
		}, 1},
		"a barrier on one rank only is overtaken": {[]string{
			"0 0 started 1\n0 0 recv 0 1 0 1 0\nresumed 1\n0 0 barrier 0 -1 0 byte 0\n", "0 0 barrier 0 -1 0 byte 0\n0 0 send 0 0 0 8\n",
		}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			const header = "threading multiple\nthreads\n"
			trace, err := record(t, header+c.ranks[0]+end, header+c.ranks[1]+end)
			if err != nil {
				t.Fatal(err)
			}
			if result, err := play(trace, asRecorded); err != nil || result.Messages != c.messages || result.Warnings != nil {
				t.Errorf("got %+v, %v; want %d messages", result, err, c.messages)
			}
		})
	}
}

// Only what would deadlock goes unawaited: here both the send and the broadcast hold their ranks up.
func TestThreadsAwaitWhatTheyCan(t *testing.T) {
	const header = "threading multiple\nthreads\n"
	trace, err := record(t,
		header+"0 0 send 0 1 0 500000\n7000000 0 bcast 0 -1 0 byte 8\n"+end,
		header+"3000000 0 recv 0 0 0 0 0\n0 0 bcast 0 -1 0 byte 8\n2000000 0 finalize 1\n")
	if err != nil {
		t.Fatal(err)
	}
	if result, err := play(trace, asRecorded); err != nil || result.Time < 12*sim.Millisecond {
		t.Errorf("got %+v, %v; want at least 3 + 7 + 2 ms", result, err)
	}
}

func TestBrokenRecordings(t *testing.T) {
	for lines, want := range map[string]string{
		end:                               ": the trace is empty",
		"0 0 sned 0 0 0 8\n":              `rank-0.txt:5: unknown operation "sned"; did you mean "send"?`,
		"0 0 send 0 1 0 8\n":              "rank-0.txt:5: peer 1 is out of range",
		"0 0 send 0 0 0\n":                "rank-0.txt:5: the line ends before its size",
		"0 0 send 0 0 0 -8\n":             `rank-0.txt:5: "-8" is not a valid size`,
		"0 0 send 4 0 0 8\n":              "rank-0.txt:5: communicator 4 has not been made",
		"0 0 wait 3\n":                    "rank-0.txt:5: request 3 is not outstanding",
		"0 0 bcast 0 -1 1 byte 8\n":       "rank-0.txt:5: root 1 is not one of the 1 ranks",
		"commlab-trace 3\n":               "rank-0.txt:5: a trace of version 3 needs a newer commlab",
		"ranks 2\n":                       ": rank-1.txt is missing",
		"rank 3\n5 0 finalize 1\n":        "rank-0.txt:2: this is rank 3 of 1",
		"0 0 finalize 1\n0 0 poll MPI_\n": "rank-0.txt:6: a call after finalize",
	} {
		if _, err := record(t, lines); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", lines, err, want)
		}
	}
	if _, err := OpenRecording(t.Context(), t.TempDir()); !strings.Contains(fmt.Sprint(err), "the trace is empty") {
		t.Errorf("an empty directory: got %v", err)
	}
}

const sample = "testdata/version1.trace"

// The sample is cmd/commlab/testdata/mpi/tour.c, as the first version of the format had it.
func TestVersion1(t *testing.T) {
	trace, err := OpenRecording(t.Context(), sample)
	if err != nil {
		t.Fatal(err)
	}
	result, err := play(trace, asRecorded)
	if err != nil || result.Warnings != nil {
		t.Fatal(result, err)
	}
	calls := analysis.Calls(result, 0, analysis.Grouping{Site: true})
	first := calls.Find("call").At(0).String() + " at " + calls.Find("site").At(0).String()
	if want := "send at tour.c:23"; first != want || !strings.HasSuffix(trace.Warnings[0], "MPI_Neighbor_allgather (4)") {
		t.Errorf("got %s and %q, want %s", first, trace.Warnings, want)
	}
}

// The sample is "threads" of cmd/commlab/testdata/mpi/corners.c.
func TestVersion2(t *testing.T) {
	trace, err := OpenRecording(t.Context(), "testdata/version2.trace")
	if err != nil {
		t.Fatal(err)
	}
	result, err := play(trace, asRecorded)
	if err != nil || result.Warnings != nil {
		t.Fatal(result, err)
	}
	calls := analysis.Calls(result, 0, analysis.Grouping{})
	bytes := map[string]int64{}
	for row := range calls.Len() {
		bytes[calls.Find("call").At(row).String()] = calls.Find("bytes").At(row).Int()
	}
	if bytes["irecv"] != 4*(1<<20+2000) || bytes["allreduce"] != (1+2+3+4)*4 {
		t.Errorf("rank 0's bytes: %v", bytes)
	}
}

// Wherever a rank's file ends, the rest replays, and the longer the file the further.
func TestCutRecordingsReplayAsFarAsTheyAreWhole(t *testing.T) {
	directory := t.TempDir()
	if err := os.CopyFS(directory, os.DirFS(sample)); err != nil {
		t.Fatal(err)
	}
	whole, err := os.ReadFile(rankFile(sample, 1))
	if err != nil {
		t.Fatal(err)
	}
	var messages []int64
	for length := 100; length < len(whole); length += 37 {
		write(t, rankFile(directory, 1), string(whole[:length])+"\x00\x00\x00")
		trace, err := OpenRecording(t.Context(), directory)
		if err != nil {
			t.Fatal(err)
		}
		if want := fmt.Sprintf("rank-1.txt:%d: the recording is cut off", strings.Count(string(whole[:length]), "\n")+1); !strings.Contains(trace.Warnings[0], want) {
			t.Errorf("got %q, want %s", trace.Warnings[0], want)
		}
		result, err := play(trace, asRecorded)
		if err != nil {
			t.Fatalf("cut at %d bytes: %v", length, err)
		}
		messages = append(messages, result.Messages)
	}
	if !slices.IsSorted(messages) || messages[0] > 10 || messages[len(messages)-1] < 72 {
		t.Errorf("messages by length: %v", messages)
	}
}

func TestSimGridTour(t *testing.T) {
	trace, err := OpenSimGrid(t.Context(), "testdata/simgrid/tour.txt")
	if err != nil {
		t.Fatal(err)
	}
	result, err := play(trace, asRecorded)
	if err != nil || result.Warnings != nil {
		t.Fatal(result, err)
	}
	// Rank 0's counts, each times its datatype's size.
	want := map[string]int64{
		"send": 100*4 + 12*4, "isend": 200*8 + 300 + 301, "sendrecv": 40 * 4, "bcast": 61 * 4, "reduce": 62 * 8, "allreduce": 63 * 4,
		"scan": 64 * 8, "scatter": 67 * 8, "allgather": 68 * 2, "gatherv": (11 + 12 + 13 + 14) * 4, "alltoallv": 86 * 4, "reduce_scatter": 50 * 4,
	}
	calls := analysis.Calls(result, 0, analysis.Grouping{})
	for row := range calls.Len() {
		if name := calls.Find("call").At(row).String(); want[name] == calls.Find("bytes").At(row).Int() {
			delete(want, name)
		}
	}
	if len(want) > 0 {
		t.Errorf("these calls lack these bytes: %v", want)
	}
}

func openActions(t testing.TB, actions string) (*Trace, error) {
	path := filepath.Join(t.TempDir(), "t.txt")
	write(t, path, actions)
	return OpenSimGrid(t.Context(), path)
}

var simgridCases = map[string]string{
	"0 compute 1e3\r\n1 recv 0 0 10 0\r\n0 send 1 0 10 0\r\n":                          "2080 ns",
	"0 send 1 3 0\n1 recv -333 -444 0\n1 sleep 1e-6\n":                                 "2000 ns",
	"0 send -333 0 8\n0 recv -333 0 8\n0 compute 5\n":                                  "5 ns",
	"0 irecv 1 1 0\n0 irecv 1 2 0\n0 waitAny 2\n0 send 1 0 0\n0 waitAny 2\n" + replier: "3000 ns",
	"0 ibarrier\n1 barrier\n0 gather 0 0 1 1\n":                                        "disagree",
	"0 init 1\n1 init 1\n0 send 1 3 250\n1 recv 0 3 250\n0 finalize\n1 finalize\n":     "3000 ns",
	"0 send 1 4 2e3\n1 recv 0 4 -1\n":                                                  "3000 ns",
	"0 bsend 1 0 1 1\n1 irecv 0 0 1 1\n1 testsome\n1 finalize\n":                       "1004 ns",
	"0 ibsend 1 2 3 1\n0 wait 0 1 2\n1 recv 0 2 3 1\n":                                 "1012 ns",
	"0 Start 1 4 28 1\n0 wait 0 1 4\n1 Start 1 4 36 1\n1 wait 0 1 4\n1 compute 5\n":    "1033 ns",
	"0 Startall\n0 wait 0 1 4\n1 Start 1 4 36 1\n1 wait 0 1 4\n":                       "0 ns, MPI_Start (1), MPI_Startall (1)",
	"0 Win_fence\n0 Put 0 0 2 1\n0 IO - read_all 64\n":                                 "0 ns, MPI_File_read_all (1), MPI_Put (1), MPI_Win_fence (1)",
	"0 gather 0 3 0 1 1\n1 gather 3 0 1 -1\n":                                          "1012 ns",
	"0 scatter 0 6 1 1 1\n1 scatter 6 6 1 1 1\n":                                       "1024 ns",
	"0 reducescatter 0 0 0 1 \n1 reducescatter 0 0 0 1 \n":                             "1012 ns",
	"# nothing\n":                                    "t.txt: the trace is empty",
	"0 init\n0 finalize\n":                           "t.txt: the trace is empty",
	"0 init\n0 compute 5\n":                          "t.txt:2: the trace is cut off",
	"0 init\n0 send 0":                               "t.txt:2: the line ends before its tag",
	"0 init\n0 jump 3\n":                             `t.txt:2: unknown action "jump"`,
	"0 init\n0 send 1 0 8\n":                         "t.txt:2: peer 1 is out of range",
	"0 init\n5 init\n":                               "t.txt:2: rank 5 has actions, but rank 1 has none",
	"0 send 1 0 0\n1 recv -333 0 0\n1 recv -333 0 0": "t.txt:2: SimGrid writes -333 for both",
	"hello\n":                                        `t.txt:1: "hello" is neither`,
}

const replier = "1 send 0 2 0\n1 recv 0 0 0\n1 send 0 1 0\n"

func TestSimGridActions(t *testing.T) {
	for actions, want := range simgridCases {
		trace, err := openActions(t, actions)
		var result *runtime.Result
		if err == nil {
			result, err = play(trace, asRecorded)
		}
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%d ns", result.Time/sim.Nanosecond)
			for _, warning := range trace.Warnings {
				got += "," + warning[strings.LastIndex(warning, ":")+1:]
			}
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", actions, got, want)
		}
	}
}

// The fuzzers ask only that a reader or a run ends, with a result or an error.

func FuzzRecording(f *testing.F) {
	f.Add(race[0], race[1])
	f.Add("0 0 communicator 0 2 2 1 77\n0 0 gatherv 2 4 1 byte 1,2\n0 0 free 4\n"+end, "0 0 communicator 0 2 2 0 77\n0 0 gatherv 2 4 1 byte 1\n0 0 waitany 4\n")
	f.Add("0 0 irecv 1 -1 -1 0\ncancelled 0\n0 0 waitsome 0\n", "0 0 ibsend 0 0 0 9 1\n0 0 testall 1\n0 0 sendrecv 0 1 0 4 -1 -1 1 0\n0 0 probe 0 0 0 0 0\n")
	f.Add("threading multiple\nthreads\n0 0 started 1\n0 0 flush\nresumed 1\n0 0 sendrecv 0 1 0 4 -1 -1 1 0\n", "0 0 communicator 0 2 2 1 77 0\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		if trace, err := record(t, first, second); err == nil {
			_, _ = play(trace, asRecorded)
		}
	})
}

func FuzzSimGrid(f *testing.F) {
	for actions := range simgridCases {
		f.Add(actions)
	}
	f.Add("0 alltoallv 3 1 2 3 1 2 0 0\n1 alltoallv 3 2 1 3 2 1 0 0\n0 scatterv 1 2 1 0\n1 scatterv 0 0 2 0\n0 reducescatter 1 1 0 5\n")
	f.Fuzz(func(t *testing.T, actions string) {
		if first, _, _ := strings.Cut(actions, "\n"); !isAction(first) || strings.Contains(first, "\r") {
			return // an index would name files outside the test's directory
		}
		if trace, err := openActions(t, actions); err == nil {
			_, _ = play(trace, asRecorded)
		}
	})
}

// BenchmarkReplay checks and runs a two-rank exchange; an operation is one recorded call.
func BenchmarkReplay(b *testing.B) {
	b.ReportAllocs()
	const step = "1500 0 irecv 0 %d 0 1\n80 0 send 0 %[1]d 0 2400\n60 0 wait 1\n"
	lines := func(peer int) string {
		return "site 0 4660 0 app\n" + strings.Repeat(fmt.Sprintf(step, peer), b.N/6+1) + end
	}
	trace, err := record(b, lines(1), lines(0))
	if err == nil {
		_, err = play(trace, asRecorded)
	}
	if err != nil {
		b.Fatal(err)
	}
}

func TestOpeningCanBeStopped(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := OpenSimGrid(ctx, "testdata/simgrid/tour.txt"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
