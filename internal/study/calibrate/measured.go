package calibrate

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"commlab/internal/coll"
	"commlab/internal/formats/benchfile"
	"commlab/internal/runtime"
	"commlab/internal/sim"
	"commlab/internal/study"
	"commlab/internal/table"
)

// measured is Data sorted by what it tells of.
type measured struct {
	paths       []*path // between nodes first
	collectives []*collective
	local       map[string]benchfile.Row // the probe's figures for one CPU
	warnings    []string
}

// path is what was measured between two ranks. Curves hold seconds.
type path struct {
	withinNode bool
	series     map[string][]benchfile.Series // by benchmark
	source     string                        // the files' names, for notes

	pingpong, stream sim.Curve // without outliers

	lines *lines // nil unless straight lines describe the ping-pong
}

func (p *path) name() string {
	if p.withinNode {
		return "node"
	}
	return "network"
}

// parameter is the name of the path's own version of a parameter.
func (p *path) parameter(name string) string {
	if p.withinNode {
		return "node_" + name
	}
	return name
}

// curve is the median of all of the path's series of one benchmark.
func (p *path) curve(benchmark string) sim.Curve { return medians(p.series[benchmark]) }

// collective is the timings of one collective in one layout.
type collective struct {
	layout
	series []benchfile.Series
	label  string // what tells it from others with as many ranks
}

// layout is how a collective was run.
type layout struct {
	kind         coll.Kind
	algorithm    *coll.Algorithm // nil where the library chose
	tool         benchfile.Tool
	ranks        int
	ranksPerNode int // 0 takes the fewest that fit
	order        runtime.Order
}

// exchange is IMB's benchmark in which two ranks send to each other at once.
const exchange = "pingping"

// ofPaths are the benchmarks that tell of a path. Most are the probe's.
var ofPaths = []string{
	benchfile.PingPong, benchfile.Bandwidth, exchange,
	"send_overhead", "recv_overhead", "poll_overhead", "eager_limit", "match",
	"wait_at_once", "wait_after_compute", "wait_for_busy_sender",
}

func sortOut(data Data) *measured {
	m := &measured{local: map[string]benchfile.Row{}}
	network, node := &path{series: map[string][]benchfile.Series{}}, &path{withinNode: true, series: map[string][]benchfile.Series{}}
	unused := map[string]bool{}
	for i, s := range slices.Concat(data.Series, data.Intranode) {
		p, perNode := network, data.RanksPerNode
		if i >= len(data.Series) || s.Label("path") == "node" {
			p, perNode = node, s.Ranks
		}
		switch {
		case slices.Contains(ofPaths, s.Benchmark):
			p.series[s.Benchmark] = append(p.series[s.Benchmark], s)
		case s.Tool == benchfile.Probe && slices.Contains([]string{"add_float64", "add_int32", "copy"}, s.Benchmark):
			m.local[s.Benchmark] = s.Rows[0]
		case !benchfile.IsCollective(s.Benchmark):
			unused[s.Benchmark] = true
		default:
			m.addCollective(s, perNode)
		}
	}
	if len(unused) > 0 {
		m.warn("left out benchmarks that calibration does not use: %s", strings.Join(slices.Sorted(maps.Keys(unused)), ", "))
	}
	for _, p := range []*path{network, node} {
		if m.tidy(p); len(p.pingpong)+len(p.stream) > 0 {
			m.paths = append(m.paths, p)
		}
	}
	return m
}

func (m *measured) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(m.warnings, warning) {
		m.warnings = append(m.warnings, warning)
	}
}

func (m *measured) addCollective(s benchfile.Series, perNode int) {
	if s.Ranks == 0 {
		m.warn("%s: left out %s, as the file does not say on how many ranks it ran; give ranks and ranks_per_node", s.Path, s.Benchmark)
		return
	}
	if s.Ranks == 1 {
		return
	}
	if given, err := strconv.Atoi(s.Label("ranks_per_node")); err == nil && given > 0 {
		perNode = given
	}
	kind, _ := coll.ParseKind(s.Benchmark) // IsCollective knows no other name
	l := layout{kind: kind, tool: s.Tool, ranks: s.Ranks, ranksPerNode: min(perNode, s.Ranks)}
	if name := s.Label("algorithm"); name != "" {
		var err error
		if l.algorithm, err = benchfile.Algorithm(kind, name); err != nil {
			m.warn("%s: left out %s with the unknown algorithm %q", s.Path, s.Benchmark, name)
			return
		}
	}
	// Open MPI's --map-by node deals ranks to two or more nodes in turn.
	mapping := strings.ToLower(cmp.Or(s.Label("allocation"), s.Label("mapping"), s.Label("placement")))
	if mapping == "node" || mapping == "cyclic" {
		l.order, l.ranksPerNode = runtime.Cyclic, min(l.ranksPerNode, (s.Ranks+1)/2)
	}
	label := strings.TrimSpace(s.Label("algorithm") + " " + mapping)
	i := slices.IndexFunc(m.collectives, func(c *collective) bool { return c.layout == l && c.label == label })
	if i < 0 {
		i, m.collectives = len(m.collectives), append(m.collectives, &collective{layout: l, label: label})
	}
	m.collectives[i].series = append(m.collectives[i].series, s)
}

// tidy makes a path's curves from its series.
func (m *measured) tidy(p *path) {
	pingpongs := p.series[benchfile.PingPong]
	p.pingpong, _ = withoutOutliers(p.curve(benchfile.PingPong))
	p.stream, _ = withoutOutliers(p.curve(benchfile.Bandwidth))
	p.source = "to " + fileNames(slices.Concat(pingpongs, p.series[benchfile.Bandwidth]))
	for _, s := range pingpongs {
		first := s.Rows[len(s.Rows)/8]
		if ratio := first.Time / p.pingpong.At(first.Size); len(pingpongs) > 1 && (ratio > 1.5 || ratio < 1/1.5) {
			m.warn("%s: this ping-pong is %.2g times the median of all, which is what is fitted; give on-node results as intranode", s.Position, ratio)
		}
	}
	const fastestNetwork = 0.5e-6
	if !p.withinNode && len(p.pingpong) > 0 && p.pingpong[0].Value < fastestNetwork {
		m.warn("%s: a latency of %s looks like two ranks on one node; if so, give this file as intranode", pingpongs[0].Path, table.Seconds.Format(p.pingpong[0].Value))
	}
}

// fileNames lists the files that the series are from, each once.
func fileNames(all []benchfile.Series) string {
	var names []string
	for _, s := range all {
		if name := filepath.Base(s.Path); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func medians(all []benchfile.Series) sim.Curve {
	bySize := map[int64][]float64{}
	for _, s := range all {
		for _, row := range s.Rows {
			bySize[row.Size] = append(bySize[row.Size], row.Time)
		}
	}
	var curve sim.Curve
	for _, size := range slices.Sorted(maps.Keys(bySize)) {
		curve = append(curve, sim.Point{Size: size, Value: study.Median(bySize[size])})
	}
	return curve
}
