// Package benchfile reads the output of MPI benchmarks: OSU, the Intel MPI
// Benchmarks, NetPIPE, commlab's probe, and plain tables.
//
// A file may be a whole job log. Reading first cuts it into blocks of rows under
// a header (scan.go), then settles each block's decimal mark and units from all
// of its rows (numbers.go, units.go), and makes a [Series] of each curve in it.
package benchfile

import (
	"context"
	"io"
	"slices"
	"strings"

	"commlab/internal/formats/text"
)

// Names of point-to-point benchmarks. A collective has its name in scripts.
const (
	PingPong  = "pingpong"  // half a round trip
	Bandwidth = "bandwidth" // a stream of messages; the time is that between two of them
	Unknown   = "unknown"   // neither the file nor its name says
)

// Tool is the program that printed a table, which decides how it was timed.
type Tool string

// The tools.
const (
	OSU     Tool = "osu"
	IMB     Tool = "imb"
	OldIMB  Tool = "imb4" // before 2017: collectives follow each other with no barrier, and roots take turns
	NetPIPE Tool = "netpipe"
	Probe   Tool = "probe"
	Plain   Tool = "table"
)

// File is everything that was measured in one file.
type File struct {
	Series   []Series
	Warnings []string // rows left out and units assumed, each with its position
}

// Series is one curve: a benchmark's time against size.
type Series struct {
	text.Position // of its first row
	Tool          Tool
	Benchmark     string
	Ranks         int     // 0 if the file does not say
	Labels        []Label // further columns that tell curves apart, such as an algorithm
	Rows          []Row
}

// Label is a column's name, in lower case, and its value throughout a Series.
type Label struct{ Name, Value string }

// Label is the value of the label with that name, or "".
func (s Series) Label(name string) string {
	for _, label := range s.Labels {
		if label.Name == name {
			return label.Value
		}
	}
	return ""
}

// Row is one measurement, in bytes and seconds.
type Row struct {
	Size      int64
	Time      float64 // the mean over ranks
	Min, Max  float64 // over ranks; 0 if not given
	Bandwidth float64 // Size / Time
}

// Options supply what a file leaves out.
type Options struct {
	TimeUnit  string // of time columns that name none: "s", "ms", "us" or "ns"
	Benchmark string // of tables that name none
	Ranks     int    // of collectives whose tables do not say
}

// Read reads the file at path. A file with no measurement is an error.
func Read(ctx context.Context, path string, options Options) (*File, error) {
	file, err := text.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parse(path, text.Until(ctx, file), options)
}

// parse is Read for the contents of a file.
func parse(path string, r io.Reader, options Options) (*File, error) {
	if err := checkTimeUnit(options.TimeUnit); err != nil {
		return nil, err
	}
	p := &parser{lines: text.NewScanner(path, r), options: options, imb: IMB}
	if err := p.scan(); err != nil {
		return nil, err
	}
	if len(p.file.Series) == 0 {
		return nil, p.nothingFound()
	}
	return &p.file, nil
}

var collectives = []string{ // a name stands before those that it contains
	"reduce_scatter_block", "reduce_scatter", "allreduce", "allgatherv", "allgather", "alltoallv", "alltoallw",
	"alltoall", "gatherv", "gather", "scatterv", "scatter", "reduce", "bcast", "barrier", "exscan", "scan",
}

// IsCollective reports whether a benchmark's name is that of a blocking collective.
func IsCollective(benchmark string) bool { return slices.Contains(collectives, benchmark) }

var synonyms = map[string]string{
	"latency":                           PingPong,
	"ping_pong":                         PingPong,
	"bw":                                Bandwidth,
	"bibw":                              "bidirectional_bandwidth",
	"bi_directional_bandwidth":          "bidirectional_bandwidth",
	"multiple_bandwidth_message_rate":   "message_rate",
	"mbw_mr":                            "message_rate",
	"broadcast":                         "bcast",
	"all_to_all_personalized_exchange":  "alltoall",
	"all_to_allv_personalized_exchange": "alltoallv",
	"all_to_allw_personalized_exchange": "alltoallw",
	"all_to_all":                        "alltoall",
}

// benchmarkName gives the tools' various titles one name for each benchmark.
func benchmarkName(title string) string {
	name := strings.Join(words(title), "_")
	name = strings.TrimPrefix(strings.TrimPrefix(name, "osu_"), "mpi_")
	if blocking, ok := strings.CutPrefix(name, "non_blocking_"); ok {
		return "i" + benchmarkName(blocking)
	}
	if subject := strings.TrimSuffix(name, "_latency"); IsCollective(subject) || IsCollective(synonyms[subject]) {
		name = subject
	}
	if synonym, ok := synonyms[name]; ok {
		return synonym
	}
	return name
}

// words are the runs of letters and digits in s, in lower case.
func words(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != 'µ' && r != 'μ'
	})
}
