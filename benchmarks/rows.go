package main

import (
	"cmp"
	"fmt"
	"slices"
)

const mebibyte, gibibyte = 1 << 20, 1 << 30

var rows = []struct {
	name    string
	measure func(*bench)
}{
	{"halo-smpi", func(b *bench) {
		w := workload{"halo", 4096}
		b.against("SMPI", b.commlab(w, oneCore), b.smpi(w), 60, 0)
	}},
	{"halo", againstLogGOPSim(workload{"halo", 32768})},
	{"halo-varied", func(b *bench) {
		w := workload{"halo", 32768}
		b.against("LogGOPSim", b.varied(w), b.logGOPS(w).simulating, 4, 3)
		w.ranks = 4096
		b.against("SMPI", b.varied(w), b.smpi(w), 60, 0)
		b.growth(b.varied(w), b.varied(w, "steps=100"))
	}},
	{"allreduce", againstLogGOPSim(workload{"allreduce", 32768})},
	{"alltoall", againstLogGOPSim(workload{"alltoall", 4096})},
	{"fanin", func(b *bench) {
		w := workload{"fanin", 32768}
		own := b.commlab(w, oneCore)
		b.against("SMPI", own, b.smpi(w), 50, 0)
		b.against("LogGOPSim", own, b.logGOPS(w).simulating, 50, 0)
		// n log n grows by a third more than n does.
		b.perMessage("1,048,576 ranks against 32,768", b.commlab(workload{"fanin", 1 << 20}, oneCore), own, 20.0/15)
	}},
	{"halo-large", func(b *bench) {
		b.within("131,072 ranks", b.once(workload{"halo", 1 << 17}, oneCore), 2*gibibyte)
		million := b.once(workload{"halo", 1 << 20}, oneCore)
		b.within("1,048,576 ranks", million, 6*gibibyte)
		b.perMessage("1,048,576 ranks against 32,768", million, b.commlab(workload{"halo", 32768}, oneCore), 2)
	}},
	{"xt5", func(b *bench) {
		for _, ranks := range []int{32768, 131072} {
			w := workload{"halo", ranks}
			b.perMessage(fmt.Sprint(ranks, " ranks, xt5 against flat"), b.once(w, oneCore, "machine=xt5"), b.once(w, oneCore), 3)
		}
	}},
	{"steps", func(b *bench) {
		w := workload{"halo", 4096}
		ten, hundred, thousand := b.commlab(w, oneCore), b.commlab(w, oneCore, "steps=100"), b.once(w, oneCore, "steps=1000")
		b.growth(ten, hundred)
		b.atMost(fmt.Sprintf("1,000 steps %.0f MiB, 100 steps %.0f MiB", thousand.memory/mebibyte, hundred.memory/mebibyte), thousand.memory/hundred.memory, 1.1)
	}},
	{"recording", replayedRecording},
	{"goal", replayedGOAL},
	{"cores", func(b *bench) {
		b.speedUp("one run", 1.5, workload{"halo", 32768}.arguments(workloads, nil)...)
		b.speedUp("a sweep", 1.8, "run", "benchmarks/sweep.star")
	}},
	{"start", func(b *bench) {
		b.quick("start-up", b.best(twoCores, "-e", "1"), 0.030)
		b.quick("64 ranks", b.commlab(workload{"halo", 64}, twoCores), 0.050)
	}},
}

func againstLogGOPSim(w workload) func(*bench) {
	return func(b *bench) { b.against("LogGOPSim", b.commlab(w, oneCore), b.logGOPS(w).simulating, 4, 3) }
}

func (b *bench) print(measured, ratio, target string, met bool) {
	if b.err == nil {
		fmt.Printf("| %s | %s | %s | %s | %s |\n", b.row, measured, ratio, target, map[bool]string{true: "yes", false: "**no**"}[met])
	}
}

// against compares CPU time and, unless lessMemory is 0, memory with a peer's, which may be missing.
func (b *bench) against(name string, own, peer cost, faster, lessMemory float64) {
	if peer.cpu == 0 {
		fmt.Printf("| %s | %.2f s, %.0f MiB; %s is not here | | | |\n", b.row, own.cpu, own.memory/mebibyte, name)
		return
	}
	share := func(measured string, ratio, target float64) {
		b.print(measured, fmt.Sprintf("1/%.1f", ratio), fmt.Sprintf("1/%.0f", target), ratio >= target)
	}
	share(fmt.Sprintf("%.2f s, %s %.1f s", own.cpu, name, peer.cpu), peer.cpu/own.cpu, faster)
	if lessMemory > 0 {
		share(fmt.Sprintf("%.0f MiB, %s %.0f MiB", own.memory/mebibyte, name, peer.memory/mebibyte), peer.memory/own.memory, lessMemory)
	}
}

func (b *bench) atMost(measured string, ratio, target float64) {
	b.print(measured, fmt.Sprintf("%.2f×", ratio), fmt.Sprintf("%.3g×", target), ratio <= target)
}

func (b *bench) growth(ten, hundred cost) {
	b.atMost(fmt.Sprintf("100 steps %.2f s, 10 steps %.2f s", hundred.cpu, ten.cpu), hundred.cpu/ten.cpu, 11)
}

func (b *bench) perMessage(what string, own, base cost, target float64) {
	x, y := own.cpu/own.messages()*1e9, base.cpu/base.messages()*1e9
	b.atMost(fmt.Sprintf("%s: %.0f and %.0f ns a message", what, x, y), x/y, target)
}

func (b *bench) within(what string, own cost, limit float64) {
	b.print(fmt.Sprintf("%s: %.0f s, %.2f GiB", what, own.cpu, own.memory/gibibyte), "", fmt.Sprintf("%.0f GiB", limit/gibibyte), own.memory <= limit)
}

// speedUp takes the median of several rounds, as the machine's speed drifts between them.
// Each also times two copies on a core each, as two virtual cores are often worth less than two.
func (b *bench) speedUp(what string, target float64, args ...string) {
	type round struct{ one, two, copies float64 }
	rounds := make([]round, 2*b.repeat+1)
	for i := range rounds {
		one, two := b.fastest(1, oneCore, args...), b.fastest(1, twoCores, args...)
		if one.output != two.output {
			b.fail(fmt.Errorf("%s printed different things on one core and on two", what))
		}
		rounds[i] = round{one.wall, two.wall, b.twoCopies(args...)}
	}
	slices.SortFunc(rounds, func(a, b round) int { return cmp.Compare(a.one/a.two, b.one/b.two) })
	r := rounds[b.repeat]
	measured := fmt.Sprintf("%s: %.2f s on one core, %.2f s on two; two copies at once %.2f s", what, r.one, r.two, r.copies)
	b.print(measured, fmt.Sprintf("%.2f×", r.one/r.two), fmt.Sprintf("%.1f×", target), r.one/r.two >= target)
}

func (b *bench) quick(what string, own cost, limit float64) {
	b.print(fmt.Sprintf("%s: %.0f ms", what, own.wall*1e3), "", fmt.Sprintf("%.0f ms", limit*1e3), own.wall <= limit)
}
